"""Makes the rules' fences of a population's stored zones and moves."""

from collections import defaultdict
from collections.abc import Sequence

import shapely

from ethostream.models.alerts.fences import EVERYONE, HOUSING, KEEP_IN, KEEP_OUT, SHARED, Fence, Fences, Move
from ethostream.streams.core.population import StoredMove, StoredZone
from ethostream.streams.core.rows import key_of

CODES = {"keep-in": KEEP_IN, "keep-out": KEEP_OUT, "shared": SHARED, "housing": HOUSING}
"""Water is no fence."""


def fences_of(zones: Sequence[StoredZone], moves: Sequence[StoredMove] = ()) -> Fences:
    fences = [
        Fence(
            key_of(zone.name), shapely.from_wkb(zone.shape), CODES[zone.kind], _group(zone.group), zone.start, zone.end
        )
        for zone in zones
        if zone.kind in CODES
    ]
    opened = [
        Move(_group(move.group), {key_of(name): end for name, end in ends.items()}, move.start, move.settled)
        for move, ends in zip(moves, open_until(zones, moves), strict=True)
    ]
    return Fences(fences, opened)


def open_until(zones: Sequence[StoredZone], moves: Sequence[StoredMove]) -> list[dict[str, int]]:
    """The time until which each move opens each of its zones: until that first stops holding, even if it comes back."""
    versions = defaultdict(list)
    for zone in sorted(zones, key=lambda zone: zone.start):
        if zone.kind not in ("keep-out", "water"):
            versions[zone.name].append(zone)

    def until(name: str, time: int) -> int:
        for zone in versions[name]:
            time = zone.end if zone.start <= time < zone.end else time
        return time

    return [{name: until(name, move.settled) for name in move.zones} for move in moves]


def _group(name: str | None) -> int:
    return key_of(name) if name else EVERYONE
