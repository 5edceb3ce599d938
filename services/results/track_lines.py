"""Tracks as lines for a GIS: one row for each stretch of an animal's track between gaps."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import shapely

from ethostream.models.behaviour.daily import steps_m
from ethostream.services.base.columns import rounded
from ethostream.services.results.tracks import Tracks
from ethostream.streams.core.rows import Rows

FILE = "tracks.geojson"
SCHEMA = pl.Schema(
    {
        "animal": pl.String(),
        **dict.fromkeys(("start", "end"), pl.Datetime("us", "UTC")),
        **dict.fromkeys(("fixes", "distance_m"), pl.Int64()),
        "geometry": pl.Binary(),
    }
)


def table(tracks: Tracks) -> pl.DataFrame:
    """A lone fix between two gaps makes no line."""
    rows = [
        (name, *stretch["time"][[0, -1]].tolist(), len(stretch), round(steps_m(stretch).sum()), _line(stretch).wkb)
        for name, track in tracks.each()
        for stretch in np.split(track, np.flatnonzero(tracks.gaps(track)) + 1)
        if len(stretch) > 1
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row")


def _line(stretch: Rows) -> shapely.Geometry:
    return shapely.multilinestrings([shapely.linestrings(rounded(part)) for part in _cut_at_180(stretch)])


def _cut_at_180(stretch: Rows) -> Iterator[Rows]:
    points, first, entry = np.column_stack([stretch["lon"], stretch["lat"]]), 0, np.zeros((0, 2))
    for last in np.flatnonzero(np.abs(np.diff(stretch["lon"])) > 180).tolist():
        (lon, lat), (next_lon, next_lat) = points[last : last + 2]
        edge = np.copysign(180, lon)
        crossing = np.interp(0, [-abs(edge - lon), abs(edge + next_lon)], [lat, next_lat])
        yield np.vstack([entry, points[first : last + 1], [edge, crossing]])
        first, entry = last + 1, np.array([[-edge, crossing]])
    yield np.vstack([entry, points[first:]])
