"""Changes to zones, and moves between them. The alerts that they bear on are computed again."""

from collections.abc import Sequence
from typing import Any

import shapely

from ethostream.services.base import clock
from ethostream.services.base.clock import format_time
from ethostream.services.base.wording import listed
from ethostream.services.inputs.files.zones import Zone
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.population import StoredMove, StoredZone
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.store.population import PopulationStore


def add(population: PopulationStore, added: Sequence[Zone], undated_from: int) -> list[str]:
    """Gives notes for the user."""
    present = population.zones.all()
    replaced = {zone.name for zone in present if zone.end > undated_from} & {zone.name for zone in added}
    # A zone with no start says nothing of later dates, so it gives way to a version that is scheduled.
    undated = replaced - {zone.name for zone in added if zone.start != EARLIEST}
    after = max(undated_from, clock.now())
    scheduled = {zone.name: zone.start for zone in reversed(present) if zone.name in undated and zone.start > after}
    stored = [
        StoredZone(zone.name, start, end, zone.keep_out, zone.group, shapely.to_wkb(zone.shape))
        for zone in added
        if (start := undated_from if zone.start == EARLIEST else zone.start)
        < (end := min(zone.end, scheduled.get(zone.name, LATEST)))
    ]
    population.zones.replace(stored, scheduled)
    return [
        *([f"Replaced: {listed(replaced)}."] if replaced else []),
        *(f"{name} holds until its version of {format_time(start)}." for name, start in sorted(scheduled.items())),
        *_empty_groups(population, added),
    ]


def edit(population: PopulationStore, name: str, feature: str, changed: Zone, now: int) -> list[str]:
    """One of `as_features`, from now on and within its dates. A new name is for the whole zone. Gives notes."""
    old, part = _find(population, name, feature, now)
    population.zones.end_part(old, part, now)
    shape, start = shapely.to_wkb(changed.shape), max(old.start, now)
    population.zones.add([StoredZone(name, start, old.end, changed.keep_out, changed.group, shape)])
    if changed.name != name:
        _rename(population, name, changed.name, now)
    notes = _empty_groups(population, [changed])
    moves = population.zones.moves()
    moved_in = any(each.zone == changed.name for each in (*_standing(moves, now), *_later(moves, now)))
    if moved_in and changed.keep_out and not old.keep_out:
        notes.append(f"A move into {changed.name} does not hold where it keeps animals out.")
    return notes


def remove_feature(population: PopulationStore, name: str, feature: str, now: int) -> None:
    """The zone's other parts and dates stay."""
    population.zones.end_part(*_find(population, name, feature, now), now)


def remove(population: PopulationStore, name: str, time: int) -> None:
    if not population.zones.end(name, time):
        raise ConflictError(f"no zone called {name} holds at that time")


def move(population: PopulationStore, group: str | None, zone: str, start: int, grace: int) -> None:
    """With no `group`, all animals move."""
    if not any(
        each.name == zone and not each.keep_out and each.start <= start + grace < each.end
        for each in population.zones.all()
    ):
        raise ConflictError(f"no keep-in zone called {zone} holds at that time")
    if group and group not in {each.group for each in population.animals.memberships()}:
        raise ConflictError(f"no animal is in a group called {group}")
    population.zones.add_move(StoredMove(group or "", start, start + grace, zone))


def as_features(population: PopulationStore, time: int) -> list[dict[str, Any]]:
    """The zones that hold at this time or later, as GeoJSON."""
    return [
        _feature(zone, group=zone.group, start=format_time(zone.start), end=format_time(zone.end))
        | {"id": _feature_id(zone, part)}
        for zone, part in population.zones.parts()
        if zone.end > time
    ]


def last_versions(population: PopulationStore, since: int, until: int) -> list[dict[str, Any]]:
    """Each zone as it last held in this period, as GeoJSON, with whether it had `ended` by the close."""
    held = [zone for zone in population.zones.all() if zone.start <= until and zone.end > since]
    last = {zone.name: min(zone.end - 1, until) for zone in sorted(held, key=lambda zone: zone.end)}
    return [_feature(zone, ended=zone.end <= until) for zone in held if zone.start <= last[zone.name] < zone.end]


def _feature(zone: StoredZone, **more: object) -> dict[str, Any]:
    return {
        "type": "Feature",
        "properties": {"name": zone.name, "keep_out": zone.keep_out, **more},
        "geometry": shapely.from_wkb(zone.shape).__geo_interface__,
    }


def _feature_id(zone: StoredZone, part: int) -> str:
    return f"{zone.start}.{part}"


def _find(population: PopulationStore, name: str, feature: str, now: int) -> tuple[StoredZone, int]:
    for zone, part in population.zones.parts():
        if zone.name == name and _feature_id(zone, part) == feature and zone.end > now:
            return zone, part
    raise ConflictError(f"that version of {name} has ended, or has been changed meanwhile")


def _empty_groups(population: PopulationStore, added: Sequence[Zone]) -> list[str]:
    filled = {each.group for each in population.animals.memberships()}
    empty = {zone.group for zone in added if zone.group} - filled
    return [f"No animal is in {listed(empty)}, so those groups' zones hold for nobody."] if empty else []


def _rename(population: PopulationStore, old: str, new: str, now: int) -> None:
    """The past keeps the old name, so the moves that stand are made again."""
    current = [zone for zone in population.zones.all() if zone.end > now]
    if any(zone.name == new for zone in current):
        raise ConflictError(f"there is already a zone called {new}")
    population.zones.end(old, now)
    population.zones.add([zone._replace(name=new, start=max(zone.start, now)) for zone in current if zone.name == old])
    moves = population.zones.moves()
    standing = _standing(moves, now)
    # A new move of all animals would overrule the groups' own.
    of_all = any(each.zone == old and not each.group for each in standing)
    again = [
        each._replace(start=now, settled=max(each.settled, now)) for each in standing if of_all or each.zone == old
    ]
    for each in (*again, *_later(moves, now)):
        population.zones.add_move(each._replace(zone=new) if each.zone == old else each)


def _standing(moves: Sequence[StoredMove], now: int) -> list[StoredMove]:
    """Those that have begun, and that no later one has overruled."""
    latest: dict[str, StoredMove] = {}
    for each in moves:
        if each.start <= now:
            latest = (latest if each.group else {}) | {each.group: each}
    return list(latest.values())


def _later(moves: Sequence[StoredMove], now: int) -> list[StoredMove]:
    return [each for each in moves if each.start > now]
