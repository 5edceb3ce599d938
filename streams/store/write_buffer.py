"""Rows that are stored a batch at a time, until they are worth writing under their animals' keys.

A keyed row costs a page of the database, and one blob costs little more for a thousand rows. So rows first go into a
buffer tree (Arge 2003). Each node holds blobs for a range of animals' keys. A full node is flushed: it gives its rows
back to be stored by key, or, if they are too thinly spread over too many animals for that, hands them down to its
children from then on. An animal's rows are thus the older, the deeper they lie.

Each partition has a tree of its own, so that lanes write at the same time.
"""

import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal

import numpy as np
from lz4.block import compress, decompress
from sqlalchemy import Connection, Executable, Row, bindparam, delete, func, insert, select, update

from ethostream.streams.core.rows import Column, Rows, Stream, among_sorted, by_animal, join, last_of_each, take
from ethostream.streams.store import layouts
from ethostream.streams.store.counters import Counters
from ethostream.streams.store.schema.rows import buffered

KEY_BITS, BITS_A_LEVEL, DEEPEST = 63, 5, 12
ROOT = 1 << (KEY_BITS - 1)
"""A node's number is the middle of its range."""
FULL_BLOBS, FULL_BYTES, FULL_ROWS_AN_ANIMAL = 96, 600_000, 16
"""Any one of these fills a node, on average."""
FEW_ANIMALS, ENOUGH_ROWS_AN_ANIMAL = 1024, 3
NODES_A_QUERY = 64

Kind = Literal["rows", "progress", "latest"]
Entry = Row[*tuple[Any, ...]]
"""A blob; or a marker, which has no layout, and says what became of the rows that its node has flushed."""

_OWN = [buffered.c[name] == bindparam(f"own_{name}") for name in ("population", "kind", "name")]
_IN_NODES = [
    *_OWN,
    *(buffered.c[name].in_(bindparam(f"{name}s", expanding=True)) for name in ("node", "partition")),
]
_CONTENT = [buffered.c[name] for name in ("id", "node", "stamp", "is_split", "layout", "data")]
_FULLNESS = select(buffered.c.node, func.sum(buffered.c.fullness)).where(*_IN_NODES).group_by(buffered.c.node)
_READ, _FLUSH = select(*_CONTENT).where(*_IN_NODES), delete(buffered).where(*_IN_NODES).returning(*_CONTENT)
_NEWER = (*_OWN, buffered.c.stamp > bindparam("after"))
_NEWER_BLOBS = select(*_CONTENT).where(*_NEWER, buffered.c.layout.is_not(None))
_NEWER_MARKERS = select(buffered.c.node).where(*_NEWER, buffered.c.layout.is_(None))
_SPLIT_ROOTS = select(func.count()).where(*_OWN, buffered.c.node == ROOT, buffered.c.is_split)
_ADD, _REWRITE = insert(buffered), update(buffered).where(buffered.c.id == bindparam("own_id"))


