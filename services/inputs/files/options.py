"""What a user says about files that do not say it themselves."""

import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING
from zoneinfo import available_timezones

from ethostream.services.base.choices import DateOrder
from ethostream.services.base.errors import InputError

if TYPE_CHECKING:
    from pyproj import CRS


def offset_minutes(zone: str) -> int | None:
    """The offset of a zone such as `UTC`, `UTC+2` or `-03:30`. Many collars are set to one, and know no summer time."""
    if zone.upper() in ("UTC", "GMT"):
        return 0
    match = re.fullmatch(r"(?i)(?:utc|gmt)? ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", zone)
    return int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0)) if match else None


def is_time_zone(zone: str) -> bool:
    return offset_minutes(zone) is not None or _is_named_zone(zone)


@lru_cache(maxsize=1024)
def _is_named_zone(zone: str) -> bool:
    # Polars converts the times, and knows fewer names than the system, which also has `localtime`.
    import polars as pl

    try:
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(zone)
    except (pl.exceptions.PolarsError, ValueError):
        return False
    return zone in available_timezones()


@lru_cache(maxsize=128)
def coordinate_system(name: str) -> "CRS":
    """Look up a coordinate system by its code, such as `EPSG:26912`, or its description for PROJ."""
    import pyproj

    with suppress(pyproj.exceptions.CRSError, ValueError):
        if (system := pyproj.CRS.from_user_input(name.strip())).is_projected or system.is_geographic:
            return system
    raise InputError(f"--crs {name[:60]} is not a coordinate system such as EPSG:32612")


@dataclass(frozen=True)
class ReadOptions:
    """The options for reading files, as the command line, the API and a folder feed give them."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """From our name to the file's."""
    date_order: DateOrder | None = None
    time_format: str | None = None
    time_zone: str | None = None
    animal: str | None = None
    encoding: str | None = None
    crs: str | None = None

    def __post_init__(self) -> None:
        if self.crs is not None:
            coordinate_system(self.crs)
        if self.time_zone is not None and not is_time_zone(self.time_zone):
            raise InputError(f"--time-zone {self.time_zone} is not a zone such as Europe/Madrid or UTC+2")
        if "%Z" in (self.time_format or "").replace("%%", ""):
            raise InputError(
                "--time-format: %Z is not read, as a name such as CST stands for several zones; "
                "use %z for an offset, or write the name out and give --time-zone"
            )
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf_8")
        except (LookupError, ValueError):
            raise InputError(f"--encoding {self.encoding} is not an encoding such as cp1251 or shift_jis") from None


def parse_columns(pairs: Sequence[str]) -> dict[str, str]:
    """`ReadOptions.columns`, from texts such as `lon=X`."""
    columns: dict[str, str] = {}
    for pair in pairs:
        ours, _, theirs = (part.strip() for part in pair.partition("="))
        if not ours or not theirs:
            raise InputError(f"--column {pair} is not of the form OURS=YOURS, such as lon=X")
        if columns.setdefault(ours.lower(), theirs) != theirs:
            raise InputError(f"--column gives {ours} twice")
    return columns
