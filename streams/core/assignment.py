"""Gives each record to the animal that wore its device at the time."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.records import RecordStream
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, take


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


def check_deployments(deployments: Collection[Deployment]) -> None:
    """Refuse deployments that overlap, or that end before they start."""
    if backward := next((each for each in deployments if each.end <= each.start), None):
        raise ConflictError(f"the deployment of {backward.device} on {backward.animal} ends before it starts")
    if clash := first_overlap(deployments):
        first, second = clash
        raise ConflictError(f"device {first.device} would be on {first.animal} and on {second.animal} at once")


class Assigner:
    """The rules that give records to animals: deployments, fates, deletions and changes of name.

    Whoever wore a collar has a deployment, stated or not. A record goes to the animal of a stated deployment, and else
    to the animal that it names.
    """

    def __init__(
        self,
        deployments: Iterable[tuple[int, int, int, int]] = (),
        fates: Mapping[int, int] = {},
        deletions: Mapping[int, int] = {},
        renames: Mapping[int, int] = {},
        euis: Collection[int] = (),
    ) -> None:
        """Take all names as keys. Deployments are device, start, end and animal; fates and deletions are times."""
        self.worn: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for device, start, end, animal in deployments:
            self.worn[device].append((start, end, animal))
        self.euis = set(euis)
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
        """Give each record its animal. Assigning twice changes nothing."""
        named, times = named_by(records), records["time"]
        animals, undeployed = named.copy(), np.zeros(len(records), bool)
        # The name is tried as a collar's where the device has no deployments, and beside an EUI. The later one counts.
        tried, started = named.copy(), np.full(len(records), EARLIEST - 1)
        for device, rows in _rows_by_key(records["device"], self.worn):
            tried[rows] *= device in self.euis
        for collars in (tried, records["device"]):
            for collar, rows in _rows_by_key(collars, self.worn):
                undeployed[rows] |= ~self._names_another_wearer(collar, named[rows])
                for start, end, animal in self.worn[collar]:
                    worn = rows[(times[rows] >= start) & (times[rows] < end) & (started[rows] <= start)]
                    animals[worn], started[worn] = animal, start
        undeployed &= started < EARLIEST
        claimed = np.where(animals == named, 0, named)
        for former, rows in _rows_by_key(animals, self.renames):
            animals[rows], claimed[rows] = self.renames[former], former
        for animal, rows in _rows_by_key(animals, self.fates):
            undeployed[rows] |= times[rows] > self.fates[animal]

        assigned = records.copy()
        assigned["animal"], assigned["claimed"] = animals, claimed
        if "undeployed" in (stream.dtype.names or ()):
            assigned["undeployed"] = undeployed
        return assigned

    def _names_another_wearer(self, collar: int, named: Column) -> Column:
        """Whether each record names an animal, and one that has no stated deployment of this collar."""
        wearers = {animal for _, _, animal in self.worn[collar]}
        # A LoRaWAN network sends the collar's name beside its EUI. It is an animal's once somebody has changed it.
        is_collar = {collar} if collar not in self.euis else set(named.tolist())
        others = [
            name
            for name in set(named.tolist())
            if (name in self.renames or name not in is_collar) and self.renames.get(name, name) not in wearers
        ]
        return np.isin(named, others)


def named_by(records: Rows) -> Column:
    """The key of the name that each record came with."""
    return np.where(records["claimed"] != 0, records["claimed"], records["animal"])


def is_eui(device: str) -> bool:
    return re.fullmatch(r"[0-9a-fA-F]{16}", device) is not None


def _rows_by_key(keys: Column, wanted: Mapping[int, object]) -> Iterable[tuple[int, Column]]:
    if wanted:
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, (start, stop) in zip(distinct.tolist(), pairwise([*starts.tolist(), len(keys)]), strict=True):
            if key in wanted:
                yield key, order[start:stop]
