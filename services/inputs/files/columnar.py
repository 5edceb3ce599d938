"""Reads Parquet and Feather, with their geometries, as sheets."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import sheets
from ethostream.services.inputs.files.sheets import Sheet, as_block

PARQUET, FEATHER = (".parquet", ".geoparquet"), (".feather", ".arrow")


def columnar_sheet(path: Path) -> Sheet:
    is_parquet = path.suffix.lower() in PARQUET

    @contextmanager
    def reading() -> Iterator[None]:
        try:
            with sheets.naming_faults(path):
                yield
        except (pl.exceptions.PolarsError, ValueError, AttributeError) as error:
            kind = "Parquet" if is_parquet else "Feather"
            raise InputError(f"{path} cannot be read as {kind}: {str(error).splitlines()[0]}") from None

    with reading():
        table = (pl.scan_parquet if is_parquet else pl.scan_ipc)(path.resolve(), glob=False, hive_partitioning=False)
        types = table.collect_schema()
        crs = _geoparquet_crs(path) if is_parquet else _geoarrow_crs(types)

    def body(_: int, __: Sequence[str], columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        text = table.select(_as_text(pl.nth(place), types.dtypes()[place]).alias(str(place)) for place in columns)
        start = 0
        while True:
            with reading():
                block = text.slice(start, sheets.ROWS_A_BLOCK).collect()
            if not len(block):
                return
            yield as_block(block, start + 1)
            start += len(block)

    return Sheet(str(path), path.stem, [types.names()], body, crs=crs)


def _geoparquet_crs(path: Path) -> str | None:
    with path.open("rb") as file:
        geo = json.loads(pl.read_parquet_metadata(file).get("geo", "{}"))
    return _crs_text(geo.get("columns", {}).get(geo.get("primary_column"), {}).get("crs"))


def _geoarrow_crs(types: pl.Schema) -> str | None:
    shapes = (kind for kind in types.dtypes() if isinstance(kind, pl.Extension) and "geoarrow" in kind.ext_name())
    return next((_crs_text(json.loads(kind.ext_metadata() or "{}").get("crs")) for kind in shapes), None)


def _crs_text(crs: object) -> str | None:
    return crs if crs is None or isinstance(crs, str) else json.dumps(crs)


def _as_text(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if isinstance(kind, pl.Extension):
        return _as_text(column.ext.storage(), kind.ext_storage())  # type: ignore[arg-type]
    if isinstance(kind, pl.Struct) and [each.name for each in kind.fields[:2]] == ["x", "y"]:
        return pl.format("POINT ({} {})", column.struct["x"], column.struct["y"])
    if kind == pl.Binary:
        return column.bin.encode("hex")
    if kind.is_nested() or kind == pl.Duration:
        return pl.when(column.is_not_null()).then(pl.lit(f"a {kind.base_type()}"))
    if isinstance(kind, pl.Datetime) and kind.time_zone:
        return column.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    # An id column with a gap in it is often stored as floats.
    return column.cast(pl.String).str.strip_suffix(".0") if kind.is_float() else column.cast(pl.String)


# Else Polars warns of them, and drops the coordinate system.
for name in ("geoarrow.wkb", "geoarrow.wkt", "geoarrow.point"):
    pl.register_extension_type(name, pl.Extension)
