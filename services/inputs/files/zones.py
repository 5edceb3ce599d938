"""Reads zones from GeoJSON, KML, KMZ or a zipped shapefile."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl
import shapely
from shapely.geometry import MultiPolygon, Polygon

from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import listed
from ethostream.services.inputs.files.common_columns import NO, YES
from ethostream.services.inputs.files.layouts import plain
from ethostream.services.inputs.files.map_features import Feature, features_of
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.times import TimeReader
from ethostream.streams.core.rows import EARLIEST, LATEST, Column

_KINDS = (
    dict.fromkeys(["keepin", "in", "inclusion", "include"], "keep-in")
    | dict.fromkeys(["keepout", "out", "exclusion", "exclude", "nogo"], "keep-out")
    | dict.fromkeys(["shared", "sharedground"], "shared")
    | {"housing": "housing"}
)
_USES = dict.fromkeys(["parlour", "parlor", "lane", "yard"], "shared") | dict.fromkeys(["shed", "barn"], "housing")
_WATERS = ("water", "trough")
_LAND_USES = ("pasture", "paddock")
_TIMES = {"start": ("start", "begin", "validfrom", "startdate"), "end": ("end", "validuntil", "validto", "enddate")}


@dataclass(frozen=True)
class Zone:
    """An area that animals must keep in or keep out of, from `start` to `end`."""

    name: str
    shape: Polygon | MultiPolygon
    """A valid outline in WGS84 degrees.

    Longitudes run on without a jump, so they pass 180 in a zone that lies across it.
    """
    keep_out: bool = False
    group: str | None = None
    """The group that the zone holds for; None if it holds for all animals."""
    start: int = EARLIEST
    end: int = LATEST
    use: str | None = None
    """`shared` or `housing`, for ground on which animals may always be, and which keeps none in; or `water`."""


@dataclass(frozen=True)
class ZoneFile:
    """The zones that were read from one file, with notes for the user."""

    zones: list[Zone]
    notes: list[str]
    """What was mended, assumed or left out."""


def read_zones(path: Path, options: ReadOptions, kind: str | None = None) -> ZoneFile:
    """Read a map file's polygons and closed lines as zones, mending outlines that are not valid.

    A `kind` holds for all of them, whatever the file says.
    """
    features = features_of(path)
    said = [_properties(feature.properties) for feature in features]
    dates = pl.Series([_first(each, *keys) for each in said for keys in _TIMES.values()], dtype=pl.String)
    reader = TimeReader(str(path), lambda: [dates], options.time_zone or "UTC", options.date_order, None, None)
    times = iter(zip(dates, reader.read(dates)["time"], strict=True))

    zones, notes, others = [], reader.notes, []
    for number, (feature, properties) in enumerate(zip(features, said, strict=True), 1):
        name = _first(properties, "name", "zone", "title", "label", "id") or f"{path.stem} {number}"
        place, span = f'{path}: zone "{name}"', (next(times), next(times))
        try:
            outlines = _outlines(feature, place)
        except (KeyError, IndexError, TypeError, ValueError, RecursionError):
            raise InputError(f"{place} has a type or coordinates that are not those of a polygon") from None
        if not outlines:
            others.append(name)
            continue
        shape = shapely.union_all(
            [shapely.make_valid(each, method="structure", keep_collapsed=False) for each in outlines]
        )
        if not shape.area:
            raise InputError(f"{place} encloses nothing")
        if faults := [shapely.is_valid_reason(each) for each in outlines if not each.is_valid]:
            notes.append(f"{place} was mended, so check its outline: {faults[0]}.")
        stated = kind or _stated_kind(properties, place)
        keep_out = stated == "keep-out" if stated else _mentions_keep_out(properties)
        if keep_out and not stated:
            notes.append(f"{place} is taken as keep-out, from its name or description; a `kind` says otherwise.")
        use = stated if stated in (*_USES.values(), "water") else None
        zones.append(Zone(name, shape, keep_out, properties.get("group"), *_span(span, place), use))
    if not zones:
        raise InputError(f"{path} holds no polygon and no closed line")
    if others:
        notes.append(f"{path}: points and open lines are no zones, so {listed(others)} went unread.")
    return ZoneFile(zones, notes)


def _properties(given: Mapping[str, object]) -> dict[str, str]:
    return {
        plain(key): normalize("NFC", text)
        for key, value in given.items()
        if value is not None and (text := str(value).strip())
    }


def _first(properties: Mapping[str, str], *keys: str) -> str:
    return next((properties[key] for key in keys if key in properties), "")


def _stated_kind(properties: Mapping[str, str], place: str) -> str | None:
    stated, use = set(), None
    if flag := properties.get("keepout", "").lower():
        if not re.match(f"{YES}|{NO}", flag):
            raise InputError(f'{place} has keep_out "{flag}", which is neither true nor false')
        stated.add(bool(re.match(YES, flag)))
    if kind := _first(properties, "kind", "keep"):
        if plain(kind) in _WATERS and True not in stated:
            return "water"
        # A word for what the ground is gives way to a flag for what it means.
        if use := _KINDS.get(plain(kind)) or (None if stated else _USES.get(plain(kind))):
            stated.add(use == "keep-out")
        elif not stated and plain(kind) not in _LAND_USES:
            raise InputError(
                f'{place} is of the kind "{kind}", which is neither keep-in nor keep-out, shared, housing or water'
            )
        elif not stated:
            return "keep-in"
    # Maps use `type` for many other things too.
    if (kind := _KINDS.get(plain(properties.get("type", "")), "")).startswith("keep"):
        stated.add(kind == "keep-out")
    if len(stated) > 1:
        raise InputError(f"{place} is keep-in by one of keep_out, kind and type, and keep-out by another")
    return use or (("keep-out" if stated.pop() else "keep-in") if stated else None)


def _mentions_keep_out(properties: Mapping[str, str]) -> bool:
    """Look for "keep out" in the name and the description, which are all that Google Earth offers."""
    words = " ".join(properties.get(key, "") for key in ("name", "description"))
    return bool(re.search(r"(?i)\bkeep[ _-]?out\b", words))


def _span(span: Sequence[tuple[str, int | None]], place: str) -> tuple[int, int]:
    for text, time in span:
        if text and time is None:
            raise InputError(f'{place} has the date "{text}", which is not a time such as 2026-05-04T06:30:00Z')
    (_, start), (_, end) = span
    start, end = EARLIEST if start is None else start, LATEST if end is None else end
    if end <= start:
        raise InputError(f"{place} does not end after it starts")
    return start, end


def _outlines(feature: Feature, place: str) -> list[Polygon]:
    polygons = [[_in_degrees(ring, feature, place) for ring in rings] for rings in _polygons(feature.geometry) if rings]
    if not polygons:
        return []
    anchor = polygons[0][0][0, 0]
    unwrapped = [[_beside(ring, anchor, place) for ring in rings] for rings in polygons]
    west = min(ring[:, 0].min() for rings in unwrapped for ring in rings)
    shift = np.array([(west + 180) // 360 * 360, 0])
    return [Polygon(shell - shift, [hole - shift for hole in holes]) for shell, *holes in unwrapped]


def _polygons(geometry: Mapping[str, Any] | None) -> Iterator[Sequence[Any]]:
    """Yield each polygon as its rings. A closed line counts too, as people also draw fences so."""
    match geometry and geometry["type"], geometry or {}:
        case "Polygon", {"coordinates": rings}:
            yield rings
        case "MultiPolygon", {"coordinates": polygons}:
            yield from polygons
        case "LineString" | "LinearRing" | "MultiLineString" as kind, {"coordinates": found}:
            lines = found if kind == "MultiLineString" else [found]
            yield from ([line] for line in lines if len(line) > 3 and line[0][:2] == line[-1][:2])
        case "GeometryCollection", {"geometries": parts}:
            for part in parts:
                yield from _polygons(part)
        case None | "Point" | "MultiPoint", _:
            pass
        case _:
            raise ValueError(geometry)


def _in_degrees(ring: Sequence[Sequence[float]], feature: Feature, place: str) -> Column:
    points = np.array([(point[0], point[1]) for point in (*ring, ring[0])], float)
    if feature.to_degrees:
        points = np.column_stack(feature.to_degrees(*points.T))
    if not ((np.abs(points[:, 1]) <= 90) & (np.abs(points[:, 0]) <= 360)).all():
        raise InputError(f"{place} is not in degrees of longitude and then latitude; export it in WGS84 (EPSG:4326)")
    return points


def _beside(ring: Column, anchor: float, place: str) -> Column:
    """Unwrap a ring's longitudes, starting near `anchor`, so that each edge takes the short way round the earth."""
    turns = np.cumsum(np.round(np.diff(ring[:, 0], prepend=anchor) / 360))
    if turns[0] != turns[-1]:
        raise InputError(f"{place} goes round a pole or the whole earth")
    return np.column_stack([ring[:, 0] - 360 * turns, ring[:, 1]])
