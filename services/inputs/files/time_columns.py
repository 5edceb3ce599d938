"""Joins the columns over which a table spreads one time into a single text."""

from collections.abc import Iterable, Sequence

import polars as pl

from ethostream.services.inputs.files.layouts import plain
from ethostream.services.inputs.files.times import CLOCK, EXCEL_DAY_OF_1970

_PARTS = {
    "year": "year/yr/yyyy/jahr/año/année",
    "month": "month/mon/mo/monat/mes/mois",
    "day": "day/dd/día/jour",
    "day_of_year": "julian_day/day_of_year/doy/yday/jday/julian_date/julian",
    "date": "date",
    "clock": "time",
    "hour": "hour/hours/hr/hh/stunde/hora/heure",
    "minute": "minute/minutes/min/minuto",
    "second": "second/seconds/sec/ss/sekunde/segundo/seconde",
}
_PART_OF = {plain(name): part for part, names in _PARTS.items() for name in names.split("/")}
_DATES = (("year", "month", "day"), ("year", "day_of_year"), ("date",))
_CLOCKS = (("hour", "minute", "second"), ("hour", "minute"), ("clock", "second"), ("clock",), ("hour",), ())
_FORMS = [
    (*date, *clock) for clock in _CLOCKS for date in _DATES if (*date, *clock) not in (("date", "clock"), ("date",))
]
IN_PARTS = "|".join("+".join(_PARTS[part] for part in form) for form in _FORMS)
"""The sets of columns that hold a time in parts, as a layout names them, the finest first."""
_SERIAL = r"^[2-7]\d{4}([.,]\d+)?$"


def parts_of(columns: Sequence[str]) -> dict[str, str]:
    """Return the column of each part of a time, such as its year, or nothing if these are no such parts.

    Five or six columns with names that do not tell are taken from the year downwards.
    """
    named = {_PART_OF.get(name, ""): name for name in columns}
    if len(named) == len(columns) and any(set(form) == set(named) for form in _FORMS):
        return {} if set(named) == {"date", "hour"} else named
    in_order = (*_DATES[0], *_CLOCKS[0])
    return dict(zip(in_order, columns, strict=False)) if len(columns) in (5, 6) else {}


def join_parts(parts: dict[str, str]) -> pl.Expr:
    """Join a year, a day and the like. Where they make no time, the text is one that is not read as any."""

    def part(name: str, digits: int = 2) -> pl.Expr:
        cells = pl.col(parts[name]) if name in parts else pl.lit("0")
        return cells.str.replace(r"[.,]0+$", "").str.replace(r"^(\d([.,]\d+)?)$", "0${1}").str.pad_start(digits, "0")

    year = part("year")
    if "year" in parts and _PART_OF.get(parts["year"]) == "year":
        year = year.str.replace(r"^([0-6]\d)$", "20${1}").str.replace(r"^(\d\d)$", "19${1}")
    if "date" in parts:
        date = _day(pl.col(parts["date"]))
    elif "day_of_year" in parts:
        ordinal = pl.format("{} day {}", year, part("day_of_year", 3))
        date = ordinal.str.to_date("%Y day %j", strict=False).cast(pl.String).fill_null(ordinal)
    else:
        date = pl.format("{}-{}-{}", year.str.pad_start(4, "?"), part("month"), part("day"))

    if "minute" in parts:
        whole = pl.format("{} {}:{}:{}", date, *map(part, _CLOCKS[0]))
    elif column := parts.get("clock") or parts.get("hour"):
        clock = pl.col(column).str.replace(r"^(\d\d?:\d\d)$", "${1}:" + part("second"))
        # 6.25 hours could be a quarter past, or 25 minutes.
        clock = clock.str.replace(r"^(\d+[.,]\d*[1-9]\d*)$", "${1} h") if "hour" in parts else clock
        whole = join_date_and_clock(date, as_clock(clock, column), shares_of_days=True)
    else:
        whole = date
    has_blank = pl.any_horizontal(pl.col(name) == "" for each, name in parts.items() if each != "second")
    return pl.when(has_blank).then(pl.lit("")).otherwise(whole)


def as_clock(cells: pl.Expr, column: str) -> pl.Expr:
    """Write whole hours as clock times, if the column's name says that it has hours."""
    return cells.str.replace(r"^(\d\d?)([.,]0)?$", "${1}:00") if _PART_OF.get(column) == "hour" else cells


def are_shares_of_days(clocks: Iterable[pl.Series]) -> bool | None:
    """Say whether a column's 0.30 is 7:12, as a spreadsheet has it, or half past midnight. None if no cell tells."""
    for cells in clocks:
        shares = cells.str.contains(r"^0[.,](\d|[6-9]\d|\d{3,})$").sum()
        hours = cells.str.contains(r"^(0\d|[1-9]\d?)[.,]\d").sum()
        if shares or hours:
            return shares > hours
    return None


def join_date_and_clock(date: pl.Expr, clock: pl.Expr, shares_of_days: bool) -> pl.Expr:
    """Join a column of dates and one of clock times into one text.

    A spreadsheet gives a date a midnight, and a clock a day in 1899; both are dropped. A clock that has its own date
    stands alone.
    """
    share = clock.str.extract(r"^(0|0[.,]\d+)$" if shares_of_days else "^(0)$").str.replace(",", ".").cast(pl.Float64)
    from_share = ((share * 86_400).round().clip(0, 86_399).cast(pl.Int64) * 10**9).cast(pl.Time).cast(pl.String)
    hour = from_share.fill_null(clock.str.replace(r"^(1899-12-3[01]|1904-01-01)[T ]", ""))
    is_clock = hour.str.contains(rf"(?i)^({CLOCK}|\d\d?\.\d\d(\.\d\d)?) ?(z|utc|gmt)? ?([-+][\d:]+)?$")
    return pl.when(is_clock).then(_day(date) + " " + hour).otherwise(hour)


def _day(date: pl.Expr) -> pl.Expr:
    serial_date = (date.cast(pl.Int32, strict=False) - EXCEL_DAY_OF_1970).cast(pl.Date).cast(pl.String)
    day = pl.when(date.str.contains(_SERIAL)).then(serial_date.fill_null(date)).otherwise(date)
    return day.str.replace(r"[T ]0?0:00(:00(\.0+)?)?$", "")
