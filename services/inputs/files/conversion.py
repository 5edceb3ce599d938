"""Reads the values in a table's rows and checks them. Every row that is not used gets a reason."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ethostream.services.inputs.files.numbers import (
    SIDES,
    decimal_mark,
    is_missing,
    on_side,
    parse_degrees,
    parse_numbers,
)
from ethostream.services.inputs.files.tables import NAMES, Table
from ethostream.services.inputs.files.times import TimeReader
from ethostream.streams.core.records import DAY, FIXES, LONGEST_SPAN, RecordStream, location_key
from ethostream.streams.core.rows import LATEST, Rows, key_of
from ethostream.streams.core.validation import LONGEST_NAME, RANGES, REQUIRED, WORDS, checks_of, not_one_of

TIMES = ("time", "end")
_MAY_HAVE_THOUSANDS = ("accuracy_m", "semi_major_m", "semi_minor_m")
# By the ending of a field's name: the unit that may stand in its cells, and what one of it is worth.
_UNITS = {"m": ("m", 1.0), "deg": ("°", 1.0), "v": ("V", 1.0), "pct": ("%", 1.0), "fraction": ("%", 0.01)}
# Movebank's API gives its sensors as numbers.
GPS_SENSOR, ARGOS_SENSOR = "(?i)gps|gnss|fastloc|^653$", "(?i)argos|^82798$"


def checked(table: Table, text: pl.DataFrame, times: TimeReader, received: int) -> pl.DataFrame:
    """Add to the text each field's value, under its name with `_` in front, and any `_problem` with the row."""
    if "sensor" in text.columns and "argos_class" in text.columns:
        # Wildlife Computers gives the number of satellites as the quality of a GPS fix.
        by_gps = pl.col("sensor").str.contains(GPS_SENSOR)
        text = text.with_columns(argos_class=pl.when(by_gps).then(pl.lit("G")).otherwise("argos_class"))
    if table.layout.stream is FIXES:
        text = text.with_columns(pl.when("_failed").then(pl.lit("")).otherwise(axis).alias(axis) for axis in SIDES)
    frame = text.with_columns(_values(table, text, times))
    # Reasons are costly to spell out, so only the rows that need one get one.
    checks = list(_checks(table, frame.columns, received))
    wrong = frame.select(pl.any_horizontal(wrong for wrong, _ in checks).fill_null(False)).to_series()
    problems = frame["_problem"].clone()
    if wrong.any():
        reasons = (pl.when(wrong).then(reason) for wrong, reason in checks)
        problems.scatter(wrong.arg_true(), frame.filter(wrong).select(pl.coalesce("_problem", *reasons)).to_series())
    return frame.with_columns(_problem=problems)


def _values(table: Table, text: pl.DataFrame, times: TimeReader) -> Iterator[pl.Series | pl.Expr]:
    factors = table.layout.factors
    mark = decimal_mark(text[field] for field in text.columns if field in RANGES)
    for field in text.columns:
        cells, name = text[field], f"_{field}"
        if field in TIMES:
            found = times.read(cells, None if table.says_utc else text.get_column("time_zone", default=None))
            yield from (found[part].alias(f"{name}_{part}") for part in ("named", "unclear"))
            yield found["time"].alias(name)
        elif field in SIDES:
            degrees = parse_degrees(cells, field)
            if f"{field}_side" in text.columns:
                sided = on_side(degrees, cells, text[f"{field}_side"], field)
                yield (sided.is_null() & (degrees != 0)).alias(f"{name}_unclear")
                degrees = sided.fill_null(degrees)
            yield degrees.alias(name)
        elif field in RANGES:
            factor = factors.get(field, 1.0)
            large = field in _MAY_HAVE_THOUSANDS or factor < 0.01
            unit, worth = _UNITS.get(field.rpartition("_")[2], ("", factor))
            yield (parse_numbers(cells, mark if large else None, unit, worth / factor) * factor).alias(name)
        elif field in WORDS:
            words = cells.str.to_lowercase().str.replace(r"[.,]0+$", "")
            yield words.replace_strict(WORDS[field], default=None, return_dtype=pl.String).alias(name)
        elif field in (*NAMES, "location_id"):
            yield cells.alias(name)
    if table.layout.stream is FIXES and "argos_class" not in text.columns:
        by_argos = pl.col("sensor").str.contains(ARGOS_SENSOR) if "sensor" in text.columns else pl.lit(False)
        yield pl.when(by_argos).then(pl.lit("Z")).otherwise(pl.lit("G")).alias("_argos_class")


