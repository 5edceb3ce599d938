"""The records that enter the system, each kind declared once."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ethostream.streams.core.rows import Rows, Stream, key_of, take

DAY = 86_400_000_000
LONGEST_SPAN = 100 * DAY
"""No record may cover more, which bounds how far back a reader must look for one that overlaps."""
REVISION_REACH = DAY
"""A revised fix is looked for this near in time to the fix that it replaces."""


class RecordField(NamedTuple):
    """One field of a kind of record: how it is stored, and what a sender may put in it."""

    name: str
    dtype: str
    limits: tuple[float, float] | None = None
    """For a number, the least and the greatest. Devices write −1 for a quality that they do not know."""
    words: Mapping[str, str] | None = None
    """For a word, what is stored for each spelling in lower case."""
    required: bool = False
    default: str | None = None
    other_spelling: str | None = None
    derived: bool = False
    """Whether we set it, and no sender can."""


@dataclass(frozen=True)
class RecordStream(Stream):
    """A kind of record. Its route, its JSON, its checks, its storage and its retention follow from this."""

    noun: str
    identity: tuple[str, ...]
    """Records of one animal and time that agree in these fields are copies of one record."""
    fields: tuple[RecordField, ...] = field(compare=False, repr=False)
    """Beside its animal, its time and its origin."""
    may_be_instant: bool = False
    """Whether a span may be given as one time."""

    @property
    def is_span(self) -> bool:
        return END in self.fields


ARRIVAL = ("received", "imports")
"""The fields that say how a record came, on which no result depends."""
RECORD_STREAMS: dict[str, RecordStream] = {}
END = RecordField("end", "i8", required=True)


def _declare(
    name: str,
    noun: str,
    identity: tuple[str, ...],
    *fields: RecordField,
    may_be_instant: bool = False,
    dense: bool = False,
) -> RecordStream:
    # `claimed` is the animal that the record named, where a deployment has given it to another; else 0.
    # `imports` is the key of the set of imports that brought it; 0 if it came in any other way.
    origin = [("device", "i8"), ("claimed", "i8"), ("received", "i8"), ("imports", "i8")]
    dtype = np.dtype([("animal", "i8"), ("time", "i8"), *(each[:2] for each in fields), *origin])
    RECORD_STREAMS[name] = RecordStream(name, dtype, noun, identity, fields, may_be_instant, dense=dense)
    return RECORD_STREAMS[name]


_ARGOS_CLASSES = {each.lower(): each for each in "3210ABZG"} | {"-1": "A", "-2": "B", "-9": "Z", "gps": "G"}
_BEHAVIOURS = {
    **dict.fromkeys(("walking", "walk", "travelling", "traveling", "travel", "running"), "walking"),
    **dict.fromkeys(("foraging", "forage", "grazing", "graze", "feeding", "browsing", "eating"), "foraging"),
    **dict.fromkeys(("resting", "rest", "lying", "standing", "ruminating", "sleeping", "idling"), "resting"),
}

FIXES = _declare(
    "fixes",
    "fix",
    ("lon", "lat"),
    RecordField("lon", "f8", (-180, 360)),  # NaN in a sign of life that has no position
    RecordField("lat", "f8", (-90, 90)),
    RecordField("revision", "i4", (0, 1e9)),
    RecordField("location_id", "i8"),  # the key of a text; 0 where the source does not revise its fixes
    RecordField("accuracy_m", "f4", (-1, 1e7)),
    RecordField("hdop", "f4", (-1, 1e4)),
    RecordField("satellites", "u1", (-1, 255)),
    RecordField("argos_class", "S1", words=_ARGOS_CLASSES, default="G"),
    RecordField("semi_major_m", "f4", (-1, 1e8)),
    RecordField("semi_minor_m", "f4", (-1, 1e8)),
    RecordField("orientation_deg", "f4", (-360, 360)),
    RecordField("battery_v", "f4", (-1, 1000)),
    RecordField("battery_pct", "f4", (-1, 255)),
    RecordField("mortality", "u1", (0, 1)),  # 1 where the tag's own sensor says that the animal is dead
    RecordField("time_mended", "?", derived=True),
    RecordField("superseded", "?", derived=True),
    RecordField("undeployed", "?", derived=True),  # from outside its device's deployments, or after its animal's fate
    dense=True,
)
HAULOUTS = _declare(
    "haulouts",
    "haulout",
    ("end",),
    END,
    RecordField("first_number", "f4", (-1, 1e7)),
    RecordField("last_number", "f4", (-1, 1e7)),
)
DIVES = _declare(
    "dives", "dive report", ("end", "dive_fraction"), END, RecordField("dive_fraction", "f4", (0, 1), required=True)
)
ACTIVITY = _declare(
    "activity",
    "activity report",
    ("end", "inactive_fraction"),
    END,
    RecordField("inactive_fraction", "f4", (0, 1), required=True),
)
LABELS = _declare(
    "labels",
    "label",
    ("end", "behaviour"),
    END,
    RecordField("behaviour", "S8", words=_BEHAVIOURS, required=True, other_spelling="behavior"),
    may_be_instant=True,
)
SAMPLES_A_RECORD = 50
MOTION = _declare(
    "motion",
    "motion report",
    ("samples", "activity_count", "activity_total"),
    RecordField("samples", f"S{8 * SAMPLES_A_RECORD}", derived=True),  # see `samples.py`; or else one of the next two
    RecordField("activity_count", "f4", (0, 1e9)),  # in the maker's units, of the period that ends at its time
    RecordField("activity_total", "f8", (0, 1e15)),  # a count that runs on from one report to the next
    RecordField("period_s", "f4", (1, 21_600)),
    RecordField("undeployed", "?", derived=True),
)

SPAN_STREAMS = tuple(stream for stream in RECORD_STREAMS.values() if stream.is_span)


def location_key(name: str) -> int:
    """The key of a source's id for a fix. A key as text gives itself, so that stored fixes can be sent on."""
    return int(name) if re.fullmatch(r"[1-9][0-9]{0,18}", name) and int(name) < 2**63 else key_of(name)


def usable_fixes(fixes: Rows) -> Rows:
    """The fixes that have a position, are the newest revision, and lie within a deployment."""
    return take(fixes, ~np.isnan(fixes["lon"]) & ~fixes["superseded"] & ~fixes["undeployed"])


def what_they_say(records: Rows) -> Rows:
    """Deduplicated records without when and how they arrived, so that the same ones have the same bytes."""
    said = records.copy()
    for name in records.dtype.names or ():
        if name in ARRIVAL:
            said[name] = 0
        elif said[name].dtype.kind == "f":
            said[name][np.isnan(said[name])] = np.nan
    return said


def records_hash(records: Rows) -> str:
    return hashlib.sha256(what_they_say(records).tobytes()).hexdigest()
