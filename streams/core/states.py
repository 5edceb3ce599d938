"""Many animals' states as arrays, as bytes for checkpoints, and in the cache that holds them between batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ethostream.streams.core.rows import EARLIEST, Column, Rows
from ethostream.streams.core.table import AnimalTable

MARKS = np.dtype(
    [
        ("cursor", "i8"),  # the time of the last row taken in
        ("released", "i8"),  # the time of the last final row given out
        ("consumed", "i8"),  # rows taken in since a checkpoint last fell due
        ("checkpoints", "i8"),
    ]
)
FRESH_MARKS = np.array([(EARLIEST, EARLIEST, 0, 0)], MARKS).tobytes()
SLOT = np.dtype([("animal", "i8"), ("slot", "i8")])

Layout = Sequence[np.dtype[Any]]


@dataclass(frozen=True)
class States:
    """The state of one stage for some animals, with marks of how far each has come."""

    animals: Column
    layout: Layout
    blocks: list[Column]
    """The marks and each part of the layout, as one opaque element an animal, which numpy copies fastest."""

    @classmethod
    def unpack(cls, layout: Layout, animals: Column, packed: Sequence[bytes | None]) -> Self:
        """Read states from bytes. None stands for an animal that has had no row.

        A state that was saved before a part was added to the end of the layout gets zeros for that part.
        """
        whole = np.dtype([("", f"V{part.itemsize}") for part in (MARKS, *layout)])
        joined = np.frombuffer(b"".join((state or FRESH_MARKS).ljust(whole.itemsize, b"\0") for state in packed), whole)
        return cls(animals, layout, [joined[name].copy() for name in whole.names or ()])

    @property
    def marks(self) -> Rows:
        return self.blocks[0].view(MARKS)

    @property
    def parts(self) -> list[Rows]:
        """The stage's own state."""
        typed = zip(self.blocks[1:], self.layout, strict=True)
        return [block.view(part.base).reshape(len(block), *part.shape) for block, part in typed]

    def pack(self) -> list[bytes]:
        return [b"".join(parts) for parts in zip(*(block.tolist() for block in self.blocks), strict=True)]

    def copy_of(self, which: Column) -> "States":
        return States(self.animals[which], self.layout, [block[which] for block in self.blocks])


class StateCache:
    """The states that a lane keeps in memory between batches."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        # Slot 0 holds the state of any animal that has none here.
        self.blocks = States.unpack(layout, np.zeros(1), [None]).blocks
        self.slots = AnimalTable(np.zeros(1, SLOT))
        self.free: list[int] = []

    def cursors(self, animals: Column) -> Column:
        return self.blocks[0].view(MARKS)["cursor"][self._slots_of(animals)]

    def get(self, animals: Column) -> States:
        """Copy these animals' states out of the cache."""
        slots = self._slots_of(animals)
        return States(animals, self.layout, [block.take(slots) for block in self.blocks])

    def put(self, states: States) -> None:
        places = self.slots.load(states.animals)
        if len(new := np.flatnonzero(places["slot"] == 0)):
            self._make_room(len(new))
            places["slot"][new] = [self.free.pop() for _ in new]
            self.slots.keep(places[new])
        for block, values in zip(self.blocks, states.blocks, strict=True):
            block.put(places["slot"], values)

    def drop(self, animals: Column) -> None:
        self.free += self._slots_of(animals).tolist()
        self.slots.drop(animals)

    def _slots_of(self, animals: Column) -> Column:
        return self.slots.load(animals)["slot"]

    def _make_room(self, wanted: int) -> None:
        if (lacking := wanted - len(self.free)) > 0:
            size = len(self.blocks[0])
            larger = size + max(lacking, size // 64)
            for block in self.blocks:
                # In place, since a copy would for a moment need twice the memory. No view of a block is given out.
                block.resize(larger, refcheck=False)
            self.free += range(size, larger)