class WriteBuffer:
    """The newest rows of one kind and name, for one population. It gives rows by animal, and then oldest first."""

    def __init__(self, db: Connection, population: int, kind: Kind, stream: Stream) -> None:
        """Rows that have a `sequence` can also be found by it."""
        self.db, self.stream = db, stream
        self.key = {"population": population, "kind": kind, "name": stream.name}
        self.own = {f"own_{name}": value for name, value in self.key.items()}

    def put(self, rows: Rows) -> Rows:
        """Add rows that are in the order of their animals, and give back those that the caller must store by key."""
        partitions = rows["animal"] % self._partitions()
        flushed = [self._put(take(rows, partitions == each), each) for each in np.unique(partitions).tolist()]
        return flushed[0] if len(flushed) == 1 else self._ordered(flushed)

    def rows(self, animals: Column | None = None) -> Rows:
        """All rows of these sorted animals, or of all."""
        return self._ordered([self._decode(entries, animals) for entries in self._descend(animals)][::-1])

    def newest(self, animals: Column | None = None) -> Rows:
        """The newest row of each of these sorted animals that has one, or of all."""
        found, wanted = list[Rows](), None if animals is None else np.ones(len(animals), bool)
        for entries in self._descend(animals, wanted):
            found.append(last_of_each(by_animal(self._decode(entries, animals))))
            if animals is not None and wanted is not None:
                wanted[np.searchsorted(animals, found[-1]["animal"])] = False
        return last_of_each(self._ordered(found[::-1]))

    def pieces(self) -> Iterator[Rows]:
        """All rows, some at a time and in no order."""
        return (self._decode(entries) for entries in self._descend(None))

    def after(self, sequence: int) -> Rows:
        """Each animal's newest row, if it has a higher sequence number."""
        blobs = self.db.execute(_NEWER_BLOBS, self.own | {"after": sequence}).all()
        rows = self._decode(sorted(blobs, key=lambda each: (_half_width(each.node), each.id)))
        return last_of_each(by_animal(take(rows, rows["sequence"] > sequence)))

    def flushed_after(self, sequence: int) -> tuple[int, int] | None:
        """The least and the greatest key under which rows with a higher sequence number may have been stored."""
        nodes = [ROOT]
        # A small tree may have no marker yet, and its table is quickly searched.
        if sequence > 0 and self.db.scalar(_SPLIT_ROOTS, self.own) == self._partitions():
            nodes = list(self.db.scalars(_NEWER_MARKERS, self.own | {"after": sequence}))
        ends = [end for node in nodes for end in (node - _half_width(node), node + _half_width(node) - 1)]
        return (min(ends), max(ends)) if ends else None

    def take_out(self, animals: Column | None = None) -> Rows:
        """Remove and give all rows of these sorted animals, or of all."""
        taken = []
        for entries in self._descend(animals):
            taken.append(self._decode(entries, animals))
            rewritten = []
            for blob in entries if len(taken[-1]) else ():
                if blob.layout is not None:
                    rows = np.frombuffer(decompress(blob.data), layouts.dtype_of(self.db, self.stream, blob.layout))
                    going = np.ones(len(rows), bool) if animals is None else among_sorted(rows["animal"], animals)
                    if going.any():
                        rewritten.append({"own_id": blob.id, "data": _packed(take(rows, ~going))})
            if rewritten:
                self.db.execute(_REWRITE, rewritten)
        return self._ordered(taken[::-1])

    def _put(self, rows: Rows, partition: int) -> Rows:
        flushed = []
        for depth in range(DEEPEST + 1):
            nodes, bounds, animals = _by_node(rows, depth)
            counts = np.diff(bounds)
            by_size = np.maximum(counts * rows.itemsize / FULL_BYTES, counts / animals / FULL_ROWS_AN_ANIMAL)
            fullness = np.maximum(by_size, 1 / FULL_BLOBS)
            stored = dict(row for some in self._in_nodes(_FULLNESS, nodes, [partition]) for row in map(tuple, some))
            full = fullness + [stored.get(node, 0) for node in nodes.tolist()] >= self._capacities(nodes)
            blobs = [
                {"node": int(nodes[at]), "fullness": float(fullness[at]), "stamp": _stamp(own), "data": _packed(own)}
                for at in np.flatnonzero(~full).tolist()
                for own in [rows[bounds[at] : bounds[at + 1]]]
            ]
            if blobs:
                self._add(blobs, partition=partition, is_split=False, layout=layouts.register(self.db, self.stream))
            if not full.any():
                break
            leaving, rows = self._flush(nodes[full], depth, partition, take(rows, np.repeat(full, counts)))
            flushed.append(leaving)
            if not len(rows):
                break
        return flushed[0] if len(flushed) == 1 else self._ordered(flushed)

    def _flush(self, nodes: Column, depth: int, partition: int, arriving: Rows) -> tuple[Rows, Rows]:
        """Empty nodes. Gives their rows, with those arriving, that leave the tree, and those that go down."""
        entries = sorted((each for some in self._in_nodes(_FLUSH, nodes, [partition]) for each in some), key=_AGE)
        older = self._decode(entries)
        rows = self._ordered([older, arriving]) if len(older) else arriving
        _, bounds, animals = _by_node(rows, depth)
        counts, former = np.diff(bounds), {each.node: each for each in entries if each.layout is None}
        was_split = np.array([node in former and former[node].is_split for node in nodes.tolist()])
        too_thin = (animals > FEW_ANIMALS) & (counts < ENOUGH_ROWS_AN_ANIMAL * animals) & (depth < DEEPEST)
        splits, markers = was_split | too_thin, []
        for at, node in enumerate(nodes.tolist()):
            # Once a node is split, its children's markers answer for what is stored by key.
            leaving = 0 if was_split[at] else _stamp(rows[bounds[at] : bounds[at + 1]])
            stamp = max(former[node].stamp if node in former else 0, leaving)
            markers.append({"node": node, "is_split": bool(splits[at]), "stamp": stamp})
        self._add(markers, partition=partition, fullness=0.0, layout=None, data=b"")
        if splits.all() or not splits.any():
            return (rows[:0], rows) if splits.all() else (rows, rows[:0])
        going_down = np.repeat(splits, counts)
        return take(rows, ~going_down), take(rows, going_down)

    def _capacities(self, nodes: Column) -> Column:
        """Nodes differ, or all would be full at once."""
        seed = zlib.crc32(f"{self.key['kind']} {self.stream.name}".encode())
        mixed = (nodes.view(np.uint64) % np.uint64(2**31 - 1) + np.uint64(seed)) * np.uint64(0x9E3779B97F4A7C15)
        capacities: Column = 0.6 + 0.8 * ((mixed ^ mixed >> np.uint64(29)) % np.uint64(1009)) / 1009
        return capacities

    def _descend(self, animals: Column | None, wanted: Column | None = None) -> Iterator[list[Entry]]:
        """The entries of the nodes that may have these animals, from the root down, and each node's oldest first.

        The caller may strike animals from the mask `wanted` on the way.
        """
        count = self._partitions()
        partitions = list(range(count)) if animals is None else np.unique(animals % count).tolist()
        nodes, depth = np.array([ROOT] if partitions else [], np.int64), 0
        while len(nodes):
            split = set[int]()
            for entries in self._in_nodes(_READ, nodes, partitions):
                split.update(each.node for each in entries if each.is_split)
                yield sorted(entries, key=_AGE)
            if not split:
                return
            depth, half = depth + 1, ROOT >> BITS_A_LEVEL * (depth + 1)
            offsets = half * np.arange(1 - 2**BITS_A_LEVEL, 2**BITS_A_LEVEL, 2)
            nodes = np.add.outer(sorted(split), offsets).ravel()
            if animals is not None:
                nodes = np.intersect1d(nodes, _nodes_of(animals if wanted is None else animals[wanted], depth))

    def _in_nodes(self, statement: Executable, nodes: Column, partitions: list[int]) -> Iterator[Sequence[Entry]]:
        for start in range(0, len(nodes), NODES_A_QUERY):
            some = nodes[start : start + NODES_A_QUERY].tolist()
            yield self.db.execute(statement, self.own | {"nodes": some, "partitions": partitions}).all()

    def _add(self, entries: Sequence[dict[str, object]], **shared: object) -> None:
        self.db.execute(_ADD, [self.key | shared | each for each in entries])

    def _decode(self, entries: Sequence[Entry], animals: Column | None = None) -> Rows:
        parts = [
            layouts.to_rows(self.db, self.stream, layout, b"".join(decompress(each.data) for each in run))
            for layout, run in groupby((each for each in entries if each.data), attrgetter("layout"))
        ]
        rows = parts[0] if len(parts) == 1 else join([self.stream.blank(), *parts])
        return rows if animals is None else take(rows, among_sorted(rows["animal"], animals))

    def _ordered(self, oldest_first: Sequence[Rows]) -> Rows:
        return by_animal(join(oldest_first)) if oldest_first else self.stream.blank()

    def _partitions(self) -> int:
        return Counters(self.db).partitions()


