"""Tables as JSON, Parquet and GeoJSON."""

import json
from pathlib import Path

import polars as pl
import shapely

from ethostream.services.base.choices import Format
from ethostream.services.base.tables import with_uniform_times, write_csv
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
    if _has_shapes(table):
        shapes = pl.Series(shapely.to_geojson(geometries(table)).tolist(), dtype=pl.String)
    else:
        point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat")).struct.json_encode()
        shapes = table.select(pl.when(pl.col("lon").is_not_null()).then(point)).to_series()
    properties = with_uniform_times(table.drop("geometry", strict=False)).to_struct().struct.json_encode()
    features = '{"type":"Feature","geometry":' + shapes.fill_null("null") + ',"properties":' + properties + "}"
    return f'{{"type":"FeatureCollection","features":[{",".join(features.to_list())}]}}'


def from_geojson(text: str) -> pl.DataFrame:
    """A FeatureCollection as a table with a column `geometry`."""
    rows = [
        each["properties"] | {"geometry": each["geometry"] and shapely.from_geojson(json.dumps(each["geometry"])).wkb}
        for each in json.loads(text)["features"]
    ]
    return pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema={"geometry": pl.Binary})


def write_table(table: pl.DataFrame, path: Path, file_format: Format) -> None:
    """The path's suffix becomes the format's. A table that has no places cannot be GeoJSON, and stays CSV."""
    if file_format is Format.PARQUET:
        table.write_parquet(path.with_suffix(".parquet"))
    elif file_format is Format.GEOJSON and has_places(table):
        path.with_suffix(".geojson").write_text(to_geojson(table) + "\n", encoding="utf-8")
    else:
        write_csv(table, path)
