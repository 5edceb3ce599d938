"""Reads the rows of a motion sensor's table: settles their units, dates each sample, and packs them into records."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ethostream.models.parameters import MINUTE, SECOND
from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.conversion import RowChecker, keys_of, records_of
from ethostream.services.inputs.files.numbers import MISSING, decimal_mark, parse_numbers
from ethostream.streams.core.records import MOTION
from ethostream.streams.core.rows import Column, Rows
from ethostream.streams.core.samples import AXES, FASTEST_HZ, LARGEST_G, pack
from ethostream.streams.core.validation import RANGES

NAMED_UNITS = {1.0: "g", 9.80665: "m/s²", 1000.0: "mg"}
STEPS_IN_A_G = np.array([*NAMED_UNITS, 64, 128, 256, 512, 2048, 4096, 8192, 16384])
EOBS_ZERO = 2048
_VALUES = [f"_{axis}" for axis in AXES]


class Units(NamedTuple):
    """What a table's numbers mean. It need only be roughly right, as each window is measured against gravity."""

    zero: float = 0.0
    in_a_g: float = 1.0


def units_of(values: Column, zero: float | None) -> Units:
    """Tell the units of samples from gravity, which makes up most of nearly every one."""
    values = values[~np.isnan(values).any(axis=1)]
    if not len(values):
        return Units(zero or 0.0)
    if zero is None:
        gravity = float(np.median(np.linalg.norm(values, axis=1)))
        # A converter's raw steps have no sign, and their zero lies in the middle of its range.
        unsigned = (values > 0).all() and gravity > 100 and abs(gravity / 1000 - 1) > 0.1
        zero = float(2 ** np.round(np.log2(np.median(values)))) if unsigned else 0.0
    gravity = max(float(np.median(np.linalg.norm(values - zero, axis=1))), 1.0)
    return Units(zero, float(STEPS_IN_A_G[np.abs(np.log(STEPS_IN_A_G / gravity)).argmin()]))


