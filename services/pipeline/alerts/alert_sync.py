"""Keeps the table of alerts in step with what the rules now give.

An episode that overlaps a stored one of its animal and kind is that alert, though late records may have moved its
times. So an alert keeps its id and its acknowledgement through a rewind, and pages nobody twice.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from ethostream.models.alerts.episodes import OPEN, Episode
from ethostream.models.alerts.kinds import FENCE, KIND_NAMES, SILENT
from ethostream.models.parameters import MINUTE
from ethostream.services.base import clock
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, Column
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.alerts import Alert
from ethostream.streams.store.population import PopulationStore

SLACK = 30 * MINUTE


Values = dict[str, Any]


def sync_alerts(
    population: PopulationStore,
    job: str,
    episodes: Sequence[Episode],
    since: int,
    animals: Collection[int],
    undecided: Collection[tuple[int, str]] = (),
    only_new: bool = False,
) -> None:
    """Open, revise and withdraw a job's alerts.

    Those closed before `since` stay as they are, and so do other animals', and the `undecided` animals and kinds.
    With `only_new`, all that are stored do.
    """
    # Alerts that retention has dropped must not be found again.
    horizon = population.retention.horizon().closed_before
    since = max(since, horizon)
    stored: dict[tuple[int, str], list[Alert]] = defaultdict(list)
    for alert in population.alerts.of_job(job, since, animals):
        stored[alert.animal, alert.kind].append(alert)
    found: dict[tuple[int, str], list[Values]] = defaultdict(list)
    gone = _deleted(population, {episode.animal for episode in episodes})
    for episode in episodes:
        if episode.closed >= since and episode.animal in animals and episode.animal not in gone:
            kind, place = KIND_NAMES[episode.kind], {"lon": None, "lat": None} if math.isnan(episode.lon) else {}
            found[episode.animal, kind].append(episode._asdict() | place | {"kind": kind, "withdrawn": False})

    now, opened, revised = clock.now(), list[Values](), list[tuple[Alert, Alert]]()
    for key in sorted((stored.keys() | found.keys()).difference(undecided)):
        for old, new in _pairs(stored[key], found[key]):
            if old is None:
                opened.append(new)
            elif not only_new and (revision := _revised(old, new, since, horizon, now)) != old:
                revised.append((old, revision))

    population.alerts.revise(*(new for _, new in revised))
    news = [("alert_closed" if old.is_open and not new.is_open else "alert_revised", new) for old, new in revised]
    for new, added in zip(opened, population.alerts.add_all(job, now, opened), strict=True):
        # An alert that names no zone stood for all of its animal's fences, and people have heard of it.
        wholes = (each for each in stored[added.animal, added.kind] if each.zone is None and _overlaps(each, new))
        whole = next(wholes, None) if added.kind == KIND_NAMES[FENCE] else None
        news.append(("alert_opened", population.alerts.answer_as(added, whole) if whole else added))
    announce(population, *news)


def _revised(old: Alert, new: Values, since: int, horizon: int, now: int) -> Alert:
    """A stored alert as its episode now has it. With an empty one it is withdrawn."""
    # An alert that was withdrawn and is back for the same cause is the very one that was answered.
    answered = old.is_open or (old.withdrawn and new.get("began", OPEN) <= old.opened + SLACK)
    if not new:
        # A silence has no transition until it ends, so one whose fixes are gone cannot be found again.
        withdrawn = old.withdrawn or old.kind != KIND_NAMES[SILENT] or old.opened >= horizon
        new = {"withdrawn": withdrawn, "closed": min(old.closed, max(now, old.opened))}
    elif old.opened < since and not old.withdrawn:
        new = {"closed": new["closed"], "zone": new["zone"]}
    return old._replace(**new, acknowledged=None if new["closed"] == OPEN and not answered else old.acknowledged)


def being_recomputed(population: PopulationStore, animals: Column, stages: Sequence[str]) -> set[int]:
    """The animals whose alerts must wait: in a rewind one has only its earlier rows, and at first none."""
    waiting = set[int]()
    for progress in map(population.progress, stages):
        waiting.update(progress.dirty(animals)["animal"].tolist())
        strangers = population.progress(INTAKE).load(progress.strangers(animals))
        waiting.update(strangers["animal"][strangers["until"] > EARLIEST].tolist())
    return waiting


def _deleted(population: PopulationStore, animals: Collection[int]) -> set[int]:
    """The deleted animals not heard since. Their rows stay until the deletion has passed through the stages."""
    fixes = population.series(FIXES)
    return {
        animal
        for animal, time in population.animals.deletions().items()
        if animal in animals and not (fixes.last_row(animal)["received"] > time).any()
    }


def _pairs(stored: list[Alert], found: list[Values]) -> Iterator[tuple[Alert | None, Values]]:
    """Match episodes with stored alerts. A new episode has no alert, and an alert to withdraw has an empty episode."""
    unclaimed, matched = {alert.id: alert for alert in stored}, dict[int, Alert]()
    still_open = [alert for alert in stored if alert.is_open]
    by_opening = defaultdict(list)
    for alert in stored:
        by_opening[alert.opened].append(alert)

    def claim(candidates: Callable[[Values], Iterable[Alert]]) -> None:
        for index, new in enumerate(found):
            fitting = (each for each in candidates(new) if each.id in unclaimed and each.zone in (None, new["zone"]))
            if index not in matched and (alert := next(fitting, None)):
                matched[index] = unclaimed.pop(alert.id)

    # Where several alerts have become one, the open one stays, since people may have answered it.
    claim(lambda new: (each for each in still_open if new["closed"] == OPEN and new["opened"] <= each.opened))
    claim(lambda new: by_opening[new["opened"]])
    claim(lambda new: (each for each in still_open if new["closed"] == OPEN))
    claim(lambda new: (each for each in unclaimed.values() if _overlaps(each, new)))
    yield from ((matched.get(index), new) for index, new in enumerate(found))
    yield from ((alert, {}) for alert in unclaimed.values())


def _overlaps(alert: Alert, new: Values) -> bool:
    return bool(alert.opened - SLACK <= new["closed"] and new["opened"] - SLACK <= alert.closed)


def announce(population: PopulationStore, *news: tuple[str, Alert]) -> None:
    """Log events, each a kind and its alert."""
    if news:
        kinds, alerts = zip(*news, strict=True)
        population.events.add_all(clock.now(), zip(kinds, alerts_as_json(population, alerts), strict=True))
