"""Tables as JSON, Parquet and GeoJSON."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

import polars as pl
import shapely

from ethostream.services.base.choices import Format
from ethostream.services.base.shelf import LongTable, pieces_of
from ethostream.services.base.tables import time_formats, with_times_as, write_csv
from ethostream.streams.core.rows import Column


def with_text_times(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.Datetime("us", "UTC")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))


def to_json_lines(table: pl.DataFrame) -> list[str]:
    return with_text_times(table).select(pl.struct(pl.all()).struct.json_encode()).to_series().to_list()


def has_places(table: pl.DataFrame) -> bool:
    return _has_shapes(table) or {"lon", "lat"} <= set(table.columns)


def _has_shapes(table: pl.DataFrame) -> bool:
    return table.schema.get("geometry") == pl.Binary


def geometries(table: pl.DataFrame) -> Column:
    """Each row's shape: its `geometry`, which is WKB, or else the point at its `lon` and `lat`. None if it has none."""
    if _has_shapes(table):
        shapes: Column = shapely.from_wkb(table["geometry"].to_numpy())
    else:
        shapes = shapely.points(table.select("lon", "lat").to_numpy().astype(float))
        shapes[table["lon"].is_null().to_numpy()] = None
    return shapes


def to_geojson(table: pl.DataFrame) -> str:
    """A table that has places, as a FeatureCollection."""
    return "".join(_geojson_text(table))


def _geojson_text(table: pl.DataFrame | LongTable) -> Iterator[str]:
    formats = time_formats(table)
    yield '{"type":"FeatureCollection","features":['
    for number, piece in enumerate(filter(len, pieces_of(table))):
        yield "," * (number > 0) + _features(piece, formats)
    yield "]}"


def _features(table: pl.DataFrame, formats: Mapping[str, str]) -> str:
    if _has_shapes(table):
        shapes = pl.Series(shapely.to_geojson(geometries(table)).tolist(), dtype=pl.String)
    else:
        point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat")).struct.json_encode()
        shapes = table.select(pl.when(pl.col("lon").is_not_null()).then(point)).to_series()
    properties = with_times_as(table.drop("geometry", strict=False), formats).to_struct().struct.json_encode()
    features = '{"type":"Feature","geometry":' + shapes.fill_null("null") + ',"properties":' + properties + "}"
    return ",".join(features.to_list())


def from_geojson(text: str) -> pl.DataFrame:
    """A FeatureCollection as a table with a column `geometry`."""
    rows = [
        each["properties"] | {"geometry": each["geometry"] and shapely.from_geojson(json.dumps(each["geometry"])).wkb}
        for each in json.loads(text)["features"]
    ]
    return pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema={"geometry": pl.Binary})


def write_table(table: pl.DataFrame | LongTable, path: Path, file_format: Format) -> None:
    """The path's suffix becomes the format's. A table that has no places cannot be GeoJSON, and stays CSV."""
    if file_format is Format.PARQUET:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            files = []
            for number, piece in enumerate(pieces_of(table)):
                files.append(Path(folder, str(number)))
                piece.write_parquet(files[-1], compression="lz4")
            pl.scan_parquet(files, glob=False, hive_partitioning=False).sink_parquet(path.with_suffix(".parquet"))
    elif file_format is Format.GEOJSON and has_places(next(pieces_of(table))):
        with path.with_suffix(".geojson").open("w", encoding="utf-8") as file:
            file.writelines(chain(_geojson_text(table), "\n"))
    else:
        write_csv(table, path)
