"""The records that enter the system, and how copies and revisions of one record are settled."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ethostream.streams.core.rows import Column, Rows, Stream, in_order, key_of, opaque, take

DAY = 86_400_000_000
LONGEST_SPAN = 100 * DAY
"""No record may cover more, which bounds how far back a reader must look for one that overlaps."""
REVISION_REACH = DAY
"""A revised fix is looked for this near in time to the fix that it replaces."""


@dataclass(frozen=True)
class RecordStream(Stream):
    identity: tuple[str, ...]
    """Records of one animal and time that agree in these fields are copies of one record."""


def _records(name: str, identity: tuple[str, ...], *fields: tuple[str, Any]) -> RecordStream:
    # `claimed` is the animal that the record named, where a deployment has given it to another; else 0.
    origin = [("device", "i8"), ("claimed", "i8"), ("received", "i8")]
    dtype = np.dtype([("animal", "i8"), ("time", "i8"), *fields, *origin])
    return RecordStream(name, dtype, identity)


FIXES = _records(
    "fixes",
    ("lon", "lat"),
    ("lon", "f8"),  # NaN in a sign of life that has no position
    ("lat", "f8"),
    ("revision", "i4"),
    ("location_id", "i8"),  # 0 where the source does not revise its fixes
    ("accuracy_m", "f4"),
    ("hdop", "f4"),
    ("satellites", "u1"),
    ("argos_class", "S1"),
    ("semi_major_m", "f4"),
    ("semi_minor_m", "f4"),
    ("orientation_deg", "f4"),
    ("battery_v", "f4"),
    ("battery_pct", "f4"),
    ("time_mended", "?"),
    ("superseded", "?"),
    ("undeployed", "?"),  # from before or between its device's deployments, or from after its animal's fate
)
HAULOUTS = _records("haulouts", ("end",), ("end", "i8"), ("first_number", "f4"), ("last_number", "f4"))
DIVES = _records("dives", ("end", "dive_fraction"), ("end", "i8"), ("dive_fraction", "f4"))
ACTIVITY = _records("activity", ("end", "inactive_fraction"), ("end", "i8"), ("inactive_fraction", "f4"))
LABELS = _records("labels", ("end", "behaviour"), ("end", "i8"), ("behaviour", "S8"))

RECORD_STREAMS = {stream.name: stream for stream in (FIXES, HAULOUTS, DIVES, ACTIVITY, LABELS)}


def location_key(name: str) -> int:
    """A key that is read back as text gives itself, so that stored fixes can be sent on."""
    return int(name) if re.fullmatch(r"[1-9][0-9]{0,18}", name) and int(name) < 2**63 else key_of(name)


def usable_fixes(fixes: Rows) -> Rows:
    return take(fixes, ~np.isnan(fixes["lon"]) & ~fixes["superseded"] & ~fixes["undeployed"])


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
    """An older revision is kept, marked, so that it is known for what it is if it comes again."""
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
