"""`read`: tables as they were understood, before any analysis."""

from dataclasses import dataclass, replace
from typing import Unpack

import polars as pl

from ethostream.services.base import clock
from ethostream.services.base.wording import counted
from ethostream.services.inputs.files.reader import gather
from ethostream.services.public.arguments import Data, Reading, read_options, tables_of
from ethostream.services.results.records import record_frame
from ethostream.services.results.rejected import rejection_frame
from ethostream.streams.core.records import FIXES, RECORD_STREAMS

SERVICE_COLUMNS = ("received", "time_mended")


@dataclass(frozen=True, repr=False)
class Records:
    """Checked records: given to animals by any deployments, in order, and each counted once."""

    tables: dict[str, pl.DataFrame]
    """By kind, such as `fixes`, `haulouts` or `labels`. Each is also an attribute."""
    rejected: pl.DataFrame
    notes: list[str]
    """What was assumed."""

    def __getattr__(self, kind: str) -> pl.DataFrame:
        if kind not in RECORD_STREAMS:
            raise AttributeError(f"there are no {kind}; the kinds of record are {', '.join(RECORD_STREAMS)}")
        return self.tables[kind]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        counts = [f"{kind}: {len(table):,}" for kind, table in self.tables.items() if len(table)]
        return "\n".join([", ".join([*counts, counted(len(self.rejected), "rejected row")]), *self.notes])


def read(data: Data, **reading: Unpack[Reading]) -> Records:
    """Read and check files or frames as `run` would, and analyse nothing.

    >>> frame = pl.DataFrame({"id": "elk", "time": ["2026-05-04 06:00", "soon"], "lon": -96.6, "lat": 49.2})
    >>> read(frame)
    fixes: 1, 1 rejected row
    """
    with tables_of(data) as tables:
        found = gather(tables.blocks(clock.now(), replace(read_options(reading), other_columns=True)))
    frames = {
        kind: record_frame(stream, found.records[kind], found.names).drop(SERVICE_COLUMNS, strict=False)
        for kind, stream in RECORD_STREAMS.items()
    }
    frames[FIXES.name] = found.other_columns.added_to(frames[FIXES.name], found.assigner(), found.names)
    return Records(frames, rejection_frame(found.rejections), found.notes)
