"""How far each of many fixes is on the wrong side of the fences that hold for it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import shapely
import shapely.affinity
from rtree import index as rtree

from ethostream.models.alerts.episodes import CROSSINGS
from ethostream.models.compiled import Array
from ethostream.models.geodesy import EARTH_RADIUS_M

METRES_A_DEGREE = math.radians(EARTH_RADIUS_M)
EVERYONE = 0
NEAREST_REACH_M = 1000.0
CELLS_A_DEGREE, MOST_CELLS = 200, 200_000
"""A search of the tree costs more than all else, so it is made once for each cell of a grid."""
KEEP_IN, KEEP_OUT, SHARED, HOUSING = range(4)
"""Shared ground and housing keep nobody in, and an animal may be on them wherever its group was moved."""
NO_MOVE = -1


@dataclass(frozen=True)
class Fence:
    """One polygon of a zone, with whom it holds for and when."""

    key: int
    shape: shapely.Geometry
    """In degrees. Its longitudes may run on past 180."""
    kind: int
    group: int
    start: int
    end: int


class Move(NamedTuple):
    """From `start` the group is on its way, and from `settled` only these zones keep it in."""

    group: int
    zones: Mapping[int, int]
    """The time until which each is open to it. With none left, its ordinary zones hold again."""
    start: int
    settled: int


class Breaches(NamedTuple):
    """Where each fix stands. The first column is for its keep-in zones, and the others for keep-out zones."""

    metres: Array
    """0 on the right side."""
    zones: Array
    """The nearest zone that keeps it in, and those that it is deepest in."""
    moved: Array
    underway: Array
    """Within a move's grace, when both the old zones and the new count."""
    housed: Array


class Confinement(NamedTuple):
    """What keeps each fix's animal in."""

    confined: Array
    move: Array
    """The index of the move that stands or is under way."""
    former: Array
    """That of the move before it, which counts during the grace."""
    underway: Array


