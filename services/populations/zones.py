"""Changes to zones, and moves between them. The alerts that they bear on are computed again."""

from collections.abc import Sequence
from typing import Any

import shapely

from ethostream.services.base import clock
from ethostream.services.base.clock import format_time
from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import listed
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.pipeline.fencing import open_until
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.population import StoredMove, StoredZone
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.core.validation import LONGEST_NAME
from ethostream.streams.store.population import PopulationStore


def add(population: PopulationStore, added: Sequence[Zone], undated_from: int) -> list[str]:
    """Store zones, each in the place of any of its name, and give notes for the user."""
    _check_names(added)
    present = population.zones.all()
    replaced = {zone.name for zone in present if zone.end > undated_from} & {zone.name for zone in added}
    # A zone with no start says nothing of later dates, so it gives way to a version that is scheduled.
    undated = replaced - {zone.name for zone in added if zone.start != EARLIEST}
    after = max(undated_from, clock.now())
    scheduled = {zone.name: zone.start for zone in reversed(present) if zone.name in undated and zone.start > after}
    stored = [
        StoredZone(zone.name, start, end, zone.keep_out, zone.group, shapely.to_wkb(zone.shape), zone.use)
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
    _check_names([changed])
    old, part = _find(population, name, feature, now)
    population.zones.end_part(old, part, now)
    shape, start = shapely.to_wkb(changed.shape), max(old.start, now)
    population.zones.add([StoredZone(name, start, old.end, changed.keep_out, changed.group, shape, changed.use)])
    if changed.name != name:
        _rename(population, name, changed.name, now)
    notes = _empty_groups(population, [changed])
    moves = population.zones.moves()
    moved_in = any(changed.name in each.zones for each in (*_standing(moves, now), *_later(moves, now)))
    if moved_in and changed.keep_out and not old.keep_out:
        notes.append(f"A move into {changed.name} does not hold where it keeps animals out.")
    return notes


def remove_feature(population: PopulationStore, name: str, feature: str, now: int) -> None:
    """The zone's other parts and dates stay."""
    population.zones.end_part(*_find(population, name, feature, now), now)


def remove(population: PopulationStore, name: str, time: int) -> None:
    if not population.zones.end(name, time):
        raise ConflictError(f"no zone called {name} holds at that time")


def move(population: PopulationStore, group: str | None, to: Sequence[str], start: int, grace: int) -> None:
    """Open these zones alone to a group. With no `group`, all animals move."""
    grounds = (each for each in population.zones.all() if each.kind not in ("keep-out", "water"))
    holding = {each.name for each in grounds if each.start <= start + grace < each.end}
    if missing := [name for name in to if name not in holding]:
        raise ConflictError(f"no keep-in zone called {missing[0]} holds at that time")
    _check_group(population, group)
    population.zones.add_move(StoredMove(group or "", start, start + grace, tuple(dict.fromkeys(to))))


def end_move(population: PopulationStore, group: str | None, time: int) -> None:
    """Let a group's ordinary zones hold again, and take back its later moves. With no `group`, every group's."""
    _check_group(population, group)
    dropped = population.zones.drop_moves(group, time)
    moves = population.zones.moves()
    ends = dict(zip(moves, open_until(population.zones.all(), moves), strict=True))
    standing = [each for each in _standing(moves, time) if not group or each.group in ("", group)]
    if any(max(ends[each].values(), default=time) > time for each in (standing[-1:] if group else standing)):
        population.zones.add_move(StoredMove(group or "", time, time, ()))
    elif not dropped:
        raise ConflictError(f"no move of {group or 'any group'} stands at that time")


def list_moves(population: PopulationStore) -> list[dict[str, Any]]:
    """Every move, oldest first. Its `end` is when it was ended or overruled, or when the last of its zones went."""
    moves, found = population.zones.moves(), []
    overruled: dict[str, int] = {}
    for each, ends in zip(reversed(moves), reversed(open_until(population.zones.all(), moves)), strict=True):
        end = min(max(ends.values(), default=each.start), overruled.get("", LATEST), overruled.get(each.group, LATEST))
        overruled[each.group] = each.start
        # An ending shows as an earlier move's end, unless it takes one group out of a move of all.
        if each.zones or (
            each.group and not any(other.group == each.group for other in _standing(moves, each.start - 1))
        ):
            found.append(
                {"group": each.group or None, "zone": next(iter(each.zones), None), "zones": list(each.zones)}
                | {"start": format_time(each.start), "settled": format_time(each.settled), "end": format_time(end)}
            )
    return found[::-1]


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


def _check_group(population: PopulationStore, group: str | None) -> None:
    if group and group not in {each.group for each in population.animals.memberships()}:
        raise ConflictError(f"no animal is in a group called {group}")


def _check_names(zones: Sequence[Zone]) -> None:
    for name in (text for zone in zones for text in (zone.name, zone.group or "")):
        if len(name) > LONGEST_NAME or "\0" in name:
            fault = "holds a NUL character" if "\0" in name else f"is longer than {LONGEST_NAME} characters"
            raise InputError(f"the name {name[:40]!r} of a zone or its group {fault}")


def _feature(zone: StoredZone, **more: object) -> dict[str, Any]:
    return {
        "type": "Feature",
        "properties": {"name": zone.name, "keep_out": zone.keep_out, "kind": zone.kind, **more},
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
    moves = population.zones.moves()
    ends = dict(zip(moves, open_until(population.zones.all(), moves), strict=True))
    population.zones.end(old, now)
    population.zones.add([zone._replace(name=new, start=max(zone.start, now)) for zone in current if zone.name == old])
    standing = [
        each._replace(zones=tuple(name for name in each.zones if ends[each][name] > now))
        for each in _standing(moves, now)
    ]
    # A new move of all animals would overrule the groups' own.
    of_all = any(old in each.zones and not each.group for each in standing)
    again = [
        each._replace(start=now, settled=max(each.settled, now)) for each in standing if of_all or old in each.zones
    ]
    for each in (*again, *_later(moves, now)):
        population.zones.add_move(each._replace(zones=tuple(new if name == old else name for name in each.zones)))


def _standing(moves: Sequence[StoredMove], now: int) -> list[StoredMove]:
    """Those that have begun, and that no later one has overruled."""
    latest: dict[str, StoredMove] = {}
    for each in moves:
        if each.start <= now:
            latest = (latest if each.group else {}) | {each.group: each}
    return list(latest.values())


def _later(moves: Sequence[StoredMove], now: int) -> list[StoredMove]:
    return [each for each in moves if each.start > now]
