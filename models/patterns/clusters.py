"""DBSCAN over any subset of one set of spots.

Two spots are neighbours when their centres are near and their lengths alike. A spot is core when its neighbourhood
holds enough distinct animals, and a border spot joins every cluster that reaches it, so order does not matter.

Counting a spot's neighbours is what makes DBSCAN quadratic where thousands of animals share a site. But whether a
member is core matters only if it has a neighbour that is still outside the cluster, so only those are counted.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors

CELLS_AN_AXIS = 8191
"""The stride of cell numbers. Cells further apart than this may share a number, which only adds spots to compare."""
FEWEST_TO_BIN = 200
SHARE_QUICKER_TO_SORT = 0.05
COMPARISONS_A_STAY = 64
"""The work of handling one stay, which takes about as long as comparing this many pairs."""
UNKNOWN, TOO_FEW, ENOUGH = 0, 1, 2


class ClusterSpace(NamedTuple):
    """All spots as points to be clustered, with DBSCAN's settings and the work that is still allowed."""

    points: Array
    """Four rows: each spot's place on the unit sphere, and its length."""
    animals: Array
    cells: Array
    """Each spot's cell, in a grid of the neighbourhood's size. Cells that differ in length alone are consecutive."""
    reach: tuple[float, float]
    """The squared chord and the difference in length that neighbours may have."""
    least_animals: int
    last_counted: Array
    """For each animal, the count in which it was last seen. The extra last entry is the newest count."""
    work_left: Array
    """The work still allowed, as one number of comparisons. Once it is negative, clusters are missing."""


class CellGrid(NamedTuple):
    """The spots of one call, sorted by cell. Each occupied cell has a slot."""

    order: Array
    """Each spot's index among the call's members."""
    animals: Array
    points: Array
    slots: Array
    bounds: Array
    near_bounds: Array
    near_slots: Array


def chord_of(radius_m: float) -> float:
    """Return the straight distance between points of the unit sphere that are this far apart on the ground."""
    return 2 * math.sin(min(radius_m / EARTH_RADIUS_M, math.pi) / 2)


def space_of(spots: Array, radius_m: float, tolerance: int, least_animals: int, work_limit: int) -> ClusterSpace:
    """Prepare spots for clustering. Neighbours lie within `radius_m`, and differ in length by `tolerance` at most."""
    chord = chord_of(radius_m)
    points = np.empty((4, len(spots)))
    points[:3], points[3] = to_vectors(spots["lon"].copy(), spots["lat"].copy()).T, spots["end"] - spots["time"]
    cells = np.zeros(len(spots), np.int64)
    for axis, size in zip(points, (chord, chord, chord, tolerance), strict=True):
        cells = cells * CELLS_AN_AXIS + np.floor(axis / (1.000001 * size)).astype(np.int64)
    known, animals = np.unique(spots["animal"], return_inverse=True)
    counted, work = np.zeros(len(known) + 1, np.int64), np.array([work_limit * COMPARISONS_A_STAY])
    return ClusterSpace(points, animals, cells, (chord**2, float(tolerance)), least_animals, counted, work)


@kernel
def clusters_of(space: ClusterSpace, members: Array) -> list[Array]:
    """Find the clusters among these sorted spots, each as sorted indices."""
    found = [members][:0]
    space.work_left[0] -= COMPARISONS_A_STAY * len(members)
    if len(members) < space.least_animals:
        return found
    grid = _bin(space, members)
    around_slot, sparse = np.zeros(len(grid.bounds), np.int8), np.zeros(len(members), np.bool_)
    # Each slot's share of `outside` starts with its spots that are not in the growing cluster.
    outside, outside_ends = np.arange(len(members)), grid.bounds[1:].copy()
    cluster, clustered = np.empty(len(members), np.int64), np.zeros(len(members), np.bool_)
    for seed in range(len(members)):
        if clustered[seed] or around_slot[grid.slots[seed]] == TOO_FEW or space.work_left[0] < 0:
            continue
        if not _is_core(space, grid, around_slot, seed):
            sparse[seed] = True
            continue
        size = _absorb(space, grid, outside, outside_ends, seed, cluster, 0)
        done = _first_on_the_edge(space, grid, outside, outside_ends, sparse, cluster[:size], 0)
        while done < size:
            sparse[cluster[done]] = not _is_core(space, grid, around_slot, cluster[done])
            if not sparse[cluster[done]]:
                size = _absorb(space, grid, outside, outside_ends, cluster[done], cluster, size)
            done = _first_on_the_edge(space, grid, outside, outside_ends, sparse, cluster[:size], done + 1)
        if space.work_left[0] < 0:
            break
        for at in cluster[:size]:
            clustered[at], outside_ends[grid.slots[at]] = True, grid.bounds[grid.slots[at] + 1]
        found.append(_in_order(members, grid.order[cluster[:size]]))
    return found


@kernel
def _in_order(members: Array, chosen: Array) -> Array:
    if len(chosen) < SHARE_QUICKER_TO_SORT * len(members):
        return members[chosen[np.argsort(chosen, kind="mergesort")]]
    marked = np.zeros(len(members), np.bool_)
    for at in chosen:
        marked[at] = True
    return members[marked]


@kernel
def _bin(space: ClusterSpace, members: Array) -> CellGrid:
    cells, order = np.zeros(len(members), np.int64), np.arange(len(members))
    if len(members) >= FEWEST_TO_BIN:
        cells = space.cells[members]
        order = np.argsort(cells, kind="mergesort")
    spots, points, slots = members[order], np.empty((4, len(members))), np.empty(len(members), np.int64)
    occupied, bounds = [0][:0], [0][:0]
    for at in range(len(spots)):
        if at == 0 or cells[order[at]] != occupied[-1]:
            occupied.append(cells[order[at]])
            bounds.append(at)
        slots[at] = len(occupied) - 1
        for axis in range(4):
            points[axis, at] = space.points[axis, spots[at]]
    bounds.append(len(spots))
    near_bounds, near_slots = _adjacent(np.array(occupied))
    return CellGrid(order, space.animals[spots], points, slots, np.array(bounds), near_bounds, near_slots)


