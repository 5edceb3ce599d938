"""Home ranges: one row an animal and level. An animal that has no range gets its rows too, with the reason."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl
import shapely

from ethostream.models.parameters import DAY, SECOND
from ethostream.models.ranges.home_range import LEVELS, NoRangeError, home_range
from ethostream.streams.core.rows import Rows

FILE = "ranges.geojson"
SCHEMA = pl.Schema(
    {
        "animal": pl.String(),
        **dict.fromkeys(("level", "area_km2", "low95_km2", "high95_km2"), pl.Float64()),
        **dict.fromkeys(("start", "end"), pl.Datetime("us", "UTC")),
        "fixes": pl.Int64(),
        "effective_fixes": pl.Float64(),
        "crossing_days": pl.Float64(),
        "model": pl.String(),
        "note": pl.String(),
        "geometry": pl.Binary(),
    }
)
ENOUGH_EFFECTIVE_FIXES = 10
FEW_CROSSINGS = "it has crossed its range only a few times, so the true one may be larger than the interval says"


def table(tracks: Iterable[tuple[str, Rows]], levels: Sequence[float] = LEVELS) -> pl.DataFrame:
    """Estimate the range of each named track."""
    return pl.DataFrame([row for name, track in tracks for row in _rows(name, track, levels)], SCHEMA)


def _rows(name: str, track: Rows, levels: Sequence[float]) -> Iterator[dict[str, Any]]:
    start, end = track["time"][[0, -1]].tolist() if len(track) else (None, None)
    about = {"animal": name, "start": start, "end": end, "fixes": len(track)}
    try:
        contours, model = home_range(track, levels)
    except NoRangeError as reason:
        yield from (about | {"level": level, "note": str(reason)} for level in levels)
        return
    about |= {
        "effective_fixes": round(model.effective_fixes, 1),
        "crossing_days": _significant(model.process.crossing_s * SECOND / DAY) or None,
        "model": model.process.name,
        "note": FEW_CROSSINGS if model.effective_fixes < ENOUGH_EFFECTIVE_FIXES else None,
    }
    for each in contours:
        areas = {"area_km2": each.area_m2, "low95_km2": each.low95_m2, "high95_km2": each.high95_m2}
        in_km2 = {column: _significant(area / 1e6) for column, area in areas.items()}
        yield (
            about
            | in_km2
            | {"level": each.level, "geometry": shapely.multipolygons(shapely.get_parts(each.outline)).wkb}
        )


def _significant(value: float) -> float:
    return float(f"{value:.4g}")
