"""Decides what one receiver must be told about one population, and queues it.

That an alert has been told is stored in the same transaction as its letter, so no crash or replay tells it twice.
Alerts that share a message form a thread, which has one reminder at a time and one ending.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Connection, RowMapping, exists, insert, select

from ethostream.models.alerts.episodes import OPEN
from ethostream.models.geodesy import distance_m
from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.notify import channels
from ethostream.services.notify.notices import URGENT, Notice, Occasion
from ethostream.services.notify.settings import Receiver
from ethostream.services.populations.alerts import describe
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store import catalogue
from ethostream.streams.store.alert_tables import alerts, letters, mutes, told
from ethostream.streams.store.database import upsert
from ethostream.streams.store.schema import heads

NEWS_FOR, JUST_OVER_FOR, DIGESTED_FOR = 12 * HOUR, 15 * MINUTE, 7 * DAY
ONE_CAUSE_WITHIN, ONE_CAUSE_WITHIN_M = 30 * MINUTE, 1000

Thread = list[RowMapping]


class Dispatch:
    def __init__(
        self, db: Connection, receiver: Receiver, population: int, name: str, zone: ZoneInfo, now: int
    ) -> None:
        self.db, self.receiver, self.population, self.name, self.zone, self.now = (
            db,
            receiver,
            population,
            name,
            zone,
            now,
        )
        self.local = clock.to_datetime(now).astimezone(zone)
        self.muted = exists().where(
            mutes.c.population == population,
            mutes.c.until > now,
            (mutes.c.animal == 0) | (mutes.c.animal == alerts.c.animal),
            (mutes.c.kind == "") | (mutes.c.kind == alerts.c.kind),
        )

    def run(self) -> None:
        threads: dict[int, Thread] = defaultdict(list)
        running = select(alerts, told.c.thread, told.c.time, self.muted.label("muted")).join(
            told, told.c.alert == alerts.c.id
        )
        own = (
            told.c.receiver == self.receiver.name,
            told.c.thread.is_not(None),
            alerts.c.population == self.population,
        )
        for row in self.db.execute(running.where(*own).order_by(alerts.c.id)).mappings():
            threads[row["thread"]].append(row)
        grown = self._tell_news(threads)
        for number, thread in threads.items():
            if number not in grown and self._may_disturb(thread[0]):
                self._follow_up(number, thread)
        self._digest()

    def _untold(self, *conditions: ColumnElement[bool]) -> Sequence[RowMapping]:
        """An alert that is open again, after its end was told, counts as untold."""
        own = (told.c.receiver == self.receiver.name, told.c.alert == alerts.c.id)
        has_been = exists().where(*own, ~told.c.ended | (alerts.c.closed != OPEN))
        wanted = (alerts.c.population == self.population, alerts.c.kind.in_(self.receiver.kinds), *conditions)
        query = select(alerts).where(
            *wanted, ~alerts.c.withdrawn, alerts.c.acknowledged.is_(None), ~self.muted, ~has_been
        )
        return self.db.execute(query.order_by(alerts.c.began, alerts.c.id)).mappings().all()

    def _news(self) -> list[RowMapping]:
        """What is long over, or was imported, is none. What is urgent and goes on is, however old."""
        own_head = (heads.c.population == self.population, heads.c.stage == INTAKE, heads.c.animal == alerts.c.animal)
        goes_on = alerts.c.urgent & exists().where(*own_head, heads.c.until >= self.now - NEWS_FOR)
        fresh = self._untold(
            alerts.c.closed >= self.now - JUST_OVER_FOR, (alerts.c.opened >= self.now - NEWS_FOR) | goes_on
        )
        return [alert for alert in fresh if self._may_disturb(alert)]

    def _may_disturb(self, alert: RowMapping) -> bool:
        at_once = self.receiver.at_once
        return (
            at_once != "none" if alert["urgent"] else at_once == "all" and not self.receiver.is_quiet(self.local.time())
        )

    def _tell_news(self, threads: dict[int, Thread]) -> set[int]:
        """Gives the running threads that have gained alerts. One that was acknowledged takes no more."""
        fresh: dict[int, Thread] = {}
        joined: dict[int, Thread] = defaultdict(list)
        unanswered = {number: thread for number, thread in threads.items() if not _is_acknowledged(thread)}
        for alert in self._news():
            if number := _thread_for(alert, unanswered):
                joined[number].append(alert)
            else:
                fresh.setdefault(_thread_for(alert, fresh) or alert["id"], []).append(alert)
        for number, thread in fresh.items():
            if min(alert["found"] for alert in thread) <= self.now - self.receiver.gather:
                self._write("opened", thread)
                self._note(thread, number, self.now)
        for number, latecomers in joined.items():
            # A person has been told of the event, and a map needs each animal.
            if self.receiver.earthranger:
                self._write("opened", latecomers)
            self._note(latecomers, number, threads[number][0]["time"])
        return set(joined)

    def _follow_up(self, number: int, thread: Thread) -> None:
        heard = [alert for alert in thread if not alert["muted"]]
        due = self.receiver.remind_every and self.now - thread[0]["time"] >= self.receiver.remind_every
        if all(alert["closed"] != OPEN for alert in thread):
            self._write("closed", heard)
            self._note(thread, None, self.now, ended=True)
        elif thread[0]["urgent"] and due and not _is_acknowledged(thread) and not self._has_urgent_letter_waiting():
            self._write("reminder", [alert for alert in heard if alert["closed"] == OPEN])
            self._note(thread, number, self.now)

    def _has_urgent_letter_waiting(self) -> bool:
        """Reminders would only pile up behind one that has not got through."""
        waiting = exists().where(letters.c.receiver == self.receiver.name, letters.c.next_attempt.is_not(None))
        return bool(
            self.db.scalar(select(waiting.where(letters.c.title.startswith(URGENT), letters.c.written < self.now)))
        )

    def _digest(self) -> None:
        memo, today = f"digest for {self.receiver.name}", self.local.date().isoformat()
        if self.receiver.digest_at is False or self.local.time() < self.receiver.digest_at:
            return
        if catalogue.load_memo(self.db, self.population, memo) != today:
            gathering = [alert["id"] for alert in self._news()]
            untold = self._untold(alerts.c.opened >= self.now - DIGESTED_FOR, alerts.c.id.not_in(gathering))
            self._write("digest", sorted(untold, key=lambda alert: (not alert["urgent"], alert["kind"])))
            self._note(untold, None, self.now)
            catalogue.save_memo(self.db, self.population, memo, today)

    def _note(self, rows: Sequence[RowMapping], thread: int | None, time: int, ended: bool = False) -> None:
        upsert(self.db, told, [(self.receiver.name, alert["id"], thread, time, ended) for alert in rows])

    def _write(self, occasion: Occasion, rows: Sequence[RowMapping]) -> None:
        notice = Notice(occasion, self.name, self.zone, describe(self.db, self.population, rows))
        for payload in channels.payloads(self.receiver, notice) if rows else ():
            letter = {"population": self.population, "receiver": self.receiver.name, "title": payload["title"]}
            times = {"written": self.now, "next_attempt": self.now}
            self.db.execute(insert(letters).values(**letter, **times, payload=json.dumps(payload), attempts=0))


def _is_acknowledged(thread: Thread) -> bool:
    return any(alert["acknowledged"] for alert in thread)


def _thread_for(alert: RowMapping, threads: dict[int, Thread]) -> int | None:
    return next(
        (number for number, thread in threads.items() if any(_one_cause(alert, other) for other in thread)), None
    )


def _one_cause(alert: RowMapping, other: RowMapping) -> bool:
    """Devices that fall silent together share a feed, wherever they are. Two animals that are down are two matters."""
    alike = (alert["kind"], alert["urgent"]) == (other["kind"], other["urgent"]) and alert["kind"] != "immobile"
    if not alike or abs(alert["began"] - other["began"]) > ONE_CAUSE_WITHIN:
        return False
    return (
        alert["kind"] != "fence"
        or distance_m(alert["lon"], alert["lat"], other["lon"], other["lat"]) < ONE_CAUSE_WITHIN_M
    )
