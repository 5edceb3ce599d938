"""Other libraries' data frames, to Polars and back. pandas and GeoPandas are imported only by those who use them."""

import sys
from typing import TYPE_CHECKING, Any

import polars as pl
import shapely

from ethostream.services.base.errors import InputError
from ethostream.services.base.formats import geometries, has_places

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

WGS84 = "EPSG:4326"


def as_polars(frame: object) -> pl.DataFrame | None:
    """Return a Polars, pandas or GeoPandas frame as a Polars one, and None for anything else."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    pandas = sys.modules.get("pandas")
    return _from_pandas(frame) if pandas and isinstance(frame, pandas.DataFrame) else None


def to_geopandas(table: pl.DataFrame) -> "GeoDataFrame":
    """Convert a table that has `lon` and `lat`, or `geometry`, to a GeoDataFrame in WGS84."""
    try:
        import geopandas
    except ImportError as error:
        raise ImportError("to_geopandas needs GeoPandas: pip install geopandas") from error
    if not isinstance(table, pl.DataFrame) or not has_places(table):
        raise InputError("only a Polars table with lon and lat, or with geometry, can become a GeoDataFrame")
    columns = {column.name: _to_pandas(column) for column in table.drop("geometry", strict=False).iter_columns()}
    return geopandas.GeoDataFrame(columns, geometry=geometries(table), crs=WGS84)


# Polars' own conversions need PyArrow, which neither pandas nor GeoPandas brings.
def _to_pandas(column: pl.Series) -> Any:
    import pandas

    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        return pandas.Series(column.to_numpy()).dt.tz_localize("UTC")
    return pandas.Series(column.to_list() if column.dtype.is_nested() else column.to_numpy())


def _from_pandas(frame: Any) -> pl.DataFrame:
    # MovingPandas and others keep the time, or the animal, in the index.
    if frame.index.name is None and frame.index.dtype.kind == "M":
        frame = frame.rename_axis("time")
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    if len(repeated := frame.columns[frame.columns.astype(str).duplicated()]):
        raise InputError(f"the frame has more than one column called {repeated[0]}")
    shapes = getattr(frame, "active_geometry_name", None)
    columns = {str(name): _series(frame[name]) for name in frame.columns if name != shapes}
    return pl.DataFrame(columns | (_coordinates(frame.geometry) if shapes else {}))


def _series(column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None):
        return pl.Series(column.dt.tz_convert(None).to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if column.dtype.kind == "f":
        return pl.Series(column.to_numpy(na_value=float("nan")), nan_to_null=True)
    return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)


def _coordinates(points: Any) -> dict[str, pl.Series]:
    """Points that name no coordinate system are read as columns called x and y would be."""
    places = points.where(~points.is_empty)
    if others := set(places.geom_type.dropna()) - {"Point"}:
        raise InputError(f"the frame's geometry must be points, one a fix, but it has a {min(others)}")
    names, shapes = (("lon", "lat"), places.to_crs(WGS84)) if places.crs else (("x", "y"), places)
    axes = shapely.get_x(shapes.to_numpy()), shapely.get_y(shapes.to_numpy())
    return {name: pl.Series(axis, nan_to_null=True) for name, axis in zip(names, axes, strict=True)}
