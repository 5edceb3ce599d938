"""Parses numbers as people and spreadsheets write them. What cannot be read becomes null."""

from collections.abc import Iterable

import polars as pl

MISSING = ["", "na", "n/a", "nan", "null", "none", "-", "#n/a"]
_PART = r"\d+(?:[.,]\d+)?"
_SIDE = "north|south|east|west|[nsew]"
_SEXAGESIMAL = (
    rf"^(?<before>{_SIDE})? ?(?<minus>-)?(?<degrees>{_PART}) ?[°o]?"
    rf"(?:[ °o:] ?(?<minutes>{_PART}) ?['′’]?(?:[ '′’:] ?(?<seconds>{_PART}) ?(?:\"|''|′′|”)?)?)?"
    rf" ?(?<after>{_SIDE})?$"
)
SIDES = {"lon": {"east": 1, "west": -1, "e": 1, "w": -1}, "lat": {"north": 1, "south": -1, "n": 1, "s": -1}}


def is_missing(text: pl.Expr) -> pl.Expr:
    """Test for an empty cell, or a spelling of "no value" such as NA."""
    return text.str.to_lowercase().is_in(MISSING)


def decimal_mark(columns: Iterable[pl.Series]) -> str:
    """Return the comma or the point, whichever more of the cells have."""
    counts = [[int(column.str.contains(mark, literal=True).sum()) for mark in ",."] for column in columns]
    return "," if sum(commas - points for commas, points in counts) > 0 else "."


def parse_numbers(cells: pl.Series, mark: str | None = None, unit: str = "", worth: float = 1.0) -> pl.Series:
    """Parse cells as finite numbers.

    `mark` is the decimal mark, for numbers large enough to have thousands. A cell may end in `unit`, and is then
    multiplied by `worth`.
    """
    numbers = cells.cast(pl.Float64, strict=False)
    if mark == "," or (numbers.is_null() & (cells != "")).any():
        typed = _typed(cells)
        text = typed.str.strip_suffix(unit).str.strip_chars().str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
        if mark:
            grouping = "[. ']" if mark == "," else "[, ']"
            grouped = text.str.contains(rf"^-?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?$")
            text = text.str.replace_all(grouping, "").zip_with(grouped, text)
        numbers = _decimal(text)
        numbers = (numbers * worth).zip_with(typed.str.ends_with(unit), numbers)
    return pl.select(pl.when(numbers.is_finite()).then(numbers)).to_series()


def parse_degrees(cells: pl.Series, axis: str) -> pl.Series:
    """Parse longitudes or latitudes, as `axis` says: decimal degrees, and also `2.5 W` and `54°15'00"N`."""
    degrees = parse_numbers(cells)
    if not (degrees.is_null() & (cells != "")).any():
        return degrees
    text = _typed(cells.str.replace("º", "°", literal=True)).str.to_lowercase()
    # Within a value an o is a degree sign. At its end it may be Ost, which is east, or Oeste, which is west.
    parts = text.str.replace("o$", "?").str.extract_groups(_SEXAGESIMAL).struct.unnest()
    whole, minutes, seconds = (pl.lit(_decimal(parts[name])) for name in ("degrees", "minutes", "seconds"))
    side = pl.concat_str("before", "minus", "after", ignore_nulls=True)
    sign = side.replace_strict(SIDES[axis] | {"": 1, "-": -1}, default=None)
    sound = (minutes.fill_null(0) < 60) & (seconds.fill_null(0) <= 60) & (minutes.is_null() | (whole == whole.floor()))
    value = (sign * (whole + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600)).round(10)
    return degrees.fill_null(parts.select(pl.when(sound).then(value)).to_series())


def on_side(degrees: pl.Series, cells: pl.Series, sides: pl.Series, axis: str) -> pl.Series:
    """Give degrees the sign from a column of hemispheres. Null where that is unknown, or the cell says the opposite."""
    sign = sides.str.to_lowercase().str.strip_suffix(".").replace_strict(SIDES[axis], default=None)
    says_positive = cells.str.contains(r"(?i)^[en]|(e|n|east|north)$")
    agrees = pl.when(sign > 0).then(degrees >= 0).otherwise(~says_positive)
    return pl.select(
        pl.when(is_missing(pl.lit(sides))).then(degrees).when(agrees).then(degrees.abs() * sign)
    ).to_series()


def _typed(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.replace("^[−–]", "-").str.replace_all("’", "'")


def _decimal(text: pl.Series) -> pl.Series:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
