"""The daily questions: who has been heard, whose battery is low, and who has not been to water."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from ethostream.models.alerts.kinds import BATTERY, KIND_NAMES
from ethostream.models.geodesy import EARTH_RADIUS_M
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base.clock import format_time
from ethostream.services.pipeline.alerts.deployment_periods import DeploymentPeriods
from ethostream.services.results.source import StoredResults
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.population import StoredZone
from ethostream.streams.core.records import FIXES, usable_fixes
from ethostream.streams.core.rows import EARLIEST, Column, Rows, key_of
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.population import PopulationStore

HEARD_WITHIN, DORMANT_AFTER = 12 * HOUR, 30 * DAY
WATERED_WITHIN, WATER_LOOK_BACK = DAY, 3 * DAY
AT_WATER_M, LONGEST_STEP = 30, HOUR
"""A drink is shorter than the time between fixes, so it is enough that a step of at most an hour passes this near."""
LEAST_FIXES = 12
"""With fewer in a day, an animal's visits to water cannot be judged."""
ANIMALS_A_QUERY, MOST_READINGS = 200, 100


class Missed(NamedTuple):
    """An animal, and when it was last heard or last at water, if that is known."""

    animal: str
    last: int | None


class RollCall(NamedTuple):
    """How the animals that should be heard stand at one time."""

    time: int
    within: int
    heard: int
    unheard: list[Missed]
    away: int
    low_battery: list[tuple[str, str | None]]
    """Each animal with its newest reading."""
    watered: int
    unwatered: list[Missed] | None
    """None where no zone is marked as water."""

    @property
    def expected(self) -> int:
        return self.heard + len(self.unheard)

    @property
    def dormant(self) -> bool:
        """Whether nobody has been heard for so long that the population is an archive."""
        return not self.heard and all(last is None or last < self.time - DORMANT_AFTER for _, last in self.unheard)

    def as_json(self) -> dict[str, Any]:
        def listed(missed: list[Missed]) -> list[dict[str, Any]]:
            return [{"animal": animal, "last": format_time(last or EARLIEST)} for animal, last in missed]

        return {
            "time": format_time(self.time),
            "since": format_time(self.time - self.within),
            "dormant": self.dormant,
            "heard": self.heard,
            "unheard": listed(self.unheard),
            "away": self.away,
            "low_battery": [{"animal": animal, "level": level} for animal, level in self.low_battery],
            "watered": self.watered,
            "unwatered": None if self.unwatered is None else listed(self.unwatered),
        }


def take(source: StoredResults, now: int) -> RollCall:
    """Call the roll. An animal that has a fate, wears no collar or is away is not expected."""
    population, alerts = source.population, source.profile.alerts
    within = max(HEARD_WITHIN, alerts.silent.shortest if alerts and alerts.silent else source.profile.quiet_after)
    periods, known = DeploymentPeriods(population), population.animals.in_order()
    names = {key: name for key, name in known.items() if periods.is_tracked(population, key, now)}
    last = dict(population.progress(INTAKE).everyone()[["animal", "until"]].tolist())
    heard = sorted(key for key in names if last.get(key, EARLIEST) >= now - within)
    unheard = {key: last.get(key, EARLIEST) for key in names if last.get(key, EARLIEST) < now - within}
    absences = (each for key in periods.absences.of for each in periods.absences.holding(population, key))
    flat = population.alerts.animals_with_open(KIND_NAMES[BATTERY])
    low = [
        (names[key], _battery(population, key, last[key]) if place < MOST_READINGS else None)
        for place, key in enumerate(key for key in names if key in flat)
    ]
    waters = [zone for zone in population.zones.all() if zone.kind == "water" and zone.start <= now < zone.end]
    visits = _last_at_water(population, heard, waters, now) if waters else {}
    dry = {key: time for key, time in visits.items() if time < now - WATERED_WITHIN}
    return RollCall(
        time=now,
        within=within,
        heard=len(heard),
        unheard=sorted(_missed(unheard, names), key=lambda each: -(each.last or EARLIEST)),
        away=sum(each.start <= now < each.end for each in absences),
        low_battery=low,
        watered=len(visits) - len(dry),
        unwatered=sorted(_missed(dry, names), key=lambda each: each.last or EARLIEST) if waters else None,
    )


def _missed(times: dict[int, int], names: dict[int, str]) -> list[Missed]:
    return [Missed(name, times[key] if times[key] > EARLIEST else None) for key, name in names.items() if key in times]


def _battery(population: PopulationStore, animal: int, heard: int) -> str | None:
    fixes = population.series(FIXES).read(animal, heard - DAY)
    for field, unit in (("battery_pct", "{:.0f}%"), ("battery_v", "{:.2f} V")):
        if len(readings := fixes[field][fixes[field] > 0]):
            return unit.format(readings[-1])
    return None


def _last_at_water(
    population: PopulationStore, animals: Sequence[int], waters: Sequence[StoredZone], now: int
) -> dict[int, int]:
    """When each animal that can be judged was last at any water. One whose group has none marked is not judged."""
    grouping, found = Grouping(population.animals.memberships()), {}
    for start in range(0, len(animals), ANIMALS_A_QUERY):
        some = np.array(animals[start : start + ANIMALS_A_QUERY], np.int64)
        fixes = usable_fixes(population.rows(FIXES, now - WATER_LOOK_BACK, some))
        at_water = np.any([_passes(fixes, shapely.from_wkb(zone.shape)) for zone in waters], axis=0)
        groups = [key_of(zone.group) for zone in waters if zone.group]
        served = np.isin(grouping.of(fixes), groups) | (len(groups) < len(waters))
        keys, firsts = np.unique(fixes["animal"], return_index=True)
        for key, own in zip(keys.tolist(), np.split(np.arange(len(fixes)), firsts[1:]), strict=False):
            times = fixes["time"][own]
            last, today = int(times[at_water[own]].max(initial=EARLIEST)), now - WATERED_WITHIN
            followed = times[0] <= today and (times >= today).sum() >= LEAST_FIXES
            if served[own[-1]] and (last >= today or followed):
                found[key] = last
    return found


def _passes(fixes: Rows, water: shapely.Geometry) -> Column:
    """Whether each fix, or the step that leads to it, comes near the water."""
    origin = shapely.get_coordinates(water.centroid)[0]
    scale = np.radians(EARTH_RADIUS_M) * np.array([np.cos(np.radians(origin[1])), 1])
    ends = ((np.column_stack([fixes["lon"], fixes["lat"]]) - origin + 180) % 360 - 180) * scale
    stepped = (fixes["animal"] == np.roll(fixes["animal"], 1)) & (
        np.diff(fixes["time"], prepend=EARLIEST) <= LONGEST_STEP
    )
    starts = np.where(stepped[:, None], np.roll(ends, 1, axis=0), ends)
    reach = shapely.transform(water, lambda corners: (corners - origin) * scale).buffer(AT_WATER_M)
    low, high = np.reshape(reach.bounds, (2, 2))
    near: Column = ((np.maximum(starts, ends) >= low) & (np.minimum(starts, ends) <= high)).all(axis=1)
    shapely.prepare(reach)
    near[near] = shapely.intersects(reach, shapely.linestrings(np.stack([starts[near], ends[near]], axis=1)))
    return near
