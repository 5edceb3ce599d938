"""Alerts, and the mutes and absences that hold them back."""

from collections.abc import Collection, Mapping, Sequence
from time import time_ns
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, delete, exists, func, insert, select, update

from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.population import Absence
from ethostream.streams.core.rows import LATEST
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.invalidation import Invalidation
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.schema.alerts import absences, alerts, last_running, mutes, notified_alerts
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.sql_arrays import among

NO_ANIMAL, SERVICE = 0, "service"
"""The animal and the origin of an alert about the whole population."""


class Alert(NamedTuple):
    """One stored alert."""

    id: int
    animal: int
    kind: str
    opened: int
    closed: int
    """LATEST while it is open."""
    began: int
    lon: float | None
    lat: float | None
    reason: str
    urgent: bool
    withdrawn: bool
    """Late records have shown that it was none. It is kept in case later ones show otherwise."""
    found: int
    """The time at which it was first stored."""
    acknowledged: int | None
    zone: int | None
    """The key of the keep-out zone that it is about, or 0. None where that was not noted."""

    @property
    def is_open(self) -> bool:
        return self.closed == LATEST


class Mute(NamedTuple):
    """A time for which nobody is notified of some alerts."""

    animal: int
    """0 for all."""
    kind: str
    """Empty for all."""
    until: int


_COLUMNS = [alerts.c[name] for name in Alert._fields]
_OPEN = alerts.c.closed == LATEST
_ADD, _REVISE = insert(alerts).returning(*_COLUMNS), update(alerts).where(alerts.c.id == bindparam("own_id"))


