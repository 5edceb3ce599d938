"""Describes mined patterns: each stage's place, stays and season, and each pattern's rank and life span."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ethostream.models.geodesy import EARTH_RADIUS_M, centre, to_vector, to_vectors
from ethostream.models.parameters import DAY, HOUR
from ethostream.models.patterns import calendar, headlines, mining
from ethostream.models.patterns.clusters import chord_of
from ethostream.models.patterns.hulls import hull
from ethostream.models.patterns.parameters import PatternParameters, SpotParameters
from ethostream.services.pipeline.patterns.pattern_set import STAY, Pattern, PatternSet, PatternStage, Window
from ethostream.streams.core.rows import Column, Rows, take


def describe(
    rows: Rows, mined: Mapping[str | None, mining.Mined], parameters: PatternParameters, spots: SpotParameters
) -> PatternSet:
    """With the ids of a first finding: 1, 2, 3..."""
    distinct = {stage.tobytes(): stage for own in mined.values() for pattern in own.patterns for stage in pattern}
    used = np.unique(np.concatenate([np.zeros(0, np.int64), *distinct.values()]))
    describer, numbers = StageDescriber(rows, parameters, spots), {key: number for number, key in enumerate(distinct)}
    stages = [describer.stage(members, np.searchsorted(used, members)) for members in distinct.values()]

    patterns: list[Pattern] = []
    for group, own in mined.items():
        chains = [[numbers[stage.tobytes()] for stage in pattern] for pattern in own.patterns]
        for index, properties in _ranked(
            rows, own.patterns, [[stages[at] for at in each] for each in chains], parameters
        ):
            patterns.append(Pattern(id=len(patterns) + 1, group=group, stages=chains[index], properties=properties))
    return PatternSet(
        columns={name: rows[name][used].tolist() for name in STAY.names or ()},
        stages=stages,
        patterns=patterns,
        capped=any(own.capped for own in mined.values()),
        last_id=len(patterns),
        window=Window(start=_iso(rows["time"].min()), end=_iso(rows["end"].max())) if len(rows) else None,
    )


class StageDescriber:
    def __init__(self, rows: Rows, parameters: PatternParameters, spots: SpotParameters) -> None:
        self.rows, self.spots = rows, spots
        south = calendar.breeds_south(rows, parameters.calendar)
        self.seasons = calendar.seasons_of((rows["time"] + rows["end"]) // 2, south)
        self.names = calendar.name_stays(rows, spots.period, parameters.calendar) if parameters.calendar else None

    def stage(self, members: Column, listed_as: Column) -> PatternStage:
        stays = take(self.rows, members)
        (lon, lat), days = centre(stays["lon"], stays["lat"]), (stays["end"] - stays["time"]) / DAY
        furthest = np.linalg.norm(
            to_vectors(stays["lon"].copy(), stays["lat"].copy()) - to_vector(lon, lat), axis=1
        ).max()
        properties: dict[str, Any] = {
            "animals": len(np.unique(stays["animal"])),
            "lon": round(lon, 6),
            "lat": round(lat, 6),
            "min_stay_days": round(float(days.min()), 4),
            "max_stay_days": round(float(days.max()), 4),
            "median_stay_days": round(float(np.median(days)), 4),
            "radius_m": round(2 * EARTH_RADIUS_M * math.asin(min(furthest / 2, 1))),
            "stays": len(stays),
            "unfinished_stays": int((~stays["final"]).sum()),
            "occasions": _occasions(stays),
            "season": calendar.SEASONS[calendar.commonest(self.seasons[members], days)],
            "arrival_day": calendar.usual_day(stays["time"]),
            "departure_day": calendar.usual_day(stays["end"] - 1),
        }
        if self.spots.period <= HOUR:
            properties["arrival_hour_utc"] = calendar.usual_hour(stays["time"])
        if self.names is not None:
            properties["name"] = calendar.NAMES[calendar.commonest(self.names[members], days)]
        area = hull(stays["lon"], stays["lat"], self.spots.stay_radius_m / 2)
        return PatternStage(stays=listed_as.tolist(), properties=properties, hull=area.__geo_interface__)


def _ranked(
    rows: Rows,
    patterns: Sequence[mining.Pattern],
    stages: Sequence[Sequence[PatternStage]],
    parameters: PatternParameters,
) -> Iterator[tuple[int, dict[str, Any]]]:
    areas = [np.array([_area(stage) for stage in own]) for own in stages]
    lengths = (rows["end"] - rows["time"]) / DAY
    # What happens again and again says more than one journey that many made together.
    weights = [
        float(lengths[np.concatenate(pattern)].sum()) * min(stage.properties["occasions"] for stage in own)
        for pattern, own in zip(patterns, stages, strict=True)
    ]
    members = np.concatenate([np.zeros(0, np.int64), *(pattern[0] for pattern in patterns)])
    theirs = take(rows, np.isin(rows["animal"], rows["animal"][members]))
    ground = to_vectors(theirs["lon"].copy(), theirs["lat"].copy())
    standings = headlines.rank(areas, weights, ground, parameters.site_radius_m, parameters.headlines)
    for rank, (index, headline, route) in enumerate(standings, 1):
        stays = take(rows, np.concatenate(patterns[index]))
        properties = {
            "rank": rank,
            "headline": headline,
            "route": route,
            "stages": len(patterns[index]),
            "places": len(headlines.places_of(areas[index], chord_of(parameters.site_radius_m))),
            "passages": min(map(len, patterns[index])),
            "provisional": not stays["final"].all(),
            "first_seen": _iso(stays["time"].min()),
            "last_seen": _iso(stays["end"].max()),
        }
        yield index, properties


def _area(stage: PatternStage) -> tuple[float, ...]:
    return *to_vector(stage.properties["lon"], stage.properties["lat"]), chord_of(stage.properties["radius_m"])


def _occasions(stays: Rows) -> int:
    """How many separate times the place was in use."""
    order = np.argsort(stays["time"])
    return 1 + int((stays["time"][order][1:] > np.maximum.accumulate(stays["end"][order])[:-1]).sum())


def _iso(time: int) -> str:
    return f"{np.datetime64(int(time), 'us').astype('datetime64[s]')}Z"
