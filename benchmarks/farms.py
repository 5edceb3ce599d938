"""Farms of any size and age, as files: one simulated herd at a fix every 15 minutes, repeated in time and space."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely

from ethostream.models.parameters import DAY
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.base.tables import times, write_csv
from ethostream.services.simulation.cattle import FARM
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.records import FIXES, LABELS
from ethostream.streams.core.rows import Rows, join

HERD, MINUTES_A_FIX, LONGEST_SIMULATION_DAYS = 50, 15, 14
HERDS_A_ROW, HERD_DEG = 20, 0.05


class Farm(NamedTuple):
    """So many animals, in herds that each have a group and a fence, with so many days up to the present."""

    animals: int
    days: int

    def write(self, folder: Path) -> None:
        """Write fixes.csv, animals.csv, fences.geojson, and labels.csv for the first herd's first days."""
        length, now = min(self.days + 1, LONGEST_SIMULATION_DAYS), clock.now()
        herd = simulate(Species.CATTLE, animals=min(self.animals, HERD), days=length, seed=7)
        cows = {key: number for number, key in enumerate(herd.names)}
        shift = (now // DAY - self.days) * DAY - START // DAY * DAY

        def table(rows: Rows, *fields: str) -> pl.DataFrame:
            columns = {name: rows[name].copy() for name in fields}
            return pl.DataFrame({"cow": [cows[key] for key in rows["animal"].tolist()], **columns})

        herds = pl.DataFrame({"herd": np.arange(-(-self.animals // HERD))}).with_columns(
            east=HERD_DEG * (pl.col("herd") % HERDS_A_ROW), north=HERD_DEG * (pl.col("herd") // HERDS_A_ROW)
        )
        name = pl.format("cow-{}", HERD * pl.col("herd") + pl.col("cow")).alias("animal")
        stretch = join([track.records[FIXES.name][::MINUTES_A_FIX] for track in herd.tracks])
        fixes = (
            table(stretch, "time", "lon", "lat", "hdop")
            .join(pl.DataFrame({"day": np.arange(0, self.days + 1, length)}), how="cross")
            .with_columns(time=pl.col("time") + shift + pl.col("day") * DAY)
            .filter(pl.col("time").is_between(now - self.days * DAY, now))
            .join(herds, how="cross")
            .sort("time")
        )
        place = (pl.col("lon") + pl.col("east")).round(6), (pl.col("lat") + pl.col("north")).round(6)
        write_csv(
            fixes.select(name, times(fixes["time"].to_numpy()).alias("time"), *place, "hdop"), folder / "fixes.csv"
        )
        members = herds.join(pl.DataFrame({"cow": list(cows.values())}), how="cross")
        write_csv(members.select(name, group=pl.format("herd-{}", "herd")), folder / "animals.csv")
        seen = table(herd.records[LABELS.name], "time", "end", "behaviour").filter(pl.col("end") + shift < now)
        start, end = (times(seen[field].to_numpy() + shift) for field in ("time", "end"))
        labels = seen.with_columns(herd=0).select(name, pl.col("behaviour").cast(pl.String), start=start, end=end)
        write_csv(labels, folder / "labels.csv")
        fences = [fence(number, east, north) for number, east, north in herds.rows()]
        (folder / "fences.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": fences}))


def fence(herd: int, east: float = 0, north: float = 0, share: float = 0.4) -> dict:
    outline = shapely.Point(FARM[0] + east, FARM[1] + north).buffer(share * HERD_DEG)
    properties = {"name": f"field-{herd}", "group": f"herd-{herd}"}
    return {"type": "Feature", "properties": properties, "geometry": outline.__geo_interface__}
