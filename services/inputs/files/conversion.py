"""Reads the values in a table's rows and checks them. Every row that is not used gets a reason."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
import polars as pl

from ethostream.models.geodesy import EARTH_RADIUS_M
from ethostream.services.inputs.files.common_columns import DEVIATIONS, YES
from ethostream.services.inputs.files.numbers import SIDES, decimal_mark, is_missing, parse_numbers
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.places import PlaceReader
from ethostream.services.inputs.files.tables import ATTRIBUTE, NAMES, TIMES, Table
from ethostream.services.inputs.files.times import TimeReader
from ethostream.streams.core.records import DAY, FIXES, LONGEST_SPAN, RecordStream, location_key
from ethostream.streams.core.rows import LATEST, Column, Rows, key_of
from ethostream.streams.core.validation import (
    DISPENSABLE,
    HAS_NUL,
    LONGEST_ATTRIBUTE,
    LONGEST_NAME,
    RANGES,
    REQUIRED,
    UNKNOWN_CLASS,
    WORDS,
    checks_of,
    not_one_of,
)

_MAY_HAVE_THOUSANDS = ("accuracy_m", "semi_major_m", "semi_minor_m")
# By the ending of a field's name: the unit that may stand in its cells, and what one of it is worth.
_UNITS = {"m": ("m", 1.0), "deg": ("°", 1.0), "v": ("V", 1.0), "pct": ("%", 1.0), "fraction": ("%", 0.01)}
# Movebank's API gives its sensors as numbers.
GPS_SENSOR, ARGOS_SENSOR = "(?i)gps|gnss|fastloc|^653$", "(?i)argos|^82798$"
_DEAD = "^(dead|deceased|mort)"
# Vectronic's numbers: 1 is normal, 2 to 4 are low activity, and 5 to 7 are mortality.
_DEAD_BY_STATUS = r"^([5-7]([.,]0+)?|true|yes)$"
LEAST_ELLIPSE_M = 1000
"""An ellipse is taken for Argos's, whose errors have a floor. Below this, deviations give only an accuracy."""


