"""Parses times as people, devices and spreadsheets write them. What cannot be read becomes null."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from ethostream.services.base.choices import DateOrder
from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.months import month_numbers
from ethostream.services.inputs.files.numbers import MISSING, parse_numbers
from ethostream.services.inputs.files.options import is_time_zone, offset_minutes
from ethostream.streams.core.records import DAY

_NAMES_UTC = r"(?i)^(utc|gmt|z|etc/utc)?[-+]?[0:]*$"
EXCEL_DAY_OF_1970 = 25_569

_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?Z?$"
_ANY_ISO = r"^\d{4}-\d\d-\d\d([T ]|$)|^\d{8}T\d{4}"
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
_TIME = (
    r"^(?<first>\d{4}|\d{1,2})(?<mark>[-/. ])(?<second>\d{1,2}|\p{L}{3,13})[-/. ](?<third>\d{4}|\d{1,2})"
    r"(?:(?:t|_|,? |,)(?<hour>\d{1,2})[:.](?<minute>\d\d)(?:[:.](?<seconds>\d\d(?:[.,]\d+)?))? ?(?<half>am|pm)?"
    r" ?(?<utc>z|utc|gmt)? ?(?:(?<sign>[-+])(?<zone_hours>[01]?\d)(?::?(?<zone_minutes>[0-5]\d))?)?)?$"
)
# Each brings another spelling into the form of _TIME.
_RESPELLINGS = (
    (r"\s+", " "),
    (r"([ap])\. ?m\.", "${1}m"),
    (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
    (rf"^({CLOCK}),? (\d+[-/. ]\w+[-/. ]\d+)$", "${2} ${1}"),
    (r" (?:de|del|à|um|om|kl\.?|klo|alle|a las|às|r\.|г\.) ", " "),
    (r"^[\p{L}-]{2,}\.?,? (\d{1,2}\.?[- ]?\p{L}{3})", "${1}"),
    (r"^(\p{L}{3,13})\.? (\d{1,2})(?:st|nd|rd|th)?,? (\d{4})", "${2} ${1} ${3}"),
    (r"^(\d{1,2})(?:st|nd|rd|th|er|\.)? ?(\p{L}{3,13})\.?,? ?(\d{4})", "${1} ${2} ${3}"),
    (r"^(\d+[-/ ]\p{L}{3,13})\.([-/ ]\d)", "${1}${2}"),
    (r"^(\d{4})[年.] ?(\d{1,2})[月.] ?(\d{1,2})(?:日|\.) ?(\d)", "${1}-${2}-${3} ${4}"),
    (
        r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _]?(\d\d):?(\d\d):?(\d\d)([.,]\d+|z|[-+].*|$)",
        "${1}-${2}-${3} ${4}:${5}:${6}${7}",
    ),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _]?(\d\d):?(\d\d)$", "${1}-${2}-${3} ${4}:${5}"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "${1}-${2}-${3}"),
)


@lru_cache(maxsize=1024)
def zone_named(text: str) -> str | None:
    """Return the time zone that a file means by `Z`, `-05:00`, `5.5` or `Europe/Madrid`, or None."""
    if re.match(_NAMES_UTC, text):
        return "UTC"
    if re.fullmatch(r"[-+]?\d\d?([.,](0+|50*|75))?", text):
        minutes = round(60 * float(text.replace(",", ".")))
        text = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60}:{abs(minutes) % 60:02}"
    text = re.sub(r"^(?=\d\d?:)", "+", text)
    # -300 is as likely minutes as 3:00.
    return text if is_time_zone(text) and not re.fullmatch(r"[-+]\d{3}", text) else None


@dataclass
class TimeReader:
    """Reads the times of one table, a block after another."""

    source: str
    all_times: Callable[[], Iterable[pl.Series]]
    """Yields all the table's times. It is gone through once, if some date's order is in doubt."""
    zone: str | None
    users_order: DateOrder | None
    makers_order: DateOrder | None
    time_format: str | None
    order: DateOrder | None = None
    """The order of day and month that was settled on, once a date has needed it."""
    notes: list[str] = field(default_factory=list)
    _years_checked: bool = False

    def read(self, cells: pl.Series, zones: pl.Series | None = None) -> pl.DataFrame:
        """Parse a block of times.

        The result has `time` in microseconds since 1970, whether it `named` its zone, and whether a clock change made
        it `unclear`.

        A row's own zone, in `zones`, comes before the table's.
        """
        found = self._formatted(cells) if self.time_format else _iso(cells)
        if found["time"].has_nulls():
            # A format is the user's word on how days and months stand, so beside it only ISO 8601 is taken.
            other = self._spelled(cells.set(~cells.str.contains(_ANY_ISO), "") if self.time_format else cells)
            found = pl.DataFrame(
                other[name].zip_with(found["time"].is_null(), found[name]) for name in ("time", "named")
            )
        if zones is None:
            return self._in_zone(found, self.zone)
        own = {text: zone_named(text) or "" for text in zones.drop_nulls().unique() if text.lower() not in MISSING}
        rows = found.with_row_index().with_columns(zone=zones.replace_strict(own, default="", return_dtype=pl.String))
        parts = (self._in_zone(part, part["zone"][0] or self.zone) for part in rows.partition_by("zone"))
        return pl.concat(parts).sort("index").drop("index", "zone")

    def _in_zone(self, found: pl.DataFrame, zone: str | None) -> pl.DataFrame:
        time, named = pl.col("time"), pl.col("named")
        if zone is None and len(found.filter(time.is_not_null() & ~named)):
            raise InputError(f"{self.source} has local times; say where, as in --time-zone Europe/Madrid")
        if (offset := offset_minutes(zone or "UTC")) is not None:
            return found.with_columns(
                time=pl.when(named).then(time).otherwise(time - offset * 60_000_000), unclear=False
            )
        local = time.cast(pl.Datetime("us")).dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
        instant = pl.when(named).then(time).otherwise(local.dt.epoch("us"))
        return found.with_columns(time=instant, unclear=time.is_not_null() & instant.is_null())

    def _formatted(self, cells: pl.Series) -> pl.DataFrame:
        spelling = str(self.time_format).replace(".%f", "%.f")
        try:
            times = cells.str.to_datetime(spelling, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"--time-format {self.time_format}: {str(error).splitlines()[0]}") from None
        if re.search(r"%([:#]*z|s|\+)", spelling):
            offset: int | None = 0
        else:
            written = re.search(r"(?i)(utc|gmt)( ?[-+][\d:]+)?|[-+]\d\d:?\d\d$|z$", spelling)
            offset = offset_minutes(zone_named(written[0]) or "") if written else None
        instants = times.dt.epoch("us") - (offset or 0) * 60_000_000
        return pl.DataFrame({"time": instants}).with_columns(named=offset is not None)

    def _spelled(self, cells: pl.Series) -> pl.DataFrame:
        parts = _parts(cells)
        if not self._years_checked and len(dates := _short_dates(parts)):
            self._check_years(dates)
        if not self.order and len(parts.filter(_DOUBTFUL)):
            self.order = self._infer_order()
        written = _microseconds(self.order)
        unix = _unix(cells)
        zoned = pl.col("utc").is_not_null() | pl.col("sign").is_not_null()
        return parts.select(
            time=pl.coalesce(written, _excel(cells), unix), named=zoned | (written.is_null() & unix.is_not_null())
        )

    def _check_years(self, dates: pl.DataFrame) -> None:
        """Refuse or note dates such as 24/05/01 that may start with their year.

        They seem to, if that brings the table's dates closer together.
        """
        self._years_checked = True
        if not _may_be_year_first(_spans(dates)):
            return
        spans = _spans(pl.concat(_short_dates(_parts(cells)) for cells in self.all_times()).unique())
        if not _may_be_year_first(spans):
            return
        example = _example(dates)
        advice = "give --time-format, such as '%y/%m/%d %H:%M'"
        if (self.users_order or "") not in spans and list(spans.values()).count(spans[_YMD]) == 1:
            raise InputError(
                f"{self.source}: dates such as {example} seem to start with the year; "
                f"{advice}, or --date-order if they end with it"
            )
        self.notes.append(
            f"Dates such as {example} in {self.source} were taken to end with the year; if not, {advice}."
        )

    def _infer_order(self) -> DateOrder:
        """Settle the order of day and month.

        A table's own dates come first, since one option serves many files. Dates with dots are mostly day-first, and a
        maker has its habit; but neither counts if the other order puts the dates much closer together.
        """
        dates = pl.concat(_parts(cells).select(_DATE).unique(maintain_order=True) for cells in self.all_times())
        doubtful, first, second = dates.filter(_DOUBTFUL), _number("first"), _number("second")
        day_first = bool(len(doubtful.filter(first.is_between(13, 31), second <= 12)))
        month_first = bool(len(doubtful.filter(second.is_between(13, 31), first <= 12)))
        if day_first != month_first:
            return DateOrder.DMY if day_first else DateOrder.MDY
        if self.users_order:
            return self.users_order
        example = _example(doubtful)
        usual = self.makers_order or (DateOrder.DMY if (doubtful["mark"] == ".").all() else None)
        spans = {order: _extent(dates.select(_date(order)).to_series()) for order in DateOrder}
        if usual and not day_first and spans[usual] <= 2 * min(spans.values()):
            taken = "day-first" if usual == DateOrder.DMY else "month-first"
            self.notes.append(
                f"Dates such as {example} in {self.source} were taken as {taken}; --date-order says otherwise."
            )
            return usual
        doubt = (
            "are day-first in some rows and month-first in others" if day_first else "could be day-first or month-first"
        )
        raise InputError(
            f"{self.source}: dates such as {example} {doubt}; say which with --date-order dmy or --date-order mdy"
        )


def _iso(cells: pl.Series) -> pl.DataFrame:
    """Parse ISO 8601, the usual spelling, at a fraction of the cost of the others."""
    text = pl.when(pl.first().str.contains(_ISO)).then(
        pl.first().str.strip_suffix("Z").str.replace("T", " ", literal=True)
    )
    time = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)
    return cells.to_frame().select(time=time.dt.epoch("us"), named=pl.first().str.ends_with("Z"))


def _parts(cells: pl.Series) -> pl.DataFrame:
    text = cells.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\d--0-9]", "?")
    if not text.str.contains(_TIME).all():
        for spelling, ours in _RESPELLINGS:
            text = text.str.replace_all(spelling, ours)
    parts = text.str.extract_groups(_TIME).struct.unnest()
    months = month_numbers() if parts["second"].str.contains(r"^\D").any() else {}
    return parts.with_columns(month=pl.col("second").replace_strict(months, default=None, return_dtype=pl.Int64))


def _excel(cells: pl.Series) -> pl.Expr:
    """Parse days since 1900. A column with many other numbers counts something else, such as seconds from the start."""
    numbers = parse_numbers(cells)
    serial = numbers.is_between(20_000, 80_000)
    if serial.sum() < 0.9 * numbers.count():
        return pl.lit(None, pl.Int64)
    grain = pl.when(cells.str.contains(r"[.,]\d{9,}$")).then(1000).otherwise(1_000_000)
    grains = ((pl.when(serial).then(numbers) - EXCEL_DAY_OF_1970) * DAY / grain).round()
    return grains.cast(pl.Int64) * grain


def _unix(cells: pl.Series) -> pl.Expr:
    """Parse seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their length."""
    parts = cells.str.extract_groups(
        r"^(?<seconds>\d{9}|1\d{9}|2[01]\d{8})(?:[.,](?<part>\d+)|(?<finer>(?:\d{3}){1,3}))?$"
    )
    seconds, part, finer = (pl.lit(parts.struct[name]) for name in ("seconds", "part", "finer"))
    microseconds = pl.coalesce(part, finer, pl.lit("")).str.pad_end(6, "0").str.slice(0, 6).cast(pl.Int64, strict=False)
    # Twelve digits are more often a date and a clock run together.
    sound = finer.is_null() | (seconds.str.len_chars() == 10)
    return pl.when(sound).then(seconds.cast(pl.Int64, strict=False) * 1_000_000 + microseconds)


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


_YEAR_FIRST = pl.col("first").str.len_chars() == 4
_NAMED_MONTH = pl.col("month")
_DOUBTFUL = ~_YEAR_FIRST & _number("second").is_not_null() & (_number("first") != _number("second"))


_YMD = "ymd"
_DATE = ("first", "mark", "second", "third", "month")


def _short_dates(parts: pl.DataFrame) -> pl.DataFrame:
    """Return the dates of which either end may be the year, each once."""
    short = parts.filter(pl.col("first").str.len_chars() == 2, pl.col("third").str.len_chars() <= 2)
    return short.select(_DATE).unique(maintain_order=True)


def _example(dates: pl.DataFrame) -> str:
    return str(dates["mark"][0].join(dates.select("first", "second", "third").row(0)))


def _spans(dates: pl.DataFrame) -> dict[str, int]:
    """Return the days from the first date to the last, by each order in which nearly all can be read."""
    year_first = dates.with_columns(first="third", third="first").select(_date(DateOrder.DMY).alias(_YMD))
    read = year_first.hstack(dates.select(_date(order).alias(order.value) for order in DateOrder)).cast(pl.Int64)
    sound = (days.drop_nulls() for days in read if days.count() >= 0.9 * len(dates))
    return {days.name: _extent(days) for days in sound}


def _extent(dates: pl.Series) -> int:
    return int(dates.cast(pl.Int64).drop_nulls().sort().diff().sum())


def _may_be_year_first(spans: dict[str, int]) -> bool:
    return _YMD in spans and spans[_YMD] == min(spans.values())


def _date(order: DateOrder | None) -> pl.Expr:
    first, second, third = (_number(name) for name in ("first", "second", "third"))
    month_first = ~_YEAR_FIRST & _NAMED_MONTH.is_null() & pl.lit(order == DateOrder.MDY)
    century = pl.when(third < 70).then(2000).when(third < 100).then(1900).otherwise(0)
    year = pl.when(_YEAR_FIRST).then(first).otherwise(third + century)
    month = pl.when(month_first).then(first).otherwise(pl.coalesce(_NAMED_MONTH, second))
    day = pl.when(_YEAR_FIRST).then(third).when(month_first).then(second).otherwise(first)
    return pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)


def _microseconds(order: DateOrder | None) -> pl.Expr:
    date, hour = _date(order), _number("hour")
    afternoon = pl.when(pl.col("half") == "pm").then(12).otherwise(0)
    hours = pl.when(pl.col("half").is_null()).then(hour.fill_null(0)).when(hour <= 12).then(hour % 12 + afternoon)
    minutes = _number("minute").fill_null(0)
    seconds = pl.col("seconds").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0)
    zone = _number("zone_hours").fill_null(0) * 60 + _number("zone_minutes").fill_null(0)
    clock = hours * 60 + minutes - pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    valid = (minutes < 60) & (seconds < 61) & (hours * 3600 + minutes * 60 + seconds <= 86_401)
    microseconds = (date.cast(pl.Int64) * 1440 + clock) * 60_000_000 + (seconds * 1e6).round().cast(pl.Int64)
    return pl.when(valid).then(microseconds)
