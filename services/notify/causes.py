"""Sorts alerts into events, so that twenty cows through one gate make one message."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ethostream.models.alerts.kinds import KINDS
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.parameters import MINUTE
from ethostream.streams.core.rows import Column
from ethostream.streams.store.alerts import Alert

ONE_CAUSE_WITHIN = 30 * MINUTE
MOST_APART = 5
"""More events of one kind than this, all new at once, are told as one."""


def threads_for(news: Sequence[Alert], running: Mapping[int, Sequence[Alert]]) -> dict[int, list[Alert]]:
    """Give new alerts by their thread: a running one of the same cause, or else one with the id of its first alert."""
    alike: dict[object, list[tuple[int | None, Alert]]] = defaultdict(list)
    for thread, alert in [*((n, each) for n, own in running.items() for each in own), *((None, each) for each in news)]:
        alike[alert.kind, alert.urgent, alert.zone or 0, alert.animal == 0 and alert.id].append((thread, alert))
    found: dict[int, list[Alert]] = defaultdict(list)
    for members in alike.values():
        alerts = [alert for _, alert in members]
        threads = _link(alerts, [thread for thread, _ in members if thread is not None])
        fresh = list(dict.fromkeys(thread for thread in threads if thread not in running))
        for (known, alert), thread in zip(members, threads, strict=True):
            if known is None:
                found[fresh[0] if len(fresh) > MOST_APART and thread not in running else thread].append(alert)
    return found


def apart_m(vectors: Column, vector: Column) -> Column:
    """The distances of places from one other, all as unit vectors. A chord is the arc at the lengths that matter."""
    metres: Column = EARTH_RADIUS_M * np.linalg.norm(vectors - vector, axis=1)
    return metres


def vectors_of(places: Sequence[tuple[float | None, float | None]]) -> Column:
    return to_vectors(*np.array(places, float).reshape(-1, 2).T.copy())


def _link(alerts: Sequence[Alert], known: Sequence[int]) -> list[int]:
    """Give each alert the thread of the first before it with its cause. That of the first few is `known`."""
    threads, reach_m = list(known), KINDS[alerts[0].kind].one_cause_within_m
    began, vectors = np.array([each.began for each in alerts]), vectors_of([(each.lon, each.lat) for each in alerts])
    for index in range(len(known), len(alerts)):
        near = np.nan_to_num(apart_m(vectors[:index], vectors[index])) < reach_m
        mates = np.flatnonzero(near & (np.abs(began[:index] - began[index]) <= ONE_CAUSE_WITHIN))
        threads.append(threads[mates[0]] if len(mates) else alerts[index].id)
    return threads
