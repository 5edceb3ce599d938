"""Keeps input of any size on disk, and gives it back in the order of animal and time."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.reader import Contents
from ethostream.streams.core.assignment import Assigner
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.records import RECORD_STREAMS, RecordStream
from ethostream.streams.core.rows import Rows, in_order, join

ROWS_IN_MEMORY, BYTES_IN_MEMORY = 250_000, 30_000_000
SAMPLES_A_RUN = 250
_KEY = np.dtype([("animal", "i8"), ("time", "i8")])


class Spool:
    """An external sort of records, in a folder.

    Add blocks, then sort it, and then go through it any number of times.
    """

    def __init__(self, folder: Path) -> None:
        self.contents = Contents()
        self.counts = dict.fromkeys(RECORD_STREAMS, 0)
        """The number of records of each kind, duplicates included."""
        self._folder = folder
        self._cuts: dict[str, list[list[int]]] = {}

    def add(self, block: Block) -> None:
        self.contents.add(block)
        self.counts[block.stream.name] += len(block.records)
        with (self._folder / block.stream.name).open("ab") as file:
            file.write(block.records.tobytes())

    def sort(self, assigner: Assigner) -> None:
        """Assign records to animals, sort each run of them in place, and cut all runs at the same keys."""
        for name, stream in RECORD_STREAMS.items():
            count, most = self.counts[name], min(ROWS_IN_MEMORY, BYTES_IN_MEMORY // stream.dtype.itemsize)
            runs = [(start, min(start + most, count)) for start in range(0, count, most)]
            samples = [np.zeros(0, _KEY)]
            for start, stop in runs:
                rows = in_order(assigner.assign(stream, self._read(stream, start, stop)))
                with (self._folder / name).open("r+b") as file:
                    file.seek(start * rows.itemsize)
                    file.write(rows.tobytes())
                samples.append(_keys(rows[:: max(most // SAMPLES_A_RUN, 1)]))
            step = min(SAMPLES_A_RUN, most)
            borders = np.sort(np.concatenate(samples))[step::step]
            self._cuts[name] = [
                [start, *(start + np.searchsorted(_keys(self._read(stream, start, stop)), borders)).tolist(), stop]
                for start, stop in runs
            ]

    def pieces(self, stream: RecordStream) -> Iterator[Rows]:
        """Yield the records in order, each once, in pieces that fit in memory.

        A long track goes on in the next piece, but records of one time are never parted.
        """
        cuts = self._cuts[stream.name]
        for piece in range(len(cuts[0]) - 1 if cuts else 0):
            rows = join([self._read(stream, run[piece], run[piece + 1]) for run in cuts])
            if len(rows):
                yield deduplicate(stream, rows)

    def _read(self, stream: RecordStream, start: int, stop: int) -> Rows:
        return np.fromfile(self._folder / stream.name, stream.dtype, stop - start, offset=start * stream.dtype.itemsize)


def _keys(rows: Rows) -> Rows:
    return rows[["animal", "time"]].astype(_KEY)


@contextmanager
def temporary_spool() -> Iterator[Spool]:
    with tempfile.TemporaryDirectory(prefix="ethostream-") as folder:
        yield Spool(Path(folder))
