"""Keeps the table of alerts in step with what the rules now give.

An episode that overlaps a stored one of its animal and kind is that alert, though late records may have moved its
times. So an alert keeps its id and its acknowledgement through a rewind, and pages nobody twice.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, insert, select, update

from ethostream.models.alerts.episodes import OPEN, Episode
from ethostream.models.alerts.parameters import KINDS
from ethostream.models.parameters import MINUTE
from ethostream.services.base import clock
from ethostream.services.populations.alerts import describe
from ethostream.streams.core.records import FIXES
from ethostream.streams.store import events, retention
from ethostream.streams.store.alert_tables import alerts
from ethostream.streams.store.schema import deletions
from ethostream.streams.store.series import Series
from ethostream.streams.store.sql_arrays import among

SLACK = 30 * MINUTE


def sync_alerts(
    db: Connection,
    population: int,
    origin: str,
    episodes: Sequence[Episode],
    since: int,
    animals: Collection[int],
) -> None:
    """Alerts that closed before `since`, and those of other animals, are left as they are."""
    # Alerts that retention has dropped must not be found again.
    since = max(since, retention.load(db, population).closed_before)
    stored: dict[tuple[int, str], list[RowMapping]] = defaultdict(list)
    own = select(alerts).where(*_own(population, origin, since), among(db, alerts.c.animal, animals))
    for row in db.execute(own.order_by(alerts.c.id)).mappings():
        stored[row["animal"], row["kind"]].append(row)
    found: dict[tuple[int, str], list[dict[str, Any]]] = defaultdict(list)
    gone = _deleted(db, population, {episode.animal for episode in episodes})
    for episode in episodes:
        if episode.closed >= since and episode.animal in animals and episode.animal not in gone:
            place = {"lon": None, "lat": None} if math.isnan(episode.lon) else {}
            values = episode._asdict() | place | {"kind": KINDS[episode.kind], "withdrawn": False}
            found[episode.animal, KINDS[episode.kind]].append(values)

    now = clock.now()
    for key in sorted(stored.keys() | found.keys()):
        for old, new in _pairs(stored[key], found[key]):
            if old is None:
                added = insert(alerts).values(population=population, origin=origin, found=now, **new)
                _announce(db, population, "alert_opened", db.execute(added.returning(alerts)).mappings().one())
                continue
            if not new:
                new = {"withdrawn": True, "closed": min(old["closed"], max(now, old["opened"]))}
            elif old["opened"] < since:
                new = {"withdrawn": False, "closed": new["closed"]}
            if new["closed"] == OPEN != old["closed"]:
                new["acknowledged"] = None
            if any(old[name] != value for name, value in new.items()):
                changed = update(alerts).where(alerts.c.id == old["id"]).values(new).returning(alerts)
                ended = old["closed"] == OPEN != new["closed"]
                _announce(
                    db, population, "alert_closed" if ended else "alert_revised", db.execute(changed).mappings().one()
                )


def animals_in_ledger(db: Connection, population: int, origin: str, since: int) -> set[int]:
    return set(db.scalars(select(alerts.c.animal).where(*_own(population, origin, since))))


def _deleted(db: Connection, population: int, animals: Collection[int]) -> set[int]:
    """Those not heard since. Their rows stay for a moment, until the deletion has passed through the stages."""
    own = (deletions.c.population == population, among(db, deletions.c.animal, animals))
    fixes = Series(db, population, FIXES)
    return {
        row.animal
        for row in db.execute(select(deletions).where(*own)).all()
        if not (fixes.read(row.animal, fixes.last_time(row.animal))["received"] > row.time).any()
    }


def _own(population: int, origin: str, since: int) -> tuple[ColumnElement[bool], ...]:
    return alerts.c.population == population, alerts.c.origin == origin, alerts.c.closed >= since


def _pairs(stored: list[RowMapping], found: list[dict[str, Any]]) -> Iterator[tuple[RowMapping | None, dict[str, Any]]]:
    """A new episode has no stored alert, and a withdrawn alert has an empty episode."""
    unclaimed = {row["id"]: row for row in stored}
    by_opening = {row["opened"]: row["id"] for row in stored}
    exact = [unclaimed.pop(by_opening.get(new["opened"]), None) for new in found]
    for old, new in zip(exact, found, strict=True):
        near = (
            row["id"]
            for row in unclaimed.values()
            if row["opened"] - SLACK <= new["closed"] and new["opened"] - SLACK <= row["closed"]
        )
        yield old or unclaimed.pop(next(near, None), None), new
    yield from ((row, {}) for row in unclaimed.values())


def _announce(db: Connection, population: int, kind: str, row: RowMapping) -> None:
    events.add(db, population, clock.now(), kind, describe(db, population, [row])[0])
