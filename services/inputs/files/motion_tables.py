"""Decides, by its first rows, whether a table holds a motion sensor's samples or counts, alone or beside fixes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from ethostream.models.behaviour.windows import LONGEST_PAUSE, LONGEST_PERIOD
from ethostream.models.parameters import MINUTE, SECOND
from ethostream.services.inputs.files.column_choice import settled
from ethostream.services.inputs.files.conversion import RowChecker
from ethostream.services.inputs.files.headers import chosen_columns
from ethostream.services.inputs.files.layouts import Layout
from ethostream.services.inputs.files.motion import MotionReader
from ethostream.services.inputs.files.motion_layouts import BESIDE_FIXES, MOTION_LAYOUTS
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.sheets import UnknownKindError
from ethostream.services.inputs.files.tables import Table
from ethostream.streams.core.records import FIXES, MOTION
from ethostream.streams.core.rows import LATEST

FIRST_ROWS, LEAST_STEPS = 2000, 5
_WHO_AND_WHEN = ("animal", "device", "time", "time_zone")


def with_motion(tables: list[Table], options: ReadOptions) -> list[Table]:
    """Add to a sheet's tables of fixes that of any sensor in further columns; or check a sensor's own table."""
    first, *others = tables
    if first.layout.stream is FIXES:
        found = (each for each in _candidates(first, BESIDE_FIXES, options) if not _misfit(each, options))
        sensor = next(found, None)
        return [replace(first, sensor=sensor.columns), *others, sensor] if sensor else tables
    if first.layout.stream is not MOTION or not (misfit := _misfit(first, options)):
        return tables
    for table in _candidates(first, MOTION_LAYOUTS, options):
        if not _misfit(table, options):
            return [table]
    raise UnknownKindError(f"{first.source} has the columns of {first.layout.name}, but {misfit}")


def _candidates(first: Table, layouts: Sequence[Layout], options: ReadOptions) -> Iterator[Table]:
    chosen, header, beside = chosen_columns(options), set(first.header), first.layout.stream is FIXES
    header -= {name for field in ("lon", "lat") for name in first.columns.get(field, ())}
    shared = {field: first.columns[field] for field in _WHO_AND_WHEN if field in first.columns}
    for layout in layouts:
        lacking = set(layout.missing(header, {} if layout.is_a_makers else chosen))
        if layout.admits(header, chosen) and not lacking.difference(() if layout.is_a_makers else shared):
            columns = layout.find(header, chosen)
            table = Table(first.sheet, first.header_row, first.names, layout, columns, is_beside=beside)
            if layout.is_a_makers:
                yield settled(table, options)
            else:
                own = {field: names for field, names in columns.items() if field not in _WHO_AND_WHEN}
                zoned = replace(layout, always_utc=first.says_utc, date_order=first.layout.date_order)
                yield replace(table, layout=zoned, columns=shared | own, animal=first.animal)


def _misfit(table: Table, options: ReadOptions) -> str | None:
    """Say why a table's first rows are not what its columns promise. A sensor's own table gets the benefit of doubt."""
    if (text := next(table.blocks(bool(options.time_format)), None)) is None:
        return "it has no such row" if table.is_beside else None
    if "burst" in table.columns:
        return None
    rows = next(MotionReader(RowChecker(table, LATEST // 2, options)).checked([text.head(FIRST_ROWS)]))
    good = rows.filter(pl.col("_problem").is_null())
    if not len(good) and (table.is_beside or rows["_time"].count()) and rows["_excluded"].has_nulls():
        return "line {}: {}".format(*rows.filter(pl.col("_excluded").is_null()).select("_line", "_problem").row(0))
    steps = good.select(pl.col("_time").unique().sort().diff().over("animal", mapping_strategy="explode")).to_series()
    if steps.count() < LEAST_STEPS:
        return "it has too few rows to tell" if table.is_beside else None
    step = float(steps.quantile(0.25) or 0)
    # The first rows of a shuffled table lie further apart than its readings.
    is_telling = (
        table.is_beside or not 0.1 < good.select((pl.col("_time").diff().over("animal") >= 0).mean()).item() < 0.9
    )
    if "x_g" in table.columns:
        is_sparse = step > LONGEST_PAUSE and is_telling
        return f"its samples are {step / SECOND:,.0f} s apart, and show no movement beyond 1 s" if is_sparse else None
    if "_period_s" not in good.columns and step > LONGEST_PERIOD and is_telling:
        return f"its counts are {step / MINUTE:,.0f} minutes apart; beyond an hour they need a column period_s"
    if any("acceleration" in name for name in table.columns.get("activity_count", ())):
        counts = good["_activity_count"]
        if len(good) < 0.75 * len(rows) or 4 * (counts.quantile(0.05) or 0) > (counts.quantile(0.95) or 0):
            return "they are single samples, and no counts"
    return None