@kernel
def _adjacent(cells: Array) -> tuple[Array, Array]:
    """List, for each of these sorted cells, the slots of itself and of those that touch it."""
    bounds, slots, cursors = np.zeros(len(cells) + 1, np.int64), [0][:0], np.zeros(27, np.int64)
    for slot in range(len(cells)):
        for way in range(27):
            shift = ((way // 9 - 1) * CELLS_AN_AXIS + way // 3 % 3 - 1) * CELLS_AN_AXIS + way % 3 - 1
            middle = cells[slot] + shift * CELLS_AN_AXIS
            while cursors[way] < len(cells) and cells[cursors[way]] < middle - 1:
                cursors[way] += 1
            near = cursors[way]
            while near < len(cells) and cells[near] <= middle + 1:
                slots.append(near)
                near += 1
        bounds[slot + 1] = len(slots)
    return bounds, np.array(slots)


@kernel
def _first_on_the_edge(
    space: ClusterSpace, grid: CellGrid, outside: Array, outside_ends: Array, sparse: Array, cluster: Array, start: int
) -> int:
    """Find the next member that may be core and has a neighbour outside the cluster; else the cluster's size."""
    for member in range(start, len(cluster)):
        if len(cluster) == len(outside) or space.work_left[0] < 0:
            break
        if sparse[cluster[member]]:
            continue
        slot, point = grid.slots[cluster[member]], _point(grid.points, cluster[member])
        for index in range(grid.near_bounds[slot], grid.near_bounds[slot + 1]):
            near = grid.near_slots[index]
            space.work_left[0] -= 1 + outside_ends[near] - grid.bounds[near]
            for place in range(grid.bounds[near], outside_ends[near]):
                if _are_neighbours(space.reach, point, _point(grid.points, outside[place])):
                    return member
    return len(cluster)


@kernel
def _absorb(
    space: ClusterSpace, grid: CellGrid, outside: Array, outside_ends: Array, at: int, cluster: Array, size: int
) -> int:
    """Add a core spot's neighbours to the cluster, and give its new size."""
    slot, point = grid.slots[at], _point(grid.points, at)
    for index in range(grid.near_bounds[slot], grid.near_bounds[slot + 1]):
        near = grid.near_slots[index]
        space.work_left[0] -= outside_ends[near] - grid.bounds[near]
        for place in range(outside_ends[near] - 1, grid.bounds[near] - 1, -1):
            other = outside[place]
            if _are_neighbours(space.reach, point, _point(grid.points, other)):
                outside_ends[near] -= 1
                outside[place], outside[outside_ends[near]] = outside[outside_ends[near]], other
                cluster[size] = other
                size += 1
    return size


@kernel
def _is_core(space: ClusterSpace, grid: CellGrid, around_slot: Array, at: int) -> bool:
    """Say whether a spot is a core point.

    Two bounds that are cheaper than the count come first: the animals in the cells around, and the spots near.
    """
    slot = grid.slots[at]
    if around_slot[slot] == UNKNOWN:
        around_slot[slot] = ENOUGH if _has_enough_animals(space, grid, at, (math.inf, math.inf)) else TOO_FEW
    if around_slot[slot] == TOO_FEW:
        return False
    return _has_enough_spots(space, grid, at) and _has_enough_animals(space, grid, at, space.reach)


@kernel
def _has_enough_spots(space: ClusterSpace, grid: CellGrid, at: int) -> bool:
    slot, point, spots = grid.slots[at], _point(grid.points, at), 0
    for index in range(grid.near_bounds[slot], grid.near_bounds[slot + 1]):
        start, stop = grid.bounds[grid.near_slots[index]], grid.bounds[grid.near_slots[index] + 1]
        space.work_left[0] -= stop - start
        # An unsigned index cannot count from the end, which lets the compiler compare several spots at once.
        for other in range(np.uint64(start), np.uint64(stop)):
            spots += _are_neighbours(space.reach, point, _point(grid.points, other))
    return spots >= space.least_animals


@kernel
def _has_enough_animals(space: ClusterSpace, grid: CellGrid, at: int, reach: tuple[float, float]) -> bool:
    slot, point, animals, count = grid.slots[at], _point(grid.points, at), 0, space.last_counted[-1] + 1
    space.last_counted[-1] = count
    for index in range(grid.near_bounds[slot], grid.near_bounds[slot + 1]):
        if animals >= space.least_animals:
            break
        start, stop = grid.bounds[grid.near_slots[index]], grid.bounds[grid.near_slots[index] + 1]
        space.work_left[0] -= stop - start
        for other in range(start, stop):
            if _are_neighbours(reach, point, _point(grid.points, other)):
                animal = grid.animals[other]
                animals += space.last_counted[animal] != count
                space.last_counted[animal] = count
    return animals >= space.least_animals


@kernel
def _point(points: Array, at: int) -> tuple[float, float, float, float]:
    return points[0, at], points[1, at], points[2, at], points[3, at]


@kernel
def _are_neighbours(reach: tuple[float, float], point: tuple[float, ...], other: tuple[float, ...]) -> bool:
    squared = (point[0] - other[0]) ** 2 + (point[1] - other[1]) ** 2 + (point[2] - other[2]) ** 2
    return (squared <= reach[0]) & (abs(point[3] - other[3]) <= reach[1])
