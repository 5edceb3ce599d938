"""One animal over a period: its track, what it did, and what its sensors said."""

from collections.abc import Mapping

import numpy as np

from ethostream.models.behaviour.daily import sums_between
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.views.chart_data.columns import ChartData, evenly, likeliest, moments, numbers
from ethostream.streams.core.records import ACTIVITY, DIVES, HAULOUTS, LABELS
from ethostream.streams.core.rows import Column, Rows, take

SENSORS = {HAULOUTS.name: None, DIVES.name: "dive_fraction", ACTIVITY.name: "inactive_fraction"}
MOST_LABELS = MOST_HAULOUTS = 500


def timeline(rows: Mapping[str, Rows], since: int, until: int, points: int, bins: int) -> ChartData:
    """From the animal's rows of each stream. The track is thinned to about so many `points`.

    A lane gives, for each of its categories, the per cent of each of the equal `bins`. What is left over is unknown.
    """
    borders = since + np.linspace(0, until - since, bins + 1).round().astype(np.int64)
    kinds = [name for name in (BEHAVIOUR.name, STATES.name) if name in rows]
    lanes = {name: _lane(rows[name], rows[name]["chances"], borders) for name in kinds}
    for name, field in SENSORS.items():
        if len(spans := rows[name]):
            shares = np.column_stack([spans[field], 1 - spans[field]]) if field else np.ones((len(spans), 1))
            lanes[name] = _lane(spans, shares, borders)
    labels = rows[LABELS.name][evenly(len(rows[LABELS.name]), MOST_LABELS)]
    haulouts = rows[HAULOUTS.name][-MOST_HAULOUTS:]
    return {
        "since": since // 1000,
        "until": until // 1000,
        "fixes": len(rows[POSITIONS.name]),
        "outliers": int(rows[POSITIONS.name]["outlier"].sum()),
        "track": _track(rows[POSITIONS.name], {name: rows[name] for name in kinds}, points),
        "lanes": lanes,
        "haulouts": {"start": moments(haulouts["time"]), "end": moments(haulouts["end"])},
        "labels": {
            "start": moments(labels["time"]),
            "end": moments(labels["end"]),
            "behaviour": [BEHAVIOURS.index(name.decode()) for name in labels["behaviour"]],
        },
    }


def _track(positions: Rows, activities: Mapping[str, Rows], points: int) -> ChartData:
    positions = take(positions, ~np.isnan(positions["lon"]))
    outliers = np.flatnonzero(positions["outlier"])
    kept = take(positions, np.union1d(evenly(len(positions), points), outliers[evenly(len(outliers), points // 20)]))
    return {
        "time": moments(kept["time"]),
        **{name: numbers(kept[name]) for name in ("lon", "lat", "raw_lon", "raw_lat")},
        "radius95_m": numbers(kept["radius95_m"], 0),
        "outlier": kept["outlier"].astype(int).tolist(),
        **{name: _leading_up_to(kept["time"], rows).tolist() for name, rows in activities.items()},
    }


def _leading_up_to(times: Column, rows: Rows) -> Column:
    """The category of the row that holds each time or ends at it. The newest fixes may not yet fill a row."""
    if not len(rows):
        return np.full(len(times), -1)
    holding = take(rows, np.minimum(np.searchsorted(rows["end"], times), len(rows) - 1))
    reach = 2 * holding["end"] - holding["time"]
    return np.where((holding["time"] <= times) & (times <= reach), likeliest(holding), -1)


def _lane(rows: Rows, shares: Column, borders: Column) -> list[list[int]]:
    # A sensor's spans may overlap, and then the earlier one counts.
    ends = np.maximum.accumulate(rows["end"])
    starts = np.maximum(rows["time"], np.append(rows["time"][:1], ends[:-1]))
    lasting = ends > starts
    spent = np.zeros((len(borders) - 1, shares.shape[1]))
    if lasting.any():
        amounts = np.nan_to_num(shares[lasting]) * (ends - starts)[lasting, None]
        spent = sums_between(borders, starts[lasting], ends[lasting], amounts)
    # Rounding the running total keeps the categories from adding up to more than the whole.
    stacked = np.round(100 * spent.cumsum(axis=1) / np.maximum(np.diff(borders), 1)[:, None]).astype(int)
    percent: list[list[int]] = np.diff(stacked, prepend=0).T.tolist()
    return percent
