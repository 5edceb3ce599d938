"""Tables as JSON, Parquet and GeoJSON."""

from pathlib import Path

import polars as pl

from ethostream.services.base.choices import Format
from ethostream.services.base.tables import write_csv


def with_text_times(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.Datetime("us", "UTC")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))


def to_json_lines(table: pl.DataFrame) -> list[str]:
    return with_text_times(table).select(pl.struct(pl.all()).struct.json_encode()).to_series().to_list()


def write_table(table: pl.DataFrame, path: Path, file_format: Format) -> None:
    """The path's suffix becomes the format's. A table that has no positions cannot be GeoJSON, and stays CSV."""
    if file_format is Format.PARQUET:
        table.write_parquet(path.with_suffix(".parquet"))
    elif file_format is Format.GEOJSON and {"lon", "lat"} <= set(table.columns):
        point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
        geometry = pl.when(pl.col("lon").is_not_null()).then(point)
        features = with_text_times(table).select(
            type=pl.lit("Feature"), geometry=geometry, properties=pl.struct(pl.all())
        )
        text = f'{{"type":"FeatureCollection","features":{features.write_json()}}}\n'
        path.with_suffix(".geojson").write_text(text, encoding="utf-8")
    else:
        write_csv(table, path)
