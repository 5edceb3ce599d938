"""How the copies and revisions of one record come to count once."""

import numpy as np

from ethostream.streams.core.records import FIXES, REVISION_REACH, RecordStream
from ethostream.streams.core.rows import Column, Rows, in_order, opaque, take


def deduplicate(stream: RecordStream, records: Rows) -> Rows:
    """Sort the records and count each once. The result depends on the set of records alone, not on their order."""
    records = in_order(records)
    tied = _same_as_previous(records, ("animal", "time"))
    tied[:-1] |= tied[1:]
    if tied.any():
        records[tied] = _rank(stream, take(records, tied))
        firsts = np.flatnonzero(~_same_as_previous(records, ("animal", "time", *stream.identity)))
        received = np.minimum.reduceat(records["received"], firsts)
        records = take(records, firsts)
        records["received"] = received
    if stream is FIXES:
        _mark_superseded(records)
    return records


def first_differences(old: Rows, new: Rows) -> tuple[Column, Column]:
    """The animals for which `new` says something that `old` did not, and the earliest time at which it does."""
    old, new = old.copy(), new.copy()
    old["received"] = new["received"] = 0
    novel = take(new, ~np.isin(opaque(new), opaque(old)))
    animals, firsts = np.unique(novel["animal"], return_index=True)
    return animals, novel["time"][firsts]


def _same_as_previous(records: Rows, fields: tuple[str, ...]) -> Column:
    same = np.arange(len(records)) > 0
    for field in fields:
        later, earlier = records[field][1:], records[field][:-1]
        same[1:] &= (later == earlier) | ((later != later) & (earlier != earlier))
    return same


def _rank(stream: RecordStream, records: Rows) -> Rows:
    """Put copies side by side. The first of them is the highest revision, and then the one that says most."""
    leading = ("animal", "time", *stream.identity)
    details = [name for name in stream.dtype.names or () if name not in (*leading, "received", "superseded")]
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
