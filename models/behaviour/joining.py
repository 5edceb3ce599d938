"""Sets a motion sensor's windows beside the intervals between fixes: within them, or where there are none."""

import numpy as np

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.windows import WINDOW
from ethostream.models.compiled import Array, kernel

JOINED = np.dtype(
    [*WINDOW.descr, ("observed", "?"), ("raw_lon", "f8"), ("raw_lat", "f8"), ("features", "f4", len(FEATURES))]
)
"""A window with the features of the interval that holds it. If it is not `observed` there is none, and they are NaN."""
_OF_POSITIONS = ("raw_lon", "raw_lat", "features")


def joined(windows: Array, intervals: Array | None = None, holding: Array | None = None) -> Array:
    """Return JOINED rows. `holding` has each window's interval, or -1; by default that which covers half of it."""
    rows = np.zeros(len(windows), JOINED)
    for name in WINDOW.names or ():
        rows[name] = windows[name]
    for name in _OF_POSITIONS:
        rows[name] = np.nan
    if intervals is not None:
        if holding is None:
            holding, (interval, window, shared) = np.full(len(windows), -1), overlaps(intervals, windows).T
            mostly = intervals["observed"][interval] & (2 * shared >= (windows["end"] - windows["time"])[window])
            holding[window[mostly]] = interval[mostly]
        rows["observed"] = within = holding >= 0
        for name in _OF_POSITIONS:
            rows[name][within] = intervals[name][holding[within]]
    return rows


def overlaps(intervals: Array, windows: Array) -> Array:
    """Return a row for each interval and window that overlap: their indices, and the time that they share.

    Both are in the order of animal and time. A window whose level cannot be judged is left out.
    """
    spans = (np.column_stack([rows[name] for name in ("animal", "time", "end")]) for rows in (intervals, windows))
    pairs = _overlaps(*spans)
    judged: Array = pairs[~np.isnan(windows["motion"][:, 0][pairs[:, 1]])]
    return judged


@kernel
def _overlaps(intervals: Array, windows: Array) -> Array:
    pairs, count, interval, window = np.zeros((len(intervals) + len(windows), 3), np.int64), 0, 0, 0
    while interval < len(intervals) and window < len(windows):
        (animal, start, end), (wearer, since, until) = intervals[interval], windows[window]
        if animal == wearer and min(end, until) > max(start, since):
            pairs[count, 0], pairs[count, 1], pairs[count, 2] = interval, window, min(end, until) - max(start, since)
            count += 1
        if (animal, end) <= (wearer, until):
            interval += 1
        else:
            window += 1
    return pairs[:count]


def timeline(intervals: Array, windows: Array) -> tuple[Array, Array]:
    """Lay one animal's windows into the time that no interval accounts for, and cover the time between with gaps.

    Returns the borders of the rows, and for each its source: the index of an interval, that of a window after all
    intervals, or -1 for a gap that neither has. The ride of an animal that was carried stays a gap.
    """
    borders = np.unique(np.concatenate([rows[name] for rows in (intervals, windows) for name in ("time", "end")]))
    interval, window = _covering(intervals, borders[:-1]), _covering(windows, borders[:-1])
    settled = ~np.isnan(intervals["chances"][:, 0])
    settled[:-1] |= intervals["carried"][1:]
    judged = np.append(~np.isnan(windows["chances"][:, 0]), False)[window]
    sources = np.where(judged & ~np.append(settled, False)[interval], len(intervals) + window, interval)
    firsts = np.flatnonzero(np.diff(sources, prepend=-2))
    return np.append(borders[firsts], borders[-1:]), sources[firsts]


def _covering(rows: Array, times: Array) -> Array:
    """The index of the row that holds each time, or -1."""
    found = np.searchsorted(rows["end"], times, "right")
    return np.where(np.append(rows["time"], np.iinfo(np.int64).max)[found] <= times, found, -1)