class RowChecker:
    """Reads and checks the rows of one table, a block after another."""

    def __init__(self, table: Table, received: int, options: ReadOptions) -> None:
        self.table, self.received, self.options = table, received, options
        zone, makers_order = table.zone(options), table.layout.date_order
        self.times = TimeReader(
            table.source, self._all_times, zone, options.date_order, makers_order, options.time_format
        )
        self.places = PlaceReader(table, options.crs)
        self._notes: dict[str, str] = {}

    @property
    def notes(self) -> list[str]:
        """What has been assumed or left out so far."""
        return [*self.times.notes, *self.places.notes, *self._notes.values()]

    def checked(self, text: pl.DataFrame) -> pl.DataFrame:
        """Add to the text each field's value, under its name with `_` in front, and any `_problem` with the row."""
        is_of_fixes = self.table.layout.stream is FIXES
        if is_of_fixes:
            text = text.with_columns(pl.when("_failed").then(pl.lit("")).otherwise(axis).alias(axis) for axis in SIDES)
            text = text.with_columns(self.places.read(text))
            text = self._with_classes(text) if "argos_class" in text.columns else text
        frame = self._without_odd_values(text.with_columns(self._values(text)))
        frame = _with_deviations(frame) if is_of_fixes else frame
        # Reasons are costly to spell out, so only the rows that need one get one.
        checks = list(self._checks(frame.columns))
        wrong = frame.select(pl.any_horizontal(wrong for wrong, _ in checks).fill_null(False)).to_series()
        problems = frame["_problem"].clone()
        if wrong.any():
            reasons = (pl.when(wrong).then(reason) for wrong, reason in checks)
            problems.scatter(
                wrong.arg_true(), frame.filter(wrong).select(pl.coalesce("_problem", *reasons)).to_series()
            )
        return frame.with_columns(_problem=problems)

    def _all_times(self) -> Iterator[pl.Series]:
        return (text[name] for text in self.table.blocks() for name in TIMES if name in text.columns)

    def _values(self, text: pl.DataFrame) -> Iterator[pl.Series | pl.Expr]:
        table, factors = self.table, self.table.factors
        mark = cache(lambda: decimal_mark(text[field] for field in text.columns if field in RANGES))
        for field in text.columns:
            cells, name = text[field], f"_{field}"
            if field in TIMES:
                found = self.times.read(cells, None if table.says_utc else text.get_column("time_zone", default=None))
                yield from (found[part].alias(f"{name}_{part}") for part in ("named", "unclear"))
                yield found["time"].alias(name)
            elif field == "mortality":
                yield self._deaths(cells).cast(pl.UInt8).alias(name)
            elif field in DEVIATIONS:
                yield parse_numbers(cells, mark() if field.endswith("_m") else None).alias(name)
            elif field in RANGES and field not in SIDES:
                factor = factors.get(field, 1.0)
                large = field in _MAY_HAVE_THOUSANDS or factor < 0.01
                unit, worth = _UNITS.get(field.rpartition("_")[2], ("", factor))
                yield (parse_numbers(cells, mark() if large else None, unit, worth / factor) * factor).alias(name)
            elif field in WORDS:
                words = cells.str.to_lowercase().str.replace(r"[.,]0+$", "")
                yield words.replace_strict(WORDS[field], default=None, return_dtype=pl.String).alias(name)
            elif field in (*NAMES, "location_id"):
                yield cells.alias(name)
        if table.layout.stream is FIXES and "argos_class" not in text.columns:
            yield pl.when(self._by_argos(text)).then(pl.lit(UNKNOWN_CLASS)).otherwise(pl.lit("G")).alias("_argos_class")

    def _by_argos(self, text: pl.DataFrame) -> pl.Expr:
        by_sensor = pl.col("sensor").str.contains(ARGOS_SENSOR) if "sensor" in text.columns else pl.lit(False)
        return by_sensor | self.table.layout.by_argos

    def _deaths(self, cells: pl.Series) -> pl.Series:
        table, column = self.table, self.table.label("mortality")
        is_status = "status" in table.columns["mortality"][0]
        is_vectronics = table.layout.name == "Vectronic"
        by_code = is_status and (is_vectronics or "mortality" not in self.options.columns)
        dead = cells.str.contains(f"(?i){_DEAD}|{_DEAD_BY_STATUS if by_code else YES}")
        if dead.any():
            self._notes["deaths"] = f"{column} in {table.source} says that a tag has signalled its animal's death."
        if by_code and not is_vectronics and (cells == "1").any():
            self._notes["mortality code"] = (
                f"1 in {column} of {table.source} was taken as normal, as Vectronic has it; "
                f"if it means dead, give --column mortality={column}."
            )
        return dead

    def _with_classes(self, text: pl.DataFrame) -> pl.DataFrame:
        """Give the class G to the rows that are no Argos fixes, whatever stands in their column of classes."""
        table, layout, said = self.table, self.table.layout, pl.col("argos_class")
        # Wildlife Computers gives the number of satellites as the quality of a GPS fix.
        by_gps = pl.col("sensor").str.contains(GPS_SENSOR) if "sensor" in text.columns else pl.lit(False)
        if deviations := [field for field in DEVIATIONS if field in text.columns]:
            by_gps |= (said.str.to_lowercase() == "gl") & pl.any_horizontal(
                ~is_missing(pl.col(each)) for each in deviations
            )
        is_of_argos = layout.is_a_makers and "argos_class" in layout.required
        blank = is_missing(said) & ~by_gps & ~self._by_argos(text) & pl.col("_lat").is_not_null()
        if not is_of_argos and len(unclassed := text.filter(blank)):
            by_gps |= blank & ~pl.col("animal").is_in(self._argos_animals.implode())
            start = f"Fixes with no {table.label('argos_class')} in {table.source}"
            for is_argos in unclassed["animal"].is_in(self._argos_animals.implode()).unique():
                self._notes[f"no class {is_argos}"] = (
                    f"{start}, of an animal with Argos fixes, count as class B under a profile for Argos, unless they "
                    "have an error or a count of satellites; write G for a GPS fix."
                    if is_argos
                    else f"{start} count as GPS, as their animal has no Argos fix there; an unknown class is Z."
                )
        stated = pl.when(is_missing(said) & layout.by_argos).then(pl.lit(UNKNOWN_CLASS)).otherwise(said)
        return text.with_columns(argos_class=pl.when(by_gps).then(pl.lit("G")).otherwise(stated))

    @cached_property
    def _argos_animals(self) -> pl.Series:
        """The animals that have an Argos class or ellipse anywhere in the table."""
        is_argos = pl.col("argos_class").str.contains(r"(?i)^([0-3abz]|-[129])([.,]0+)?$")
        if "semi_major_m" in self.table.columns:
            is_argos |= pl.col("semi_major_m").str.contains("^[^-]*[1-9]")
        return pl.concat(text.filter(is_argos)["animal"].unique() for text in self.table.blocks()).unique()

    def _without_odd_values(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Blank the odd values that a record can do without, and note the first of each field."""
        table = self.table
        for field in table.columns:
            text, value = pl.col(field), pl.col(f"_{field}")
            if field in DISPENSABLE:
                out_of_range = (check.fails for check in checks_of({field: value}, {}))
                is_unread = value.is_null() & ~is_missing(text) if frame[f"_{field}"].has_nulls() else False
                is_odd = pl.any_horizontal(is_unread, *out_of_range)
                blank = pl.lit(UNKNOWN_CLASS if field in WORDS else None)
            elif field.startswith(ATTRIBUTE) and table.layout.stream:
                is_odd, value, blank = (
                    pl.any_horizontal(wrong for wrong, _ in self._name_checks(field)),
                    text,
                    pl.lit(""),
                )
            else:
                continue
            if len(odd := frame.filter(is_odd)):
                line, cell = odd.select("_line", text.str.slice(0, 60)).row(0)
                outcome = f"count as class {UNKNOWN_CLASS}" if field in WORDS else "were left out"
                self._notes.setdefault(
                    field,
                    f"Odd values of {table.label(field)} in {table.source} {outcome}, such as {cell!r} on line {line}; "
                    "their rows are kept.",
                )
                frame = frame.with_columns(pl.when(is_odd).then(blank).otherwise(value).alias(value.meta.output_name()))
        return frame

    def _name_checks(self, field: str) -> Iterator[tuple[pl.Expr, pl.Expr]]:
        longest, column = (
            LONGEST_NAME if field in (*NAMES, f"{ATTRIBUTE}group") else LONGEST_ATTRIBUTE,
            self.table.label(field),
        )
        yield pl.col(field).str.len_chars() > longest, pl.lit(f"{column} is longer than {longest:,} characters")
        yield pl.col(field).str.contains("\0", literal=True), pl.lit(f"{column} {HAS_NUL}")

    def _checks(self, fields: list[str]) -> Iterator[tuple[pl.Expr, pl.Expr]]:
        """What can be wrong with a row, and the reason to give. The first that holds is reported."""
        table, is_record = self.table, self.table.layout.stream is not None
        yield pl.col("_excluded").is_not_null(), pl.col("_excluded")
        values = {field: pl.col(f"_{field}") for field in fields if f"_{field}" in fields and field not in DISPENSABLE}
        latest, longest = (dict.fromkeys(TIMES, self.received + DAY), LONGEST_SPAN) if is_record else ({}, LATEST)
        shared = list(checks_of(values, latest, longest, table.factors))
        for field in sorted(values, key=lambda each: each not in ("animal", *TIMES)):
            text, value, column = pl.col(field), values[field], table.label(field)
            said = pl.concat_str(pl.lit(f'{column} "'), text.str.slice(0, 60), pl.lit('" '))
            if field == "animal":
                yield text == "", pl.lit(f"{column} is empty")
                yield text.str.contains(r"^\d[.,]\d+E\+\d\d$"), said + "is a number that a spreadsheet has cut short"
            elif is_record and field in ("time", *REQUIRED):
                yield is_missing(text), pl.lit(f"{column} is empty")
            if field in NAMES:
                yield from self._name_checks(field)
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
                yield (
                    value.is_null() & ~is_missing(text),
                    said + (self.places.fault if field in SIDES else "is not a number"),
                )
            elif field in WORDS:
                yield value.is_null() & ~is_missing(text), said + not_one_of(field)
            yield from ((check.fails, said + check.reason) for check in shared if check.field == field)
        yield from (check for field in fields if field.startswith(ATTRIBUTE) for check in self._name_checks(field))
        yield from ((check.fails, pl.lit(check.reason)) for check in shared if check.field is None)


def _with_deviations(fixes: pl.DataFrame) -> pl.DataFrame:
    """Turn the standard errors east and north into an accuracy and an ellipse, where a fix has neither."""
    if {"_x_sd_m", "_y_sd_m"} <= set(fixes.columns):
        east, north = pl.col("_x_sd_m"), pl.col("_y_sd_m")
    elif {"_lon_sd_deg", "_lat_sd_deg"} <= set(fixes.columns):
        east = pl.col("_lon_sd_deg").radians() * EARTH_RADIUS_M * pl.col("_lat").radians().cos()
        north = pl.col("_lat_sd_deg").radians() * EARTH_RADIUS_M
    else:
        return fixes
    major, minor = pl.max_horizontal(east, north), pl.min_horizontal(east, north)
    is_sound = (east > 0) & (north > 0) & (major < RANGES["accuracy_m"][1] / 2)
    is_ellipse = is_sound & (major >= LEAST_ELLIPSE_M) & (major > minor)
    derived = {
        "_accuracy_m": pl.when(is_sound).then((east**2 + north**2).sqrt()),
        # The variance along an axis is half the square of its semi-axis.
        "_semi_major_m": pl.when(is_ellipse).then(major * 2**0.5),
        "_semi_minor_m": pl.when(is_ellipse).then(minor * 2**0.5),
        "_orientation_deg": pl.when(is_ellipse).then((east > north) * 90.0),
    }
    return fixes.with_columns(
        (pl.col(name).fill_null(value) if name in fixes.columns else value).alias(name)
        for name, value in derived.items()
    )


def keys_of(field: str, cells: pl.Series) -> tuple[Column, dict[int, str]]:
    """Turn a column of names into their keys, and give the name behind each key."""
    absent, key = [] if field == "animal" else ["", "NA"], location_key if field == "location_id" else key_of
    runs = cells.rle().struct.unnest()
    keys = {name: key(name) for name in runs["value"].unique() if name not in absent}
    found = runs["value"].replace_strict(keys, default=0, return_dtype=pl.Int64).to_numpy()
    return np.repeat(found, runs["len"].to_numpy()), {key: name for name, key in keys.items()}


def records_of(stream: RecordStream, frame: pl.DataFrame) -> tuple[Rows, dict[int, str]]:
    """Turn checked rows into records, and give the names behind their keys too."""
    records = stream.blank(len(frame))
    names: dict[int, str] = {}
    for field in stream.dtype.names or ():
        if (column := frame.get_column(f"_{field}", default=None)) is None:
            continue
        if field in ("animal", "device", "location_id"):
            records[field], own = keys_of(field, column)
            names |= {} if field == "location_id" else own
        elif field in WORDS:
            records[field] = column.fill_null("").to_numpy()
        elif np.issubdtype(stream.dtype[field], np.integer):
            records[field] = column.fill_null(0).clip(lower_bound=0).to_numpy()
        else:
            records[field] = column.to_numpy()
    if "_end" not in frame.columns and "end" in (stream.dtype.names or ()):
        records["end"] = records["time"]
    return records, names
