"""Gives a renamed animal the records that come under its former names."""

from collections.abc import Iterable, Mapping

import numpy as np

from ethostream.streams.core.assignment import Assigner
from ethostream.streams.core.records import FIXES, RecordStream
from ethostream.streams.core.rows import LATEST, Rows


class RenamingAssigner(Assigner):
    """A deployment cannot do this: it has dates, it gives way to a record's device, and alerts take it for a collar."""

    def __init__(
        self,
        deployments: Iterable[tuple[int, int, int, int]],
        fates: Mapping[int, int],
        deletions: Mapping[int, int],
        renames: Mapping[int, int],
    ) -> None:
        """`renames` are present names by former ones, as keys."""
        super().__init__(deployments, fates, deletions)
        table = [(former, present, fates.get(present, LATEST)) for former, present in sorted(renames.items())]
        self.former, self.present, self.fate_times = np.array(table, np.int64).reshape(-1, 3).T

    def assign(self, stream: RecordStream, records: Rows) -> Rows:
        assigned = super().assign(stream, records)
        if len(self.former):
            rows = np.flatnonzero(np.isin(assigned["animal"], self.former))
            places = np.searchsorted(self.former, assigned["animal"][rows])
            assigned["claimed"][rows], assigned["animal"][rows] = self.former[places], self.present[places]
            if stream is FIXES:
                assigned["undeployed"][rows] |= assigned["time"][rows] > self.fate_times[places]
        return assigned
