"""Where the time in each behaviour or state was spent, on a grid."""

import math

import numpy as np

from ethostream.models.budgets import sums
from ethostream.models.geodesy import EARTH_RADIUS_M, centre
from ethostream.models.parameters import HOUR
from ethostream.services.views.chart_data.columns import ChartData, evenly, numbers
from ethostream.streams.core.rows import Column, Rows, take

CELLS_ACROSS, SMALLEST_CELL_M, MOST_CELLS = 45, 20, 4000
DEGREE_M = math.radians(EARTH_RADIUS_M)


class LandUse:
    """The hours in each cell of a grid that suits some places. The cells are square at the middle latitude."""

    def __init__(self, lon: Column, lat: Column) -> None:
        self.middle_lon, middle_lat = centre(lon, lat)
        narrowing = max(math.cos(math.radians(middle_lat)), 0.05)
        wide, high = (np.ptp(np.percentile(degrees, [0.5, 99.5])) for degrees in (self._unwrapped(lon), lat))
        self.cell_m = float(f"{max(max(wide * narrowing, high) * DEGREE_M / CELLS_ACROSS, SMALLEST_CELL_M):.1g}")
        self.height = self.cell_m / DEGREE_M
        self.width = self.height / narrowing
        self.cells, self.spent = np.zeros(0, np.int64), np.zeros((0, 3))

    def add(self, rows: Rows) -> "LandUse":
        rows, lon, lat = _placed(rows)
        columns, lines = (
            np.floor(each).astype(np.int64) for each in (self._unwrapped(lon) / self.width, lat / self.height)
        )
        # Whole milliseconds add up the same in any order.
        spent = np.round(rows["chances"] * ((rows["end"] - rows["time"])[:, None] / 1000))
        self.cells, owners = np.unique(np.append(self.cells, (columns << 32) + lines + 2**31), return_inverse=True)
        self.spent = sums(owners, len(self.cells), np.vstack([self.spent, spent]))
        return self

    def data(self) -> ChartData | None:
        """The cells with most time, by their centres."""
        if not len(self.cells):
            return None
        busiest = np.argsort(-self.spent.sum(axis=1), kind="stable")[:MOST_CELLS]
        columns, lines = np.divmod(self.cells[busiest], 2**32)
        return {
            "cell_m": self.cell_m,
            "width": round(self.width, 9),
            "height": round(self.height, 9),
            "lon": numbers((columns + 0.5) * self.width),
            "lat": numbers((lines - 2**31 + 0.5) * self.height),
            "hours": [numbers(category * 1000 / HOUR, 2) for category in self.spent[busiest].T],
        }

    def _unwrapped(self, lon: Column) -> Column:
        return self.middle_lon + (lon - self.middle_lon + 180) % 360 - 180


def hours_by_cell(rows: Rows) -> ChartData | None:
    """On a grid that suits the rows themselves."""
    _, lon, lat = _placed(rows)
    sample = evenly(len(lon), 10_000)
    return LandUse(lon[sample], lat[sample]).add(rows).data() if len(lon) else None


def _placed(rows: Rows) -> tuple[Rows, Column, Column]:
    """The rows that last, are known and have a place, with their longitudes and latitudes."""
    lon, lat = (rows[name if name in (rows.dtype.names or ()) else f"raw_{name}"] for name in ("lon", "lat"))
    known = ~np.isnan(rows["chances"][:, 0]) & ~np.isnan(lon) & (rows["end"] > rows["time"])
    return take(rows, known), lon[known], lat[known]
