"""How the copies and revisions of one record come to count once."""

from collections.abc import Callable

import numpy as np

from ethostream.streams.core.records import ARRIVAL, FIXES, REVISION_REACH, RecordStream
from ethostream.streams.core.rows import Column, Rows, in_order, opaque, take

COARSEST_DECIMALS, FINEST_DECIMALS = 5, 8
"""A copy of a fix may be rounded to any of these decimals of a degree: from a metre to a millimetre."""
NEIGHBOURS = 8

Union = Callable[[int, int], int]
"""Gives the key of the union of two sets of imports."""


def deduplicate(stream: RecordStream, records: Rows, union: Union = min) -> Rows:
    """Sort the records and count each once. The result depends on the set of records alone, not on their order."""
    records = in_order(records)
    if (tied := _tied(records)).any():
        records[tied] = _rank(stream, take(records, tied))
        is_first = ~_same_as_previous(records, ("animal", "time", *stream.identity))
        records = _merged(records, np.maximum.accumulate(np.arange(len(records)) * is_first), union)
        if stream is FIXES:
            records = _merged(records, _unrounded(records), union)
    if stream is FIXES:
        _mark_superseded(records)
    return records


def first_differences(old: Rows, new: Rows) -> tuple[Column, Column]:
    """The animals for which `new` says something that `old` did not, and the earliest time at which it does."""
    old, new = old.copy(), new.copy()
    for field in ARRIVAL:
        old[field] = new[field] = 0
    novel = take(new, ~np.isin(opaque(new), opaque(old)))
    animals, firsts = np.unique(novel["animal"], return_index=True)
    return animals, novel["time"][firsts]


def _tied(records: Rows) -> Column:
    """Whether each record has the animal and time of another."""
    tied = _same_as_previous(records, ("animal", "time"))
    tied[:-1] |= tied[1:]
    return tied


def _merged(records: Rows, originals: Column, union: Union) -> Rows:
    """Keep the originals, each with the arrivals of its copies. `originals` has the index of each record's."""
    is_copy = originals != np.arange(len(records))
    copies, imports = np.flatnonzero(is_copy), records["imports"]
    np.minimum.at(records["received"], originals[copies], records["received"][copies])
    copies = copies[imports[copies] != imports[originals[copies]]]
    for brought in np.unique(imports[copies]).tolist():
        targets = originals[copies[imports[copies] == brought]]
        keys, which = np.unique(imports[targets], return_inverse=True)
        imports[targets] = np.array([key and brought and union(key, brought) for key in keys.tolist()])[which]
    return take(records, ~is_copy)


def _unrounded(fixes: Rows) -> Column:
    """The index of the most precise fix of which each is a rounded copy, or else its own."""
    originals, tied = np.arange(len(fixes)), np.flatnonzero(_tied(fixes))
    own = take(fixes, tied)
    place = np.column_stack([own["lon"], own["lat"]])
    unit = _last_digit(place)
    rank = np.argsort(np.lexsort((*place.T, unit.sum(axis=1))))
    best = np.arange(len(own))
    for apart in (*range(-NEIGHBOURS, 0), *range(1, NEIGHBOURS + 1)):
        other = np.clip(np.arange(len(own)) + apart, 0, max(len(own) - 1, 0))
        same = np.all([own[name][other] == own[name] for name in ("animal", "time", "location_id", "revision")], axis=0)
        agrees = (np.abs(place[other] - place) < unit * (1 - 1e-4)).all(axis=1)
        best = np.where(same & agrees & (rank[other] < rank[best]), other, best)
    while (best[best] != best).any():
        best = best[best]
    originals[tied] = tied[best]
    return originals


def _last_digit(place: Column) -> Column:
    """The degrees by which rounding may have moved each coordinate, to decimals or to single precision."""
    unit = np.full(place.shape, 10.0**-FINEST_DECIMALS)
    for decimals in reversed(range(COARSEST_DECIMALS, FINEST_DECIMALS)):
        unit[(np.abs(place.round(decimals) - place) < 1e-12).all(axis=1)] = 10.0**-decimals
    single = place.astype(np.float32)
    return np.where((single == place).all(axis=1, keepdims=True), np.maximum(unit, np.abs(np.spacing(single))), unit)


def _same_as_previous(records: Rows, fields: tuple[str, ...]) -> Column:
    same = np.arange(len(records)) > 0
    for field in fields:
        later, earlier = records[field][1:], records[field][:-1]
        same[1:] &= (later == earlier) | ((later != later) & (earlier != earlier))
    return same


def _rank(stream: RecordStream, records: Rows) -> Rows:
    """Put copies side by side. The first of them is the highest revision, and then the one that says most."""
    leading = ("animal", "time", *stream.identity)
    details = [name for name in stream.dtype.names or () if name not in (*leading, *ARRIVAL, "superseded")]
    blank = stream.blank(1)
    blanks = np.sum([(records[name] != records[name]) | (records[name] == blank[name]) for name in details], axis=0)
    newest = [-records["revision"]] if stream is FIXES else []
    keys = [*(records[name] for name in leading), *newest, blanks, *(records[name] for name in details)]
    return take(records, np.lexsort(keys[::-1]))


def _mark_superseded(fixes: Rows) -> None:
    """Mark older revisions. One is kept so that it is known for what it is if it comes again."""
    revisable = np.flatnonzero(fixes["location_id"])
    order = revisable[np.lexsort((fixes["location_id"][revisable], fixes["animal"][revisable]))]
    apart = 1
    while apart < len(order):
        first, second = take(fixes, order[:-apart]), take(fixes, order[apart:])
        related = (first["animal"] == second["animal"]) & (first["location_id"] == second["location_id"])
        related &= second["time"] - first["time"] <= REVISION_REACH
        if not related.any():
            return
        related &= first["device"] == second["device"]
        fixes["superseded"][order[:-apart][related & (first["revision"] < second["revision"])]] = True
        fixes["superseded"][order[apart:][related & (second["revision"] < first["revision"])]] = True
        apart += 1
