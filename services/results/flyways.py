"""The sites that a population uses from year to year, and each animal's migrations. Both cover all stored stays."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ethostream.models.geodesy import to_vectors
from ethostream.models.parameters import DAY
from ethostream.models.patterns import calendar
from ethostream.models.patterns.migrations import migrations_of
from ethostream.models.patterns.parameters import CalendarParameters, PatternParameters
from ethostream.models.patterns.sites import sites_of
from ethostream.services.base.columns import rounded
from ethostream.services.base.tables import frame_of, times, words
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.results.source import Files, StoredResults
from ethostream.streams.core.rows import Column, Rows, take

FILES = ("sites.csv", "migrations.csv")


def files(source: StoredResults) -> Files:
    parameters, spots = source.profile.patterns, source.profile.spots
    if not parameters or not spots:
        return {}
    groups = source.population.animals.with_attribute(parameters.split_by)
    study = Flyways(source.rows(SPOTS), groups, spots.period, parameters)
    found: Files = {"sites.csv": study.inventory()}
    if parameters.calendar:
        found["migrations.csv"] = study.migrations(source.names, parameters.calendar)
    return found


class Flyways:
    def __init__(self, rows: Rows, groups: Mapping[int, str], period: int, parameters: PatternParameters) -> None:
        self.rows, self.parameters, self.sites = rows, parameters, sites_of(rows, parameters.site_radius_m) + 1
        self.groups = pl.Series([groups.get(animal) for animal in rows["animal"].tolist()], dtype=pl.String)
        self.purposes = np.zeros(len(rows), np.int64)
        if parameters.calendar:
            self.purposes = calendar.name_stays(rows, period, parameters.calendar)

    def inventory(self) -> pl.DataFrame:
        """One row for each site, group that ever used it, and year in which any of that group had a stay.

        A stay over New Year counts in both years, each with its own days.
        """
        stays, site_year = self._stays_by_year(), ("site", "group", "year")
        arrived = pl.col("start").dt.year()
        arrivals = pl.col("start").filter(arrived == pl.col("year"))
        use = (
            stays.with_columns(returning=arrived > arrived.min().over("site", "animal"))
            .group_by(site_year)
            .agg(
                animals=pl.col("animal").n_unique(),
                returning_animals=pl.col("animal").filter("returning").n_unique(),
                stays=pl.len(),
                animal_days=(pl.col("within").sum() / DAY).round(4),
                median_stay_days=(pl.col("length").median() / DAY).round(4),
                first_arrival=arrivals.min(),
                median_arrival=arrivals.sort().head((arrivals.len() + 1) // 2).last(),
                last_departure=pl.col("end").filter(pl.col("last_year") == pl.col("year")).max(),
                inferred_name=pl.col("name").sort_by("named_time", "name").last(),
            )
        )
        tracked = stays.group_by("group", "year").agg(tracked_animals=pl.col("animal").n_unique())
        table = (
            self._centres()
            .join(stays.select("site", "group").unique(), on="site")
            .join(tracked, on="group", nulls_equal=True)
            .join(use, on=site_year, how="left", nulls_equal=True)
            .with_columns(pl.col("animals", "returning_animals", "stays", "animal_days").fill_null(0))
            .sort(site_year)
        )
        share = pl.col("animals") / pl.col("tracked_animals")
        return table.with_columns(share=share.round(4), share_change=share.diff().over("site", "group").round(4))

    def migrations(self, names: Mapping[int, str], seasons: CalendarParameters) -> pl.DataFrame:
        found = migrations_of(self.rows, self.purposes, seasons.shortest_migration_m, self.parameters.site_radius_m)
        south = calendar.breeds_south(self.rows, seasons)[found["origin"]]
        return frame_of(
            found,
            names,
            group=self.groups.gather(found["origin"]),
            year=calendar.years_of(found["time"]),
            season=words(calendar.seasons_of((found["time"] + found["end"]) // 2, south), calendar.SEASONS),
            departure=times(found["time"]),
            arrival=times(found["end"]),
            days=rounded((found["end"] - found["time"]) / DAY, 2),
            stopovers=found["stopovers"],
            stopover_days=rounded(found["stopover_time"] / DAY, 2),
            longest_leg_days=rounded(found["longest_leg"] / DAY, 2),
            direct_km=rounded(found["direct_m"] / 1000, 1),
            route_km=rounded(found["route_m"] / 1000, 1),
            **self._end("from", found["origin"]),
            **self._end("to", found["destination"]),
            complete=found["complete"],
        )

    def _end(self, prefix: str, stays: Column) -> dict[str, Column | pl.Series]:
        rows = take(self.rows, stays)
        return {
            f"{prefix}_site": self.sites[stays],
            f"{prefix}_inferred_name": words(self.purposes[stays], calendar.NAMES),
            f"{prefix}_lon": rounded(rows["lon"]),
            f"{prefix}_lat": rounded(rows["lat"]),
        }

    def _stays_by_year(self) -> pl.DataFrame:
        rows = self.rows
        stays = pl.DataFrame(
            {
                "site": self.sites,
                "group": self.groups,
                "animal": rows["animal"].copy(),
                "start": times(rows["time"]),
                "end": times(rows["end"]),
                "last_year": calendar.years_of(rows["end"] - 1),
                "length": rows["end"] - rows["time"],
                "name": words(self.purposes, calendar.NAMES),
            }
        )
        opens, closes = (pl.datetime(pl.col("year") + later, 1, 1, time_zone="UTC") for later in (0, 1))
        within = pl.min_horizontal("end", closes) - pl.max_horizontal("start", opens)
        return (
            stays.with_columns(year=pl.int_ranges(pl.col("start").dt.year(), pl.col("last_year") + 1))
            .explode("year")
            .with_columns(within=within.dt.total_microseconds())
            .with_columns(
                name=pl.when(self.parameters.calendar is not None).then("name"),
                named_time=pl.col("within").sum().over("site", "group", "year", "name"),
            )
        )

    def _centres(self) -> pl.DataFrame:
        """Weighted by the time spent."""
        rows = self.rows
        vectors = to_vectors(rows["lon"].copy(), rows["lat"].copy()) * (rows["end"] - rows["time"])[:, None]
        x, y, z = (np.bincount(self.sites - 1, axis) for axis in vectors.T)
        lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        return pl.DataFrame({"site": np.arange(1, len(x) + 1), "lon": rounded(lon, 6), "lat": rounded(lat, 6)})