def _checks(table: Table, fields: list[str], received: int) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    """What can be wrong with a row, and the reason to give. The first that holds is reported."""
    is_record = table.layout.stream is not None
    yield pl.col("_excluded").is_not_null(), pl.col("_excluded")
    values = {field: pl.col(f"_{field}") for field in fields if f"_{field}" in fields}
    latest, longest = (dict.fromkeys(TIMES, received + DAY), LONGEST_SPAN) if is_record else ({}, LATEST)
    shared = list(checks_of(values, latest, longest, table.layout.factors))
    for field in sorted(values, key=lambda each: each not in ("animal", *TIMES)):
        text, value, column = pl.col(field), values[field], table.label(field)
        said = pl.concat_str(pl.lit(f'{column} "'), text.str.slice(0, 60), pl.lit('" '))
        if field == "animal":
            yield text == "", pl.lit(f"{column} is empty")
            yield text.str.contains(r"^\d[.,]\d+E\+\d\d$"), said + "is a number that a spreadsheet has cut short"
        elif is_record and field in ("time", *REQUIRED):
            yield is_missing(text), pl.lit(f"{column} is empty")
        if field in NAMES:
            yield text.str.len_chars() > LONGEST_NAME, pl.lit(f"{column} is longer than {LONGEST_NAME} characters")
        elif field in TIMES:
            yield pl.col(f"_{field}_unclear"), said + "comes twice or never on the day that the clocks change"
            yield value.is_null() & ~is_missing(text), said + "is not a time such as 2026-05-04T06:30:00Z"
        elif field in RANGES:
            if f"{field}_side" in fields:
                side = pl.lit(f'does not go with {table.label(f"{field}_side")} "') + pl.col(f"{field}_side")
                sides = " nor ".join(list(SIDES[field])[:2])
                is_known = pl.col(f"{field}_side").str.to_lowercase().is_in(list(SIDES[field]))
                cause = pl.when(is_known).then(pl.lit('"')).otherwise(pl.lit(f'", which is neither {sides}'))
                yield pl.col(f"_{field}_unclear"), said + side.str.slice(0, 120) + cause
            yield value.is_null() & ~is_missing(text), said + "is not a number"
        elif field in WORDS:
            yield value.is_null() & ~is_missing(text), said + not_one_of(field)
        yield from ((check.fails, said + check.reason) for check in shared if check.field == field)
    yield from ((check.fails, pl.lit(check.reason)) for check in shared if check.field is None)


def records_of(stream: RecordStream, frame: pl.DataFrame) -> tuple[Rows, dict[int, str]]:
    """Turn checked rows into records, and give the names behind their keys too."""
    records = stream.blank(len(frame))
    names: dict[int, str] = {}
    for field in stream.dtype.names or ():
        if (column := frame.get_column(f"_{field}", default=None)) is None:
            continue
        if field in ("animal", "device", "location_id"):
            absent = [] if field == "animal" else ["", "NA"]
            keys = {
                name: (location_key if field == "location_id" else key_of)(name)
                for name in column.unique()
                if name not in absent
            }
            records[field] = column.replace_strict(keys, default=0, return_dtype=pl.Int64).to_numpy()
            if field != "location_id":
                names |= {key: name for name, key in keys.items()}
        elif field in WORDS:
            records[field] = column.fill_null("").to_numpy()
        elif np.issubdtype(stream.dtype[field], np.integer):
            records[field] = column.fill_null(0).clip(lower_bound=0).to_numpy()
        else:
            records[field] = column.to_numpy()
    if "_end" not in frame.columns and "end" in (stream.dtype.names or ()):
        records["end"] = records["time"]
    return records, names
