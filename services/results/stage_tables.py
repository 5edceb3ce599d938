"""The tables that the stages declare: positions, behaviour, states and stays."""

from collections.abc import Mapping

import polars as pl

from ethostream.services.base.tables import frame_of
from ethostream.services.pipeline.declaration import ResultTable
from ethostream.services.pipeline.topology import RESULT_TABLES
from ethostream.services.profiles import Profile
from ethostream.services.results.source import Files, StoredResults
from ethostream.streams.core.rows import Rows

FILES = tuple(f"{name}.csv" for name in RESULT_TABLES)


def files(source: StoredResults) -> Files:
    return {
        f"{table.stream.name}.csv": stage_frame(table, source.rows(table.stream), source.names, source.profile)
        for table in source.tables
    }


def stage_frame(table: ResultTable, rows: Rows, names: Mapping[int, str], profile: Profile) -> pl.DataFrame:
    """A stage's rows as users get them."""
    shown = table.shown(rows)
    return frame_of(shown, names, **table.columns(shown, profile))
