"""Makes episodes of the watch's transitions. A hint becomes an alert when enough of the group show it together."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from ethostream.models.alerts.episodes import OPEN, Episode
from ethostream.models.alerts.kinds import FENCE, HIGH_ACTIVITY, KIND_NAMES, OVER_FENCE, RUNNING
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.reasons import reason_for
from ethostream.models.compiled import Array
from ethostream.models.parameters import MINUTE

TOGETHER_WITHIN = 30 * MINUTE
"""Each animal has a fix in this time, also on slow collars."""


def episodes_of(
    transitions: Array, groups: Array, sizes: Mapping[int, int], zones: Mapping[int, str], parameters: AlertParameters
) -> list[Episode]:
    """The alerts in these transitions. `groups` has the animal's group at each, and `sizes` each group's size."""
    closings, found = _closings(transitions), []
    for index in np.flatnonzero(transitions["opens"] & np.isin(transitions["signal"], list(KIND_NAMES))).tolist():
        row = transitions[index]
        kind = int(row["signal"])
        found.append(
            _episode(row, kind, row["time"], closings[index], reason_for(row, zones), KIND_NAMES[kind], parameters)
        )

    for group in np.unique(groups).tolist():
        opens = transitions["opens"] & (groups == group)
        running = max(parameters.together, math.ceil(parameters.running_share * sizes.get(group, 0)))
        for hint, kind, name, witnesses, needed in (
            (OVER_FENCE, FENCE, "fence", (OVER_FENCE, FENCE), parameters.together),
            (RUNNING, HIGH_ACTIVITY, "running", (RUNNING,), running),
        ):
            for index, time in _confirmed(
                transitions, np.flatnonzero(opens & np.isin(transitions["signal"], witnesses)), needed
            ):
                row = transitions[index]
                if row["signal"] == hint and (hint == RUNNING or time < closings[index]):
                    reason = f"{reason_for(row, zones)} So are at least {needed - 1} others of its group."
                    closed = max(closings[index], time + TOGETHER_WITHIN) if hint == RUNNING else closings[index]
                    found.append(_episode(row, kind, time, closed, reason, name, parameters))
    return _merged(found)


def _episode(
    row: Array, kind: int, opened: int, closed: int, reason: str, name: str, parameters: AlertParameters
) -> Episode:
    place = float(row["lon"]), float(row["lat"])
    return Episode(
        int(row["animal"]), kind, int(opened), int(closed), int(row["began"]), *place, reason, name in parameters.urgent
    )


def _closings(transitions: Array) -> Array:
    """The time of each transition's next one, of the same animal and signal."""
    order = np.lexsort((transitions["signal"], transitions["animal"]))
    ordered, closings = transitions[order], np.full(len(order), OPEN)
    same = (ordered["animal"][1:] == ordered["animal"][:-1]) & (ordered["signal"][1:] == ordered["signal"][:-1])
    closings[order[:-1][same]] = ordered["time"][1:][same]
    return closings


def _confirmed(transitions: Array, openings: Array, needed: int) -> Iterator[tuple[int, int]]:
    """The openings that have enough company, each with the time at which that is known."""
    order = openings[np.argsort(transitions["time"][openings], kind="stable")]
    times, animals = transitions["time"][order].tolist(), transitions["animal"][order].tolist()
    company: dict[int, int] = defaultdict(int)
    oldest = unconfirmed = 0
    for newest, time in enumerate(times):
        company[animals[newest]] += 1
        while time - times[oldest] > TOGETHER_WITHIN:
            company[animals[oldest]] -= 1
            if not company[animals[oldest]]:
                del company[animals[oldest]]
            oldest += 1
        if len(company) >= needed:
            yield from ((int(index), time) for index in order[max(oldest, unconfirmed) : newest + 1])
            unconfirmed = newest + 1


def _merged(episodes: list[Episode]) -> list[Episode]:
    """Merge an animal's episodes of one kind that overlap, with the earliest's reason."""
    merged: list[Episode] = []
    for episode in sorted(episodes, key=lambda each: (*each[:4], each.reason)):
        if merged and merged[-1][:2] == episode[:2] and episode.opened < merged[-1].closed:
            merged[-1] = merged[-1]._replace(closed=max(merged[-1].closed, episode.closed))
        else:
            merged.append(episode)
    return merged
