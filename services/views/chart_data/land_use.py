"""Where the time in each behaviour or state was spent, on a grid."""

import math

import numpy as np

from ethostream.models.geodesy import EARTH_RADIUS_M, centre
from ethostream.models.parameters import HOUR
from ethostream.services.views.chart_data.columns import ChartData, evenly, numbers
from ethostream.streams.core.rows import Rows

CELLS_ACROSS, SMALLEST_CELL_M, MOST_CELLS = 45, 20, 4000
DEGREE_M = math.radians(EARTH_RADIUS_M)


def hours_by_cell(rows: Rows) -> ChartData | None:
    """The cells with most time, by their centres. They are square at the middle latitude."""
    fields = rows.dtype.names or ()
    lon, lat = (rows[name if name in fields else f"raw_{name}"] for name in ("lon", "lat"))
    known = ~np.isnan(rows["chances"][:, 0]) & ~np.isnan(lon) & (rows["end"] > rows["time"])
    if not known.any():
        return None
    lon, lat, hours = (
        lon[known],
        lat[known],
        rows["chances"][known] * ((rows["end"] - rows["time"])[known, None] / HOUR),
    )
    sample = evenly(len(lon), 10_000)
    middle_lon, middle_lat = centre(lon[sample], lat[sample])
    lon = middle_lon + (lon - middle_lon + 180) % 360 - 180
    narrowing = max(math.cos(math.radians(middle_lat)), 0.05)
    wide, high = (np.ptp(np.percentile(degrees[sample], [0.5, 99.5])) for degrees in (lon, lat))
    cell_m = float(f"{max(max(wide * narrowing, high) * DEGREE_M / CELLS_ACROSS, SMALLEST_CELL_M):.1g}")
    height = cell_m / DEGREE_M
    width = height / narrowing

    columns, lines = np.floor(lon / width).astype(np.int64), np.floor(lat / height).astype(np.int64)
    _, firsts, cells = np.unique((columns << 32) + lines, return_index=True, return_inverse=True)
    totals = np.array([np.bincount(cells, category) for category in hours.T])
    busiest = np.argsort(-totals.sum(axis=0), kind="stable")[:MOST_CELLS]
    return {
        "cell_m": cell_m,
        "width": round(width, 9),
        "height": round(height, 9),
        "lon": numbers((columns[firsts[busiest]] + 0.5) * width),
        "lat": numbers((lines[firsts[busiest]] + 0.5) * height),
        "hours": [numbers(category[busiest], 2) for category in totals],
    }
