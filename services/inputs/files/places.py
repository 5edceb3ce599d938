"""Reads positions in whatever form a table gives them, as degrees of WGS84."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.common_columns import GRID
from ethostream.services.inputs.files.layouts import locate
from ethostream.services.inputs.files.numbers import SIDES, decimal_mark, on_side, parse_degrees, parse_numbers
from ethostream.services.inputs.files.options import coordinate_system
from ethostream.services.inputs.files.tables import Table

if TYPE_CHECKING:
    from pyproj import CRS

WGS84 = "EPSG:4326"
NAME_THE_SYSTEM = "name their coordinate system, as in --crs EPSG:32612"
BEYOND_ITS_AREA_DEG = 10
_PACKED = r"^([-NSEWnsew]?) ?(\d{0,3})([0-5]\d[.,]\d+)"
_UTM_ZONE = r"(?i)(?:utm|zone)? ?(-)?0?([1-9]|[1-5]\d|60)(?:[.,]0+)? ?(north|south|[c-hj-np-x])?"
# Northings in metres: those of the band S, from 32° to 40° north; of 50° north or 41° south; and of 84° north.
_BAND_S, _MOSTLY_NORTH, _ONLY_SOUTH = (3.54e6, 4.44e6), 5.5e6, 9.35e6


@dataclass
class PlaceReader:
    """Reads the positions of one table, a block after another. The first block with any settles their form."""

    table: Table
    users_crs: str | None
    notes: list[str] = field(default_factory=list)
    form: str = ""
    """For the user: how the positions were read, unless as plain degrees."""
    _settled: bool = False
    _packed: bool = False
    _by_zone: bool = False
    _system: "CRS | None" = None
    _mark: str | None = None

    @property
    def are_points(self) -> bool:
        return self.table.columns.get("lon") == self.table.columns.get("lat")

    @property
    def fault(self) -> str:
        """The reason to give for a cell that yields no coordinate."""
        if self._by_zone or self._system:
            return f"is not a place in {self.form}"
        return "is not a point such as POINT (-2.5 54.25)" if self.are_points else "is not a number"

    def read(self, text: pl.DataFrame) -> list[pl.Series]:
        """Return `_lon` and `_lat`, and for a hemisphere in its own column whether it leaves either `_unclear`."""
        lon, lat = _points(text["lon"]) if self.are_points else self._degrees(text)
        if not self._settled and (given := (lat != 0).fill_null(text["lat"].str.contains("[1-9]"))).any():
            self._settle(text.filter(given), lon.filter(given), lat.filter(given))
            lon, lat = self._degrees(text) if self._packed else (lon, lat)
        if self._mark:
            lon, lat = (parse_numbers(text[axis], self._mark, "m") for axis in SIDES)
        if self._by_zone:
            lon, lat = self._from_utm(lon, lat, text["utm_zone"])
        elif self._system:
            lon, lat = self._transformed(lon, lat, self._system)

        found = []
        for axis, degrees in zip(SIDES, (lon, lat), strict=True):
            if f"{axis}_side" in text.columns:
                sided = on_side(degrees, text[axis], text[f"{axis}_side"], axis)
                found.append((sided.is_null() & (degrees != 0)).alias(f"_{axis}_unclear"))
                degrees = sided.fill_null(degrees)
            found.append(degrees.alias(f"_{axis}"))
        return found

    def _degrees(self, text: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        cells = {axis: text[axis] for axis in SIDES}
        if self._packed:
            cells = {axis: each.str.replace(_PACKED, "${1}0${2} ${3}") for axis, each in cells.items()}
        lon, lat = (parse_degrees(each, axis) for axis, each in cells.items())
        return lon, lat

    def _settle(self, text: pl.DataFrame, lon: pl.Series, lat: pl.Series) -> None:
        table, self._settled = self.table, True
        own = text["lon"].str.extract(r"(?i)^srid=(\d+);").drop_nulls().first() or table.sheet.crs
        stated = self.users_crs or (str(own) if own and self.are_points else None)
        system = coordinate_system(stated) if stated else None
        is_grid = bool(locate(GRID["lat"], table.columns["lat"]))
        are_degrees = ((lat.abs() <= 90) & (lon.abs() <= 360)).sum() > len(text) / 2
        if are_degrees and not (system and system.is_projected and is_grid):
            if system and system.is_geographic and not table.layout.is_a_makers:
                self._use(system)
            elif self.users_crs:
                self.notes.append(f"The positions of {table.source} are degrees, so --crs does not hold for them.")
            return

        mark = None if self.are_points else _decimal_mark(text)
        size = (parse_numbers(text["lat"], mark, "m") if mark else lat).abs()
        are_large = is_grid or (size > 1000).sum() > len(text) / 2
        if system and system.is_projected and (are_large or are_degrees or not table.layout.is_a_makers):
            self._use(system)
            self._mark = mark
        elif are_large and "utm_zone" in text.columns and text["utm_zone"].str.contains(f"^{_UTM_ZONE}$").any():
            self._by_zone, self._mark, self.form = True, mark, f"the UTM zone of {table.label('utm_zone')}"
            self.notes.append(f"The UTM coordinates of {table.source} were taken as WGS84; --crs names another datum.")
        elif not is_grid and not self.are_points and _are_packed(text):
            self._packed, self.form = True, "degrees and minutes"
            self.notes.append(f"Positions such as {text['lat'][0][:30]} in {table.source} were read as {self.form}.")
        elif are_large:
            columns = " and ".join(dict.fromkeys(map(table.label, SIDES)))
            raise InputError(f"{table.source}: the positions in {columns} are not degrees; {NAME_THE_SYSTEM}")

    def _use(self, system: "CRS") -> None:
        if not system.equals(WGS84, ignore_axis_order=True):
            self._system, self.form = system, system.name

    def _from_utm(self, x: pl.Series, y: pl.Series, zones: pl.Series) -> tuple[pl.Series, pl.Series]:
        rows = pl.DataFrame({"x": x, "y": y, "zone": zones}).with_row_index()
        parts = []
        for part in rows.partition_by("zone"):
            if code := self._utm_code(part["zone"][0], part["y"].filter(part["y"] > 0)):
                lon, lat = self._transformed(part["x"], part["y"], coordinate_system(code))
                parts.append(part.with_columns(x=lon, y=lat))
            else:
                parts.append(part.with_columns(pl.when(pl.col(axis) == 0).then(axis) for axis in "xy"))
        placed = pl.concat(parts).sort("index")
        return placed["x"], placed["y"]

    def _utm_code(self, zone: str, northings: pl.Series) -> str | None:
        """Return the EPSG code of a zone such as `12N`, `12T`, `36 south` or `-36`."""
        if not (match := re.fullmatch(_UTM_ZONE, zone)) or not len(northings):
            return None
        number, band, northing = int(match[2]), (match[3] or "").upper(), float(np.median(northings.to_numpy()))
        said = f'{self.table.source}: {self.table.label("utm_zone")} "{zone}"'
        either = f"give --crs EPSG:{32600 + number} for the north, or --crs EPSG:{32700 + number} for the south"
        if band == "S" and _BAND_S[0] < northing < _BAND_S[1]:
            raise InputError(f"{said} may be the band from 32° to 40° north, or the southern hemisphere; {either}")
        if band or match[1]:
            is_south = bool(match[1]) or band in ("S", "SOUTH") or band < "N"
        elif _MOSTLY_NORTH < northing < _ONLY_SOUTH:
            raise InputError(f"{said} names no hemisphere; {either}")
        else:
            is_south = northing >= _ONLY_SOUTH
            self._note(f"{said} names no hemisphere, and was taken as {'south' if is_south else 'north'}; or {either}.")
        return f"EPSG:{(32700 if is_south else 32600) + number}"

    def _transformed(self, x: pl.Series, y: pl.Series, system: "CRS") -> tuple[pl.Series, pl.Series]:
        from pyproj import Transformer

        transformer = Transformer.from_crs(system, WGS84, always_xy=True)
        lon, lat = transformer.transform(x.to_numpy(), y.to_numpy())
        # Zeros stand for a failed fix in any system.
        failed = ((x == 0) & (y == 0)).fill_null(False).to_numpy()
        known = np.isfinite(lon) & np.isfinite(lat) & ~failed
        if known.any() and (area := system.area_of_use) and area.west < area.east:
            middle = np.array([np.median(lon[known]), np.median(lat[known])])
            if np.abs(middle - middle.clip(area.bounds[:2], area.bounds[2:])).max() > BEYOND_ITS_AREA_DEG:
                self._note(f"The positions of {self.table.source} lie far outside the area of {system.name}.")
        lon, lat = (np.where(failed, 0, np.where(known, each.round(9), np.nan)) for each in (lon, lat))
        return pl.Series(lon, nan_to_null=True), pl.Series(lat, nan_to_null=True)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _points(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Parse points in well-known text, or well-known binary in hexadecimal, or as R writes them: `c(1, 2)`."""
    import shapely

    text = (
        cells.str.normalize("NFKC")
        .str.replace(r"(?i)^srid=\d+;", "")
        .str.replace(r"^c\((.*),(.*)\)$", "POINT (${1} ${2})")
    )
    is_binary = text.str.contains("^0[01][0-9A-Fa-f]{40,}$")
    shapes = shapely.from_wkt(text.set(is_binary, "").to_numpy(), on_invalid="ignore")
    shapes[is_binary.to_numpy()] = shapely.from_wkb(text.filter(is_binary).to_numpy(), on_invalid="ignore")
    shapes[shapely.is_empty(shapes)] = shapely.Point(0, 0)
    return pl.Series(shapely.get_x(shapes), nan_to_null=True), pl.Series(shapely.get_y(shapes), nan_to_null=True)


def _decimal_mark(text: pl.DataFrame) -> str:
    """Return the decimal mark of eastings and northings, which are large enough to be written with thousands."""
    cells = pl.concat([text["lon"], text["lat"]])
    for grouping, mark in (",.", ".,"):
        if cells.str.contains(rf"^-?\d{{1,3}}([{grouping}]\d{{3}})+([{mark}]\d*)?( ?m)?$").sum() > len(cells) / 2:
            return mark
    return decimal_mark([cells])


def _are_packed(text: pl.DataFrame) -> bool:
    """Say whether degrees and minutes are run together, as GPS receivers write 54°18.003′: `5418.003`."""
    numbers = text.filter(pl.col(axis).str.contains(r"^[-NSEWnsew]? ?[0-9]") for axis in SIDES)
    fits = numbers["lat"].str.contains(r"^[-NSns]? ?[0-8]?\d[0-5]\d[.,]\d") & numbers["lon"].str.contains(_PACKED)
    return fits.sum() > 0.9 * len(numbers)
