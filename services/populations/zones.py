"""Changes to zones, and moves between them. The alerts that they bear on are computed again."""

from collections.abc import Sequence
from typing import Any

import shapely
from sqlalchemy import Connection

from ethostream.services.base import clock
from ethostream.services.base.clock import format_time
from ethostream.services.base.wording import listed
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.pipeline.names import WATCH
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.core.stage import StoredMove, StoredZone
from ethostream.streams.store import catalogue, registry, zones
from ethostream.streams.store.progress import Progress


def add(db: Connection, population: int, added: Sequence[Zone], undated_from: int) -> list[str]:
    """Gives notes for the user."""
    present = zones.load(db, population)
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
    zones.add(db, population, stored, scheduled)
    rewatch(db, population, min((zone.start for zone in stored), default=undated_from))
    return [
        *([f"Replaced: {listed(replaced)}."] if replaced else []),
        *(f"{name} holds until its version of {format_time(start)}." for name, start in sorted(scheduled.items())),
        *_empty_groups(db, population, added),
    ]


def edit(db: Connection, population: int, name: str, feature: str, changed: Zone, now: int) -> list[str]:
    """One of `as_features`, from now on and within its dates. A new name is for the whole zone. Gives notes."""
    old, part = _find(db, population, name, feature, now)
    zones.end_part(db, population, old, part, now)
    shape, start = shapely.to_wkb(changed.shape), max(old.start, now)
    zones.add_part(db, population, StoredZone(name, start, old.end, changed.keep_out, changed.group, shape))
    if changed.name != name:
        _rename(db, population, name, changed.name, now)
    rewatch(db, population, now)
    notes = _empty_groups(db, population, [changed])
    moves = zones.load_moves(db, population)
    moved_in = any(each.zone == changed.name for each in (*_standing(moves, now), *_later(moves, now)))
    if moved_in and changed.keep_out and not old.keep_out:
        notes.append(f"A move into {changed.name} does not hold where it keeps animals out.")
    return notes


def remove_feature(db: Connection, population: int, name: str, feature: str, now: int) -> None:
    """The zone's other parts and dates stay."""
    zones.end_part(db, population, *_find(db, population, name, feature, now), now)
    rewatch(db, population, now)


def remove(db: Connection, population: int, name: str, time: int) -> None:
    if not zones.end(db, population, name, time):
        raise ConflictError(f"no zone called {name} holds at that time")
    rewatch(db, population, time)


def move(db: Connection, population: int, group: str | None, zone: str, start: int, grace: int) -> None:
    """With no `group`, all animals move."""
    if not any(
        each.name == zone and not each.keep_out and each.start <= start + grace < each.end
        for each in zones.load(db, population)
    ):
        raise ConflictError(f"no keep-in zone called {zone} holds at that time")
    if group and group not in {each.group for each in registry.load_memberships(db, population)}:
        raise ConflictError(f"no animal is in a group called {group}")
    zones.add_move(db, population, StoredMove(group or "", start, start + grace, zone))
    rewatch(db, population, start)


def rewatch(db: Connection, population: int, since: int, animal: int | None = None) -> None:
    catalogue.note_change(db, population)
    Progress(db, population, WATCH).mark_all_dirty(since, animal)


def as_features(db: Connection, population: int, time: int) -> list[dict[str, Any]]:
    """The zones that hold at this time or later, as GeoJSON."""
    return [
        _feature(zone, group=zone.group, start=format_time(zone.start), end=format_time(zone.end))
        | {"id": _feature_id(zone, part)}
        for zone, part in zones.load_parts(db, population)
        if zone.end > time
    ]


def last_versions(db: Connection, population: int, since: int, until: int) -> list[dict[str, Any]]:
    """Each zone as it last held in this period, as GeoJSON, with whether it had `ended` by the close."""
    held = [zone for zone in zones.load(db, population) if zone.start <= until and zone.end > since]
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


def _find(db: Connection, population: int, name: str, feature: str, now: int) -> tuple[StoredZone, int]:
    for zone, part in zones.load_parts(db, population):
        if zone.name == name and _feature_id(zone, part) == feature and zone.end > now:
            return zone, part
    raise ConflictError(f"that version of {name} has ended, or has been changed meanwhile")


def _empty_groups(db: Connection, population: int, added: Sequence[Zone]) -> list[str]:
    filled = {each.group for each in registry.load_memberships(db, population)}
    empty = {zone.group for zone in added if zone.group} - filled
    return [f"No animal is in {listed(empty)}, so those groups' zones hold for nobody."] if empty else []


def _rename(db: Connection, population: int, old: str, new: str, now: int) -> None:
    """The past keeps the old name, so the moves that stand are made again."""
    current = [zone for zone in zones.load(db, population) if zone.end > now]
    if any(zone.name == new for zone in current):
        raise ConflictError(f"there is already a zone called {new}")
    zones.end(db, population, old, now)
    for zone in current:
        if zone.name == old:
            zones.add_part(db, population, zone._replace(name=new, start=max(zone.start, now)))
    moves = zones.load_moves(db, population)
    standing = _standing(moves, now)
    # A new move of all animals would overrule the groups' own.
    of_all = any(each.zone == old and not each.group for each in standing)
    again = [
        each._replace(start=now, settled=max(each.settled, now)) for each in standing if of_all or each.zone == old
    ]
    for each in (*again, *_later(moves, now)):
        zones.add_move(db, population, each._replace(zone=new) if each.zone == old else each)


def _standing(moves: Sequence[StoredMove], now: int) -> list[StoredMove]:
    """Those that have begun, and that no later one has overruled."""
    latest: dict[str, StoredMove] = {}
    for each in moves:
        if each.start <= now:
            latest = (latest if each.group else {}) | {each.group: each}
    return list(latest.values())


def _later(moves: Sequence[StoredMove], now: int) -> list[StoredMove]:
    return [each for each in moves if each.start > now]