class MotionReader:
    """Checks the rows of one table, a block after another. The first settles what the table leaves open."""

    def __init__(self, checker: RowChecker) -> None:
        self.checker, self.table, self.notes = checker, checker.table, list[str]()
        self.units: Units | None = None
        self.a_second: int | None = None
        """How many samples share each time, where times are whole seconds."""
        self.last_second = 0

    def checked(self, texts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield each block with its values and `_problem`, as `RowChecker` does."""
        if "x_g" in self.table.columns:
            return (self._dated(self._samples(self.checker.checked(text))) for text in _in_whole_seconds(texts))
        return map(self._bursts if "burst" in self.table.columns else self._counts, texts)

    def _samples(self, rows: pl.DataFrame) -> pl.DataFrame:
        mark = decimal_mark(rows[axis].head(1000) for axis in AXES)
        numbers = pl.DataFrame(parse_numbers(rows[axis], mark, "g").alias(f"_{axis}") for axis in AXES)
        rows = rows.with_columns(self._in_g(numbers))
        for axis in AXES:
            rows = _rejecting(rows, pl.col(f"_{axis}").is_null(), self._said(axis) + "is not a number")
        for axis in AXES:
            rows = _rejecting(rows, pl.col(f"_{axis}").abs() > LARGEST_G, self._said(axis) + f"is beyond {LARGEST_G} g")
        return rows

    def _said(self, field: str) -> pl.Expr:
        return pl.concat_str(pl.lit(f'{self.table.label(field)} "'), pl.col(field).str.slice(0, 60), pl.lit('" '))

    def _in_g(self, numbers: pl.DataFrame) -> pl.DataFrame:
        if not self.units and len(numbers.drop_nulls()):
            column = self.table.label("burst" if "burst" in self.table.columns else "x_g")
            self.units = units_of(numbers.to_numpy(), EOBS_ZERO if column.lower().startswith("eobs") else None)
            if self.units != Units():
                unit = NAMED_UNITS.get(self.units.in_a_g, f"raw steps, about {self.units.in_a_g:.0f} to a g")
                zero = f", from {self.units.zero:.0f}" if self.units.zero else ""
                self.notes.append(f"By the size of gravity in it, {column} in {self.table.source} is in {unit}{zero}.")
        units = self.units or Units()
        return numbers.select((pl.all() - units.zero) / units.in_a_g)

    def _dated(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add any milliseconds to whole seconds. Without, spread the samples of each second over it."""
        time = pl.col("_time")
        if "milliseconds" in rows.columns:
            finer = pl.lit(parse_numbers(rows["milliseconds"])).fill_null(0).clip(0, 999).cast(pl.Int64) * 1000
            rows = rows.with_columns(_time=time + finer * (time % SECOND == 0))
        if self.a_second is None:
            self.a_second = self._samples_a_second(rows.filter(pl.col("_problem").is_null()))
        if self.a_second == 1:
            return rows
        rows = rows.sort("animal", maintain_order=True).with_columns(_run=pl.struct("animal", "_time").rle_id())
        rank, count = pl.int_range(pl.len()).over("_run"), pl.len().over("_run").cast(pl.Int64)
        places = pl.max_horizontal(count, self.a_second)
        # A burst that starts within a second fills its end.
        opens = (time - time.shift(fill_value=self.last_second) != SECOND).first().over("_run")
        self.last_second = rows["_time"][-1] or 0
        return rows.with_columns(_time=time + SECOND * (rank + opens * (places - count)) // places).sort("_line")

    def _samples_a_second(self, rows: pl.DataFrame) -> int:
        if not len(rows) or (rows["_time"] % SECOND != 0).any():
            return 1
        seconds = rows.group_by("animal", "_time").agg(pl.len(), distinct=pl.struct(_VALUES).n_unique())
        if seconds["distinct"].sum() < 1.2 * len(seconds):
            return 1
        if (rows["_time"] % MINUTE == 0).all() and seconds.select(pl.col("len").median()).item() > 100:
            raise InputError(
                f"{self.table.source} has many samples for each minute, but {self.table.label('time')} has no "
                "seconds; a spreadsheet may have cut them off, so use the file as the device gave it"
            )
        runs = rows.sort("animal", maintain_order=True).select(pl.struct("animal", "_time").rle().struct["len"])
        rate = int(runs.select(pl.all().quantile(0.75, "higher")).item())
        self.notes.append(
            f"The times in {self.table.source} are whole seconds, so the samples of each were taken to follow "
            f"one another in the order of their rows, at {rate} Hz."
        )
        return rate

    def _bursts(self, text: pl.DataFrame) -> pl.DataFrame:
        """Read rows that each hold the samples of a burst, one after another, with an axis after another."""
        rows = self.checker.checked(text)
        cells = rows["burst"].str.extract_all(r"\S+")
        lengths = cells.list.len().to_numpy().astype(np.int64)
        whole = (lengths > 0) & (lengths % 3 == 0)
        numbers = parse_numbers(cells.filter(whole).explode()).to_numpy() if whole.any() else np.zeros(0)
        values = self._in_g(pl.DataFrame(numbers.reshape(-1, 3), _VALUES, orient="row").fill_nan(None)).to_numpy()
        counts = lengths // 3 * whole
        owners = np.repeat(np.arange(len(rows)), counts)
        sound = whole & (np.bincount(owners, ~(np.abs(values) <= LARGEST_G).all(axis=1), len(rows)) == 0)
        bursts = pl.DataFrame(values, _VALUES, orient="row").group_by(pl.Series("_row", owners)).agg(pl.all())
        rows = rows.with_columns(_rate_hz=parse_numbers(rows["rate_hz"]), _row=np.arange(len(rows)), _sound=sound)
        rows = rows.join(bursts, "_row", "left", maintain_order="left")
        if "axes" in rows.columns:
            two = self._said("axes") + "is not three axes"
            rows = _rejecting(rows, pl.col("axes").str.len_chars().is_in([1, 2]), two)
        rate = self._said("rate_hz") + f"is not between 1 and {FASTEST_HZ}"
        rows = _rejecting(rows, ~pl.col("_rate_hz").is_between(1, FASTEST_HZ).fill_null(False), rate)
        unsound = f"{self.table.label('burst')} is not numbers for three axes, within {LARGEST_G} g"
        return _rejecting(rows, ~pl.col("_sound"), pl.lit(unsound))

    def _counts(self, text: pl.DataFrame) -> pl.DataFrame:
        if len(self.table.columns.get("activity_count", ())) > 1:
            text = text.with_columns(activity_count=_sums(text["activity_count"]))
        rows = self.checker.checked(text)
        if "_end" not in rows.columns:
            return rows
        shortest, longest = RANGES["period_s"]
        rows = rows.with_columns(_time="_end", _period_s=(pl.col("_end") - pl.col("_time")) / SECOND)
        lasts = f"it does not last from a second to {longest / 3600:.0f} hours"
        return _rejecting(rows, ~pl.col("_period_s").is_between(shortest, longest).fill_null(False), pl.lit(lasts))


def _sums(cells: pl.Series) -> pl.Series:
    """Add up the counts of the axes, which stand in one text. One that is unsound is left to the checks."""
    parts = cells.str.split_exact(" ", 2).struct.unnest().fill_null("")
    numbers = pl.DataFrame(parse_numbers(part) for part in parts)
    absent = parts.select(pl.all().str.to_lowercase().is_in(MISSING))
    sound = pl.DataFrame((number >= 0).fill_null(lacking) for number, lacking in zip(numbers, absent, strict=True))
    readable = sound.select(pl.all_horizontal(pl.all())).to_series() & numbers.to_series().is_not_null()
    return numbers.sum_horizontal().cast(pl.String).zip_with(readable, cells)


def _rejecting(rows: pl.DataFrame, wrong: pl.Expr, reason: pl.Expr) -> pl.DataFrame:
    """Give a reason to the rows that are wrong and have none yet."""
    if not rows.select(wrong.any()).item():
        return rows
    return rows.with_columns(_problem=pl.coalesce("_problem", pl.when(wrong).then(reason)))


def _in_whole_seconds(texts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Move the rows of each block's last time to the next block, so that samples which share it are seen together."""
    held = None
    for text in texts:
        if held is not None:
            last = held["time"].tail(FASTEST_HZ)
            cut = max(len(held) - last.rle().struct["len"][-1], 0) if text["time"][0] == last[-1] else len(held)
            yield from [held[:cut]] if cut else []
            text = pl.concat([held[cut:], text]) if cut < len(held) else text
        held = text
    yield from [] if held is None else [held]


def motion_records(rows: pl.DataFrame) -> tuple[Rows, dict[int, str]]:
    """Turn a motion table's good rows into records, and give the names behind their keys too."""
    if _VALUES[0] not in rows.columns:
        return records_of(MOTION, rows)
    animals, names = keys_of("animal", rows["_animal"])
    devices, worn = keys_of("device", rows["_device"]) if "_device" in rows.columns else (np.zeros_like(animals), {})
    times, values = rows["_time"].to_numpy(), rows.select(_VALUES)
    if "_rate_hz" in rows.columns and len(rows):
        counts = values.to_series().list.len().to_numpy().astype(np.int64)
        ranks = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        animals, devices, times, rates = (
            np.repeat(each, counts) for each in (animals, devices, times, rows["_rate_hz"].to_numpy())
        )
        times, values = times + np.rint(SECOND * ranks / rates).astype(np.int64), values.explode(_VALUES)
    return pack(animals, devices, times, values.to_numpy()) if len(rows) else MOTION.blank(), names | worn
