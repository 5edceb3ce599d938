"""What travels to and between stages. One message carries many animals."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from ethostream.streams.core.rows import (
    EARLIEST,
    LATEST,
    Column,
    Rows,
    bounds_of,
    describe_layout,
    in_order,
    join,
    opaque,
    parse_layout,
    spread,
    take,
)
from ethostream.streams.core.stage import INTAKE

PIECE_BYTES = 400_000
"""Pieces stay under twice this, and Kafka refuses a record over a megabyte."""

SPAN = np.dtype(
    [
        ("animal", "i8"),
        ("since", "i8"),  # everything from this time on is replaced
        ("until", "i8"),  # the time of the animal's last row, after the change
        ("carried", "?"),  # the new rows are in the message; else they are only in the store
        ("ended", "?"),  # the track is over, as of the last tick
    ]
)


def make_spans(
    animals: Column,
    since: Column | int,
    until: Column | int,
    ended: Column | bool = False,
    carried: Column | bool = False,
) -> Rows:
    spans = np.zeros(len(animals), SPAN)
    spans["animal"], spans["since"], spans["until"] = animals, since, until
    spans["ended"], spans["carried"] = ended, carried
    return spans


@dataclass(frozen=True)
class Delivery:
    """Records from outside, in any order, perhaps seen before."""

    population: int
    stream: str
    rows: Rows
    names: list[str]
    """Of the rows' animals and devices."""
    admitted: bool = False
    """The intake has taken them once already, and is moving them to another partition."""


@dataclass(frozen=True)
class Withdrawal:
    """Forget an animal's records whose time is from `since` to `until`, both included."""

    population: int
    stream: str
    animal: int
    since: int
    until: int


@dataclass(frozen=True)
class Review:
    """Assign an animal's stored records afresh, after a change of deployment or fate."""

    population: int
    animal: int


@dataclass(frozen=True)
class Recompute:
    """Send every animal's track down the chain again, from `since` on."""

    population: int
    since: int = EARLIEST


@dataclass(frozen=True)
class Tick:
    """The present time, which stages and jobs learn in no other way."""

    population: int
    as_of: int


@dataclass(frozen=True)
class Change:
    """For these animals, replace everything from `since` with these rows, which may be none."""

    population: int
    stream: str
    spans: Rows
    rows: Rows

    def then(self, later: "Change") -> "Change":
        """Merge it with a later change, into one that does what both do."""
        animals = np.union1d(self.spans["animal"], later.spans["animal"])
        first, second = (np.searchsorted(animals, change.spans["animal"]) for change in (self, later))
        cut = np.full(len(animals), LATEST)
        cut[second] = later.spans["since"]
        spans = np.zeros(len(animals), SPAN)
        spans[first] = self.spans
        spans[second] = later.spans
        survives = self.spans["since"] < cut[first]
        spans["since"][first[survives]] = self.spans["since"][survives]
        spans["carried"][first[survives]] &= self.spans["carried"][survives]
        rows = in_order(join([take(self.rows, self.rows["time"] < spread(cut, animals, self.rows)), later.rows]))
        return replace(self, spans=spans, rows=take(rows, spread(spans["carried"], animals, rows)))

    def without_rows(self) -> "Change":
        spans = self.spans.copy()
        spans["carried"] = False
        return replace(self, spans=spans, rows=self.rows[:0])

    def pieces(self) -> Iterator["Change"]:
        """Cut it into changes that each fit a Kafka record. Too many rows of one animal are left to the store."""
        spans, animals = self.spans.copy(), self.spans["animal"]
        spans["carried"] &= np.diff(bounds_of(self.rows, animals)) * self.rows.itemsize <= PIECE_BYTES
        rows = take(self.rows, spread(spans["carried"], animals, self.rows))
        bounds = bounds_of(rows, animals)
        offsets: Column = bounds[:-1] * rows.itemsize + np.arange(len(spans)) * SPAN.itemsize
        starts = [*np.unique(offsets // PIECE_BYTES, return_index=True)[1], len(spans)]
        for start, stop in pairwise(starts):
            yield replace(self, spans=spans[start:stop], rows=rows[bounds[start] : bounds[stop]])


Message: TypeAlias = Delivery | Withdrawal | Review | Recompute | Tick | Change
TAGS: dict[type[Message], str] = {
    Delivery: "Delivery",
    Withdrawal: "Withdrawal",
    Review: "Review",
    Recompute: "Recompute",
    Tick: "Tick",
    Change: "Change",
}
"""What each kind is called in the queue and in Kafka. These and the fields' names are stored, so they never change."""
_BY_TAG = {tag: kind for kind, tag in TAGS.items()}


class Envelope(NamedTuple):
    """An encoded message on its way to one partition of a stage."""

    stage: str
    partition: int
    payload: bytes
    sender: str = ""
    revision: int = 0
    """Rises with each envelope of one sender. What comes from outside has none, and is harmless to repeat.
    Nor has one that is taken in the transaction that sent it."""


def envelope_of(stage: str, partition: int, key: bytes | None, payload: bytes) -> Envelope:
    """The envelope in a Kafka record, whose key names its sender and revision if it has them."""
    sender, _, revision = (key or b" 0").decode().partition(" ")
    return Envelope(stage, partition, payload, sender, int(revision))


def encode(message: Message) -> bytes:
    """The message as bytes: a line of JSON, and then the arrays that it describes."""
    values = {field.name: getattr(message, field.name) for field in fields(message)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    header = {
        "kind": TAGS[type(message)],
        "values": {name: value for name, value in values.items() if name not in arrays},
        "arrays": [(name, describe_layout(rows.dtype), len(rows)) for name, rows in arrays.items()],
    }
    return b"".join([json.dumps(header).encode(), b"\n", *(opaque(rows).tobytes() for rows in arrays.values())])


def decode(payload: bytes) -> Message:
    start = payload.index(b"\n") + 1
    header = json.loads(payload[:start])
    for name, layout, count in header["arrays"]:
        dtype = parse_layout(layout)
        header["values"][name] = np.frombuffer(payload, np.uint8, count * dtype.itemsize, start).copy().view(dtype)
        start += count * dtype.itemsize
    return _BY_TAG[header["kind"]](**header["values"])


def to_intake(message: Withdrawal | Review, partitions: int) -> Envelope:
    """Address a message about one animal to the partition of the intake that stores its records."""
    return Envelope(INTAKE, message.animal % partitions, encode(message))