_AGE = attrgetter("id")


def buffered_streams(db: Connection, population: int) -> list[Stream]:
    """The streams that have rows in a buffer, each in the layout in which it was last written."""
    own = buffered.c.population == population, buffered.c.kind == "rows", buffered.c.layout.is_not(None)
    newest = select(func.max(buffered.c.id)).where(*own).group_by(buffered.c.name)
    found = db.execute(select(buffered.c.name, buffered.c.layout).where(buffered.c.id.in_(newest))).all()
    return [Stream(name, layouts.stored_dtype(db, layout), dense=True) for name, layout in found]


def _packed(rows: Rows) -> bytes:
    """Compressing a byte costs less than writing it to the log and then to the file."""
    packed: bytes = compress(rows.tobytes())
    return packed


def _half_width(node: int) -> int:
    """Half the count of keys in a node's range, which is its number's lowest bit."""
    return node & -node


def _nodes_of(animals: Column, depth: int) -> Column:
    half = ROOT >> BITS_A_LEVEL * depth
    return animals & -2 * half | half


def _by_node(rows: Rows, depth: int) -> tuple[Column, Column, Column]:
    """The nodes of sorted rows at this depth, the bounds of each one's rows, and its count of animals."""
    animals = rows["animal"]
    nodes, new_animal = _nodes_of(animals, depth), np.append(True, animals[1:] != animals[:-1])
    starts = np.flatnonzero(np.append(True, nodes[1:] != nodes[:-1]))
    return nodes[starts], np.append(starts, len(rows)), np.add.reduceat(new_animal, starts, dtype=np.int64)


def _stamp(rows: Rows) -> int:
    return int(rows["sequence"].max()) if "sequence" in (rows.dtype.names or ()) else 0