class Alerts(PopulationScope):
    """One population's alerts."""

    def listed(self, only_open: bool = False, after: int = 0, limit: int | None = None) -> list[Alert]:
        """The alerts that stand, in the order of their ids."""
        query = self._select(~alerts.c.withdrawn, alerts.c.id > after, *([_OPEN] if only_open else []))
        return self._load(query.order_by(alerts.c.id).limit(limit))

    def of_animal(self, animal: int, limit: int) -> list[Alert]:
        """An animal's alerts that stand: the open ones, and then the most recent."""
        query = self._select(alerts.c.animal == animal, ~alerts.c.withdrawn)
        return self._load(query.order_by(alerts.c.closed.desc(), alerts.c.opened.desc(), alerts.c.id).limit(limit))

    def closed_since(self, time: int) -> list[Alert]:
        """The alerts that stand and had not closed before this time: the urgent ones first, and of each the newest."""
        query = self._select(~alerts.c.withdrawn, alerts.c.closed >= time)
        return self._load(query.order_by(alerts.c.urgent.desc(), alerts.c.closed.desc(), alerts.c.id))

    def find(self, alert: int) -> Alert | None:
        return next(iter(self._load(self._select(alerts.c.id == alert))), None)

    def of_job(self, job: str, since: int, animals: Collection[int]) -> list[Alert]:
        """A job's alerts of these animals that had not closed before `since`, withdrawn ones too."""
        query = self._select(alerts.c.origin == job, alerts.c.closed >= since, among(self.db, alerts.c.animal, animals))
        return self._load(query.order_by(alerts.c.id))

    def animals_of_job(self, job: str, since: int) -> set[int]:
        query = select(alerts.c.animal).where(*self._own(alerts, origin=job), alerts.c.closed >= since)
        return set(self.db.scalars(query))

    def open_outage(self) -> Alert | None:
        return next(iter(self._load(self._select(alerts.c.animal == NO_ANIMAL, _OPEN))), None)

    def of_population(self, since: int) -> list[Alert]:
        """The alerts about no one animal that stand, and had not closed before `since`."""
        return self._load(self._select(alerts.c.animal == NO_ANIMAL, ~alerts.c.withdrawn, alerts.c.closed >= since))

    def animals_with_open(self, kind: str) -> set[int]:
        return set(self.db.scalars(select(alerts.c.animal).where(*self._own(alerts, kind=kind), _OPEN)))

    def last_running(self) -> int | None:
        """When the service last noted that it was running."""
        time: int | None = self.db.scalar(select(last_running.c.time).where(*self._own(last_running)))
        return time

    def note_running(self, now: int) -> None:
        self._upsert(last_running, time=now)

    def add(self, job: str, now: int, values: Mapping[str, Any]) -> Alert:
        return self.add_all(job, now, [values])[0]

    def add_all(self, job: str, now: int, added: Sequence[Mapping[str, Any]]) -> list[Alert]:
        """Store alerts that all have the same fields, with ids in their order."""
        shared = {"population": self.population, "origin": job, "found": now}
        rows = self.db.execute(_ADD, [shared | dict(each) for each in added]) if added else ()
        return sorted(Alert(*row) for row in rows)

    def revise(self, *revised: Alert) -> None:
        if revised:
            self.db.execute(_REVISE, [dict(zip(("own_id", *Alert._fields[1:]), each, strict=True)) for each in revised])

    def answer_as(self, alert: Alert, other: Alert) -> Alert:
        """Give an alert the acknowledgement of another, and count it as told to all who were told of that."""
        told = self.db.execute(select(notified_alerts).where(notified_alerts.c.alert == other.id)).mappings().all()
        for row in told:
            self.db.execute(insert(notified_alerts).values({**row, "alert": alert.id}))
        self.revise(answered := alert._replace(acknowledged=other.acknowledged))
        return answered

    def acknowledge(self, ids: Collection[int], now: int | None) -> None:
        """Acknowledge alerts, or with None take that back."""
        own = (*self._own(alerts), among(self.db, alerts.c.id, ids))
        if unknown := set(ids) - set(self.db.scalars(select(alerts.c.id).where(*own))):
            raise ConflictError(f"there is no alert {min(unknown)}")
        first = now and func.coalesce(alerts.c.acknowledged, now)
        self.db.execute(update(alerts).where(*own).values(acknowledged=first))

    def mute(self, mute: Mute) -> None:
        self._upsert(mutes, **mute._asdict())

    def mutes(self, now: int) -> list[Mute]:
        query = select(*(mutes.c[name] for name in Mute._fields)).where(*self._own(mutes), mutes.c.until > now)
        return [Mute(*row) for row in self.db.execute(query)]

    def absences(self) -> list[Absence]:
        """Every absence, oldest first."""
        query = select(*(absences.c[name] for name in Absence._fields)).where(*self._own(absences))
        return [Absence(*row) for row in self.db.execute(query.order_by(absences.c.start, absences.c.animal))]

    def add_absence(self, absence: Absence) -> None:
        """Store an absence in the place of the animal's others from its start on."""
        self.end_absences(absence.animal, absence.start)
        self._upsert(absences, **absence._asdict())

    def end_absences(self, animal: int, time: int) -> bool:
        """End an animal's absences, and say whether any held then or later."""
        self._sibling(Invalidation).plan_changed()
        dropped = self._delete(absences, absences.c.start >= time, animal=animal)
        ending = update(absences).where(*self._own(absences, animal=animal), absences.c.end > time)
        return bool(dropped + self.db.execute(ending.values(end=time)).rowcount)

    def current_news(self, receiver: str, kinds: Collection[str], now: int, since: int, lasting: int) -> list[Alert]:
        """The alerts that a receiver has not heard of, that opened from `since` on and had not closed by `lasting`.

        An older urgent one counts too, if its animal has been heard since.
        """
        recent = alerts.c.opened >= since
        found = self._unnotified(receiver, kinds, now, alerts.c.closed >= lasting, recent | alerts.c.urgent)
        older = np.unique(np.array([each.animal for each in found if each.opened < since], np.int64))
        heard = set(older[Progress(self.db, self.population, INTAKE).load(older)["until"] >= since].tolist())
        return [each for each in found if each.opened >= since or each.animal in heard]

    def unnotified(self, receiver: str, kinds: Collection[str], now: int, since: int) -> list[Alert]:
        """The alerts that a receiver has not heard of, and that opened from `since` on."""
        return self._unnotified(receiver, kinds, now, alerts.c.opened >= since)

    def rename_animal(self, old: int, new: int) -> None:
        for table in (mutes, absences):
            self._delete(table, animal=new)
        for table in (alerts, mutes, absences):
            self._change_animal(table, old, new)

    def forget_animal(self, animal: int) -> None:
        self._drop(alerts.c.animal == animal)
        for table in (mutes, absences):
            self._delete(table, animal=animal)

    def drop_closed(self, before: int) -> None:
        self._drop(alerts.c.closed < before)

    def keep_only_of(self, jobs: Collection[str]) -> None:
        """Withdraw the alerts of jobs that no longer run. If one runs again, they come back as they were answered."""
        now = time_ns() // 1000
        closed = case((~_OPEN, alerts.c.closed), (alerts.c.opened > now, alerts.c.opened), else_=now)
        orphans = update(alerts).where(*self._own(alerts), alerts.c.origin.not_in([*jobs, SERVICE]))
        self.db.execute(orphans.values(withdrawn=True, closed=closed))

    def _unnotified(
        self, receiver: str, kinds: Collection[str], now: int, *conditions: ColumnElement[bool]
    ) -> list[Alert]:
        notified = notified_alerts.c
        # An alert that is open again, after its end was reported, is news again.
        known = exists().where(notified.receiver == receiver, notified.alert == alerts.c.id, ~notified.ended | ~_OPEN)
        unanswered = (~alerts.c.withdrawn, alerts.c.acknowledged.is_(None), ~self._muted(now), ~known)
        query = self._select(alerts.c.kind.in_(kinds), *unanswered, *conditions)
        return self._load(query.order_by(alerts.c.began, alerts.c.id))

    def _muted(self, now: int) -> ColumnElement[bool]:
        return exists().where(
            *self._own(mutes),
            mutes.c.until > now,
            (mutes.c.animal == 0) | (mutes.c.animal == alerts.c.animal),
            (mutes.c.kind == "") | (mutes.c.kind == alerts.c.kind),
        )

    def _drop(self, condition: ColumnElement[bool]) -> None:
        dropped = select(alerts.c.id).where(*self._own(alerts), condition)
        self.db.execute(delete(notified_alerts).where(notified_alerts.c.alert.in_(dropped)))
        self._delete(alerts, condition)

    def _select(self, *conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
        return select(*_COLUMNS).where(*self._own(alerts), *conditions)

    def _load(self, query: Select[*tuple[Any, ...]]) -> list[Alert]:
        return [Alert(*row) for row in self.db.execute(query)]


def note_running(db: Connection, now: int) -> None:
    db.execute(update(last_running).values(time=now))