class Fences:
    """A population's zones and moves, indexed for looking up many fixes at once."""

    def __init__(self, fences: Sequence[Fence], moves: Sequence[Move] = ()) -> None:
        self.moves = sorted(moves, key=lambda move: move.start)
        columns = [(each.key, each.kind, each.group, each.start, each.end) for each in fences]
        self.table = np.array(columns, [("key", "i8"), ("kind", "u1"), ("group", "i8"), ("start", "i8"), ("end", "i8")])
        self.kept_in: dict[tuple[int, int], list[int]] = defaultdict(list)
        """The groups that zones keep in, by the zones' start and end."""
        keep_in = self.table[self.table["kind"] == KEEP_IN]
        for group, start, end in np.unique(keep_in[["group", "start", "end"]]).tolist():
            self.kept_in[start, end].append(group)
        if not fences:
            return
        boxes = shapely.bounds([each.shape for each in fences])
        self.middles = boxes[:, ::2].mean(axis=1)
        self.scales = METRES_A_DEGREE * np.column_stack(
            [np.cos(np.radians(boxes[:, 1::2].mean(axis=1))), np.ones(len(boxes))]
        )
        self.areas = np.array(
            [
                shapely.affinity.scale(each.shape, *scale, origin=(0, 0))
                for each, scale in zip(fences, self.scales, strict=True)
            ]
        )
        self.outlines = shapely.boundary(self.areas)
        shapely.prepare(self.areas)
        self.tree = rtree.Index((np.arange(len(boxes)), boxes[:, :2], boxes[:, 2:]))
        self.near_cells: dict[int, tuple[int, ...]] = {}
        self.shifts = (0, 360, -360) if np.abs(boxes[:, ::2]).max() > 179 else (0,)

    def breaches(self, lon: Array, lat: Array, times: Array, groups: Array) -> Breaches:
        count = len(times)
        metres, keys = np.zeros((count, CROSSINGS)), np.zeros((count, CROSSINGS), np.int64)
        found = Breaches(metres, keys, *np.zeros((3, count), bool))
        if not len(self.table) or not count:
            return found
        terms = self._confinement(times, groups)
        found.moved[:], found.underway[:] = terms.move != NO_MOVE, terms.underway

        fixes, zones = self._holding(*self._nearby(lon, lat), times, groups, terms)
        points, kinds = self._in_metres(lon[fixes], lat[fixes], zones), self.table["kind"][zones]
        inside = shapely.contains_xy(self.areas[zones], points[:, 0], points[:, 1])
        found.housed[fixes[inside & (kinds == HOUSING)]] = True
        trespass = inside & (kinds == KEEP_OUT)
        self._rank(found, fixes[trespass], zones[trespass], points[trespass], keep_out=True)

        out = terms.confined.copy()
        out[fixes[inside & (kinds != KEEP_OUT)]] = False
        beside = out[fixes] & (kinds != KEEP_OUT)
        self._rank(found, fixes[beside], zones[beside], points[beside], keep_out=False)
        if len(far := np.flatnonzero(out & ((keys[:, 0] == 0) | (metres[:, 0] > NEAREST_REACH_M)))):
            fixes, zones = self._holding(*self._candidates(far, groups, terms), times, groups, terms)
            self._rank(found, fixes, zones, self._in_metres(lon[fixes], lat[fixes], zones), keep_out=False)
        return found

    def _rank(self, found: Breaches, fixes: Array, zones: Array, points: Array, keep_out: bool) -> None:
        """Write each fix's nearest zone that keeps it in, or those that keep it out and that it is deepest in."""
        if not len(fixes):
            return
        distances, keys = shapely.distance(self.outlines[zones], shapely.points(points)), self.table["key"][zones]
        left = np.lexsort((keys, -distances if keep_out else distances, fixes))
        for column in range(1, CROSSINGS) if keep_out else (0,):
            chosen = left[np.unique(fixes[left], return_index=True)[1]]
            found.metres[fixes[chosen], column], found.zones[fixes[chosen], column] = distances[chosen], keys[chosen]
            left = left[keys[left] != found.zones[fixes[left], column]]

    def _confinement(self, times: Array, groups: Array) -> Confinement:
        confined, underway = np.zeros((2, len(times)), bool)
        current, former = np.full((2, len(times)), NO_MOVE)
        present = {EVERYONE, *groups.tolist()}
        for (start, end), kept in self.kept_in.items():
            if not present.isdisjoint(kept):
                confined |= (EVERYONE in kept or np.isin(groups, kept)) & (start <= times) & (times < end)
        for index, move in enumerate(self.moves):
            if move.group in present:
                own = ((move.group == EVERYONE) | (groups == move.group)) & (times >= move.start)
                former[own], underway[own] = current[own], times[own] < move.settled
                current[own] = np.where(times[own] < max(move.zones.values(), default=move.start), index, NO_MOVE)
        return Confinement(confined | (current != NO_MOVE), current, former, underway)

    def _holding(
        self, fixes: Array, zones: Array, times: Array, groups: Array, terms: Confinement
    ) -> tuple[Array, Array]:
        """Keep the pairs of a fix and a zone that holds for it."""
        table, times, underway = self.table[zones], times[fixes], terms.underway[fixes]
        ordinary = (table["group"] == EVERYONE) | (table["group"] == groups[fixes])

        def opened_by(moves: Array) -> Array:
            opened: Array = ordinary & (moves == NO_MOVE)
            for index in np.unique(moves[moves != NO_MOVE]).tolist():
                for key, until in self.moves[index].zones.items():
                    opened |= (moves == index) & (table["key"] == key) & (times < until)
            return opened

        kept_in = opened_by(terms.move[fixes]) | (underway & opened_by(terms.former[fixes]))
        holds = (
            np.where(table["kind"] == KEEP_IN, kept_in, ordinary) & (table["start"] <= times) & (times < table["end"])
        )
        return fixes[holds], zones[holds]

    def _nearby(self, lon: Array, lat: Array) -> tuple[Array, Array]:
        """Pairs of a fix and a zone within reach of its cell."""
        east, north = (np.floor(each * CELLS_A_DEGREE).astype(np.int64) for each in (lon, lat))
        cells, firsts, of_fixes = np.unique(east * 360 * CELLS_A_DEGREE + north, return_index=True, return_inverse=True)
        if len(self.near_cells) > MOST_CELLS:
            self.near_cells = {}
        if new := [at for at, cell in enumerate(cells.tolist()) if cell not in self.near_cells]:
            middles = (np.column_stack([east, north])[firsts[new]] + 0.5) / CELLS_A_DEGREE
            self.near_cells.update(zip(cells[new].tolist(), self._zones_near(middles), strict=True))
        found = [self.near_cells[cell] for cell in cells.tolist()]
        counts, zones = np.fromiter(map(len, found), np.int64), np.fromiter(chain.from_iterable(found), np.int64)
        fixes, skipped = (
            np.repeat(np.arange(len(lon)), counts[of_fixes]),
            counts.cumsum()[of_fixes] - counts[of_fixes].cumsum(),
        )
        return fixes, zones[np.arange(len(fixes)) + skipped[fixes]]

    def _zones_near(self, middles: Array) -> list[tuple[int, ...]]:
        half = 0.5 / CELLS_A_DEGREE
        across = 1 / np.maximum(np.cos(np.radians(np.abs(middles[:, 1]) + half)), 1e-3)
        reach = half + np.column_stack([across, np.ones(len(middles))]) * NEAREST_REACH_M / METRES_A_DEGREE
        points = (middles[:, None] + [(shift, 0) for shift in self.shifts]).reshape(-1, 2)
        reach = np.repeat(reach, len(self.shifts), axis=0)
        zones, counts = self.tree.intersection_v(points - reach, points + reach)  # type: ignore[no-untyped-call]
        listed, ends = zones.tolist(), counts.cumsum()[len(self.shifts) - 1 :: len(self.shifts)].tolist()
        return [tuple(listed[start:stop]) for start, stop in pairwise([0, *ends])]

    def _candidates(self, far: Array, groups: Array, terms: Confinement) -> tuple[Array, Array]:
        """Pairs of each of these fixes and every zone that could keep its animal in, however distant."""
        pairs = []
        for group in np.unique(groups[far]).tolist():
            own = far[groups[far] == group]
            moves = {*terms.move[own].tolist(), *terms.former[own].tolist()} - {NO_MOVE}
            opened = np.isin(self.table["key"], [key for index in moves for key in self.moves[index].zones])
            ours = (opened | np.isin(self.table["group"], [EVERYONE, group])) & (self.table["kind"] != KEEP_OUT)
            pairs.append(np.reshape(np.meshgrid(own, np.flatnonzero(ours)), (2, -1)))
        fixes, zones = np.concatenate(pairs, axis=1)
        return fixes, zones

    def _in_metres(self, lon: Array, lat: Array, zones: Array) -> Array:
        beside = lon - 360 * np.round((lon - self.middles[zones]) / 360)
        points: Array = np.column_stack([beside, lat]) * self.scales[zones]
        return points
