"""Gives each record to the animal that wore its device at the time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ethostream.streams.core.records import FIXES, RecordStream
from ethostream.streams.core.rows import LATEST, Column, Rows, take


class Deployment(NamedTuple):
    """The time for which one animal wears one device."""

    device: str
    animal: str
    start: int
    end: int = LATEST
    """The first time that no longer belongs to it."""


def first_overlap(deployments: Iterable[Deployment]) -> tuple[Deployment, Deployment] | None:
    """Find two deployments that would put a device on two animals at once. An animal may wear two devices."""
    ordered = sorted(set(deployments), key=lambda each: (each.device, each.start))
    return next(((a, b) for a, b in pairwise(ordered) if a.device == b.device and b.start < a.end), None)


class Assigner:
    """The rules that give records to animals: deployments, fates, deletions and changes of name."""

    def __init__(
        self,
        deployments: Iterable[tuple[int, int, int, int]] = (),
        fates: Mapping[int, int] = {},
        deletions: Mapping[int, int] = {},
        renames: Mapping[int, int] = {},
    ) -> None:
        """Take all names as keys. Deployments are device, start, end and animal; fates and deletions are times."""
        self.worn: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for device, start, end, animal in deployments:
            self.worn[device].append((start, end, animal))
        self.fates, self.deletions, self.renames = fates, deletions, renames

    def without_deleted(self, records: Rows) -> Rows:
        """Leave out what had been received of an animal before it was deleted."""
        kept = np.ones(len(records), bool)
        for animal, rows in _rows_by_key(records["animal"], self.deletions):
            kept[rows] = records["received"][rows] > self.deletions[animal]
        return take(records, kept)

    def reassign(self, stream: RecordStream, stored: Rows) -> Rows:
        """Assign stored records afresh. Those that move to a deleted animal's name count as received after it went."""
        assigned = self.assign(stream, stored)
        for animal, rows in _rows_by_key(assigned["animal"], self.deletions):
            moved = rows[stored["animal"][rows] != animal]
            assigned["received"][moved] = np.maximum(assigned["received"][moved], self.deletions[animal] + 1)
        return assigned

    def assign(self, stream: RecordStream, records: Rows) -> Rows:
        """Give each record its animal. Assigning twice changes nothing.

        Where a record's device has no deployments, its animal's name is tried as a device.
        """
        named = np.where(records["claimed"] != 0, records["claimed"], records["animal"])
        devices, times = named.copy(), records["time"]
        for device, rows in _rows_by_key(records["device"], self.worn):
            devices[rows] = device
        animals, undeployed = named.copy(), np.zeros(len(records), bool)
        for device, rows in _rows_by_key(devices, self.worn):
            undeployed[rows] = True
            for start, end, animal in self.worn[device]:
                worn = rows[(times[rows] >= start) & (times[rows] < end)]
                animals[worn], undeployed[worn] = animal, False
        claimed = np.where(animals == named, 0, named)
        for former, rows in _rows_by_key(animals, self.renames):
            animals[rows], claimed[rows] = self.renames[former], former
        for animal, rows in _rows_by_key(animals, self.fates):
            undeployed[rows] |= times[rows] > self.fates[animal]

        assigned = records.copy()
        assigned["animal"], assigned["claimed"] = animals, claimed
        if stream is FIXES:
            assigned["undeployed"] = undeployed
        return assigned


def _rows_by_key(keys: Column, wanted: Mapping[int, object]) -> Iterable[tuple[int, Column]]:
    if wanted:
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, (start, stop) in zip(distinct.tolist(), pairwise([*starts.tolist(), len(keys)]), strict=True):
            if key in wanted:
                yield key, order[start:stop]
