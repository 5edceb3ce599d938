"""Reads the features of a GeoJSON, KML, KMZ or zipped shapefile, each in GeoJSON's form."""

import io
import json
import logging
import struct
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from ethostream.services.base.errors import InputError
from ethostream.services.base.text import decode, encoding_of
from ethostream.services.inputs.files.containers import xml_text
from ethostream.services.inputs.files.sheets import (
    LARGEST_DOCUMENT,
    check_size,
    naming_faults,
    unpacked,
    whole_document,
)
from ethostream.streams.core.rows import Column

_KML_PARTS = {"name", "description", "TimeSpan", "ExtendedData", "Polygon", "LineString", "LinearRing", "MultiGeometry"}

# Both log what they cannot read, which is then refused here in one line.
for library in ("fastkml", "shapefile"):
    logging.getLogger(library).addHandler(logging.NullHandler())

Projection = Callable[[Column, Column], tuple[Column, Column]]


class Feature(NamedTuple):
    """A map feature, with the conversion to degrees that it needs if its coordinates are projected."""

    properties: Mapping[str, object]
    geometry: Mapping[str, Any] | None
    to_degrees: Projection | None = None


def features_of(path: Path) -> list[Feature]:
    """Read a map file, in the format that its extension names."""
    match unpacked(path).suffix.lower():
        case ".geojson" | ".json":
            return _geojson(path)
        case ".kml":
            return _kml(whole_document(path), path)
        case ".kmz" | ".zip":
            members = _members(path)
            found = [each for name in members if name.suffix == ".kml" for each in _kml(members[name], path)]
            return found + [
                each for name in members if name.suffix == ".shp" for each in _shapefile(name, members, path)
            ]
        case ".shp":
            raise InputError(f"{path} is one part of a shapefile; zip it together with its .dbf and .prj")
    raise InputError(f"{path} is not named as a file of zones: .geojson, .kml, .kmz, or a shapefile in a .zip")


def _members(path: Path) -> dict[PurePosixPath, bytes]:
    """Read the map files in an archive, by their names in lower case, and without the `._` copies that macOS adds."""
    with naming_faults(path), zipfile.ZipFile(path) as archive:
        named = {PurePosixPath(each.filename.lower()): each for each in archive.infolist()}
        parts = (".kml", ".shp", ".dbf", ".prj", ".cpg")
        wanted = {name: each for name, each in named.items() if name.suffix in parts and not name.name.startswith("._")}
        check_size(path, sum(each.file_size for each in wanted.values()), LARGEST_DOCUMENT)
        try:
            return {name: archive.open(each).read(each.file_size + 1) for name, each in wanted.items()}
        except RuntimeError as error:
            raise InputError(f"cannot read {path}: it is encrypted, or packed in an unusual way") from error


def _geojson(path: Path) -> list[Feature]:
    try:
        found = json.loads(decode(whole_document(path), str(path)))
        # GeoJSON no longer has `crs`, but QGIS still writes it for a projected layer.
        system = (found.get("crs") or {}).get("properties", {}).get("name", "CRS84")
        to_degrees = None if system.endswith(("CRS84", ":4326")) else _projection(system, path)
        features = found["features"] if found["type"] == "FeatureCollection" else [found]
        return [
            Feature({"id": each.get("id")} | (each.get("properties") or {}), each["geometry"], to_degrees)
            if each["type"] == "Feature"
            else Feature({}, each, to_degrees)
            for each in features
        ]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is JSON, but no GeoJSON feature, geometry or collection of features") from None


def _projection(system: str, path: Path) -> Projection:
    import pyproj

    try:
        return pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True).transform
    except pyproj.exceptions.ProjError:
        raise InputError(f"{path} is in an unknown coordinate system; export it in WGS84 (EPSG:4326)") from None


def _kml(content: bytes, path: Path) -> list[Feature]:
    with warnings.catch_warnings(action="ignore"):  # It says that it cannot pretty-print.
        from fastkml import Placemark
        from fastkml.exceptions import FastKMLError
    try:
        document: Any = ElementTree.fromstring(xml_text(content, path))
    except ElementTree.ParseError as error:
        raise InputError(f"{path} cannot be read as KML: {error}") from None

    features = []
    for element in document.findall(".//{*}Placemark"):
        for each in element.iter():
            each.tag = each.tag.rpartition("}")[2]  # Google Earth's older files have namespaces of their own.
        # Lenient parsing would drop a bad ring in silence, and strict parsing of styles would refuse a good one.
        element[:] = [child for child in element if child.tag in _KML_PARTS]
        try:
            mark = Placemark.class_from_element(ns="", element=element, strict=True)
            features.append(Feature(dict(_said_in_kml(mark)), getattr(mark.geometry, "__geo_interface__", None)))
        except (FastKMLError, TypeError, ValueError, RecursionError):
            name = element.findtext("name", "")
            raise InputError(f'{path}: zone "{name}" has coordinates or dates that cannot be read') from None
    return features


def _said_in_kml(mark: Any) -> Iterator[tuple[str, object]]:
    yield from (("name", mark.name), ("description", mark.description))
    for key in ("begin", "end"):
        yield key, getattr(mark.times, key, None)
    for element in mark.extended_data.elements if mark.extended_data else ():
        yield from ((each.name, each.value) for each in getattr(element, "data", [element]) if each.value)


def _shapefile(name: PurePosixPath, members: Mapping[PurePosixPath, bytes], path: Path) -> list[Feature]:
    import shapefile

    table, system, code_page = (members.get(name.with_suffix(suffix)) for suffix in (".dbf", ".prj", ".cpg"))
    to_degrees = _projection(decode(system, str(path)), path) if system else None

    def records(encoding: str) -> list[dict[str, Any]]:
        reader = shapefile.Reader(dbf=io.BytesIO(table or b""), encoding=encoding, encodingErrors="replace")
        return [each.as_dict() if each else {} for each in reader.iterRecords(deleted_as_None=True)]

    try:
        shapes = shapefile.Reader(shp=io.BytesIO(members[name])).shapes()
        geometries = [shape.__geo_interface__ if shape and shape.points else None for shape in shapes]
        if not table:
            return [Feature({}, geometry, to_degrees) for geometry in geometries]
        if code_page:
            encoding = code_page.decode().strip().removeprefix("ANSI ")
        else:
            text = " ".join(str(value) for record in records("latin_1") for value in record.values())
            encoding = encoding_of(text.encode("latin_1"), str(path))
        pairs = zip(records(encoding), geometries, strict=True)
        return [Feature(record, geometry, to_degrees) for record, geometry in pairs if record]
    except (shapefile.ShapefileException, shapefile.GeoJSON_Error, struct.error, LookupError, ValueError) as error:
        raise InputError(f"{path}: {name.name} cannot be read as a shapefile: {error}") from None
