"""The tables that the stages declare: positions, behaviour, states and stays."""

from collections.abc import Mapping

import polars as pl

from ethostream.services.base.columns import Cells
from ethostream.services.base.tables import frame_of
from ethostream.services.pipeline.declaration import ResultTable
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.topology import RESULT_TABLES
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.profiles import Profile
from ethostream.services.results.gatherers import LongTables
from ethostream.services.results.source import Part, StoredResults
from ethostream.services.results.step_measures import step_measures
from ethostream.streams.core.rows import Rows

FILES = tuple(f"{name}.csv" for name in RESULT_TABLES)


def gatherer(source: StoredResults) -> LongTables:
    return LongTables(_tables)


def _tables(part: Part) -> dict[str, pl.DataFrame]:
    tables = {}
    for table in part.tables:
        rows = part.rows(table.stream)
        measures = step_measures(rows, part.rows(POSITIONS)) if table.stream is STATES else {}
        tables[f"{table.stream.name}.csv"] = stage_frame(table, rows, part.names, part.profile, **measures)
    return tables


def stage_frame(
    table: ResultTable, rows: Rows, names: Mapping[int, str], profile: Profile, **more: Cells
) -> pl.DataFrame:
    """A stage's rows as users get them."""
    shown = table.shown(rows)
    return frame_of(shown, names, **table.columns(shown, profile), **more)
