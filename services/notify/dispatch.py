"""Decides what one receiver must hear about one population, and puts it in the outbox.

That an alert has been notified is stored in the same transaction as its message, so no crash or replay sends it twice.
Alerts that share a message form a thread, which has one reminder at a time and one ending.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from zoneinfo import ZoneInfo

from ethostream.models.alerts.kinds import DOWNTIME, KIND_NAMES, KINDS, OUTAGE, SILENT
from ethostream.models.geodesy import distance_m
from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.notify import channels
from ethostream.services.notify.notices import Notice, Occasion
from ethostream.services.notify.settings import Receiver
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.streams.store.alerts import Alert
from ethostream.streams.store.population import PopulationStore

NEWS_FOR, JUST_OVER_FOR, DIGESTED_FOR = 12 * HOUR, 15 * MINUTE, 7 * DAY
ONE_CAUSE_WITHIN = 30 * MINUTE
HEARD_AGAIN = 2 * HOUR
"""The time after an outage within which each collar should have been heard."""

Threads = dict[int, list[Alert]]
"""Alerts that share a message, by the id of the first."""


class Dispatch:
    """One round of deciding, for one receiver and one population."""

    def __init__(self, population: PopulationStore, receiver: Receiver, now: int, urgent_unsent: bool) -> None:
        """Prepare a round. While an earlier urgent message is unsent, reminders would only pile up behind it."""
        self.population, self.receiver, self.now, self.urgent_unsent = population, receiver, now, urgent_unsent
        self.zone = ZoneInfo(json.loads(population.profile)["time_zone"])
        self.local = clock.to_datetime(now).astimezone(self.zone)
        self.running = {each.alert.id: each for each in population.alerts.running_threads(receiver.name, now)}

    def run(self) -> None:
        threads: Threads = defaultdict(list)
        for each in self.running.values():
            threads[each.thread].append(each.alert)
        grown = self._announce(threads)
        for number, thread in threads.items():
            if number not in grown and self._may_disturb(thread[0]):
                self._follow_up(number, thread)
        self._digest()

    def _news(self) -> list[Alert]:
        """The alerts to send at once. What is long over, or was imported, is not among them."""
        receiver, now = self.receiver, self.now
        fresh = self.population.alerts.current_news(
            receiver.name, receiver.kinds, now, now - NEWS_FOR, now - JUST_OVER_FOR
        )
        return [alert for alert in fresh if self._may_disturb(alert) and not self._is_of_an_outage(alert)]

    def _is_of_an_outage(self, alert: Alert) -> bool:
        """Whether a silence is the whole population's, which has been told. One that outlasts that is news."""
        return alert.kind == KIND_NAMES[SILENT] and any(
            outage.began <= alert.opened <= outage.closed and min(alert.closed, self.now) <= outage.closed + HEARD_AGAIN
            for outage in self.outages
        )

    @cached_property
    def outages(self) -> list[Alert]:
        if KIND_NAMES[OUTAGE] not in self.receiver.kinds:
            return []
        return self.population.alerts.of_population(self.now - DIGESTED_FOR)

    def _may_disturb(self, alert: Alert) -> bool:
        at_once = self.receiver.at_once
        if alert.urgent:
            return at_once != "none"
        return (at_once == "all" or (at_once == "urgent" and not alert.animal)) and not self.receiver.is_quiet(
            self.local.time()
        )

    def _announce(self, threads: Threads) -> set[int]:
        """Send new alerts, and give the running threads that some have joined. An acknowledged one takes no more."""
        fresh: Threads = {}
        joined: Threads = defaultdict(list)
        unanswered = {number: thread for number, thread in threads.items() if not _is_acknowledged(thread)}
        for alert in self._news():
            if number := _thread_for(alert, unanswered):
                joined[number].append(alert)
            else:
                fresh.setdefault(_thread_for(alert, fresh) or alert.id, []).append(alert)
        for number, thread in fresh.items():
            if min(alert.found for alert in thread) <= self.now - self.receiver.gather:
                self._write("opened", thread)
                # The end of a downtime is all that is told of it.
                self._note(thread, None if thread[0].kind == KIND_NAMES[DOWNTIME] else number, self.now)
        for number, latecomers in joined.items():
            # A person has heard of the event, and a map needs each animal.
            if self.receiver.earthranger:
                self._write("opened", latecomers)
            self._note(latecomers, number, self._last_notified(threads[number]))
        return set(joined)

    def _follow_up(self, number: int, thread: list[Alert]) -> None:
        """Say that a thread is over, or remind of it."""
        audible = [alert for alert in thread if not self.running[alert.id].muted]
        due = self.receiver.remind_every and self.now - self._last_notified(thread) >= self.receiver.remind_every
        if not any(alert.is_open for alert in thread):
            self._write("closed", audible)
            self._note(thread, None, self.now, ended=True)
        elif thread[0].urgent and thread[0].animal and due and not _is_acknowledged(thread) and not self.urgent_unsent:
            self._write("reminder", [alert for alert in audible if alert.is_open])
            self._note(thread, number, self.now)

    def _digest(self) -> None:
        receiver, alerts, today = self.receiver, self.population.alerts, self.local.date().isoformat()
        if receiver.digest_at is False or self.local.time() < receiver.digest_at:
            return
        if alerts.last_digest(receiver.name) != today:
            gathering = {alert.id for alert in self._news()}
            unheard = alerts.unnotified(receiver.name, receiver.kinds, self.now, self.now - DIGESTED_FOR)
            listed = [alert for alert in unheard if alert.id not in gathering and not self._is_of_an_outage(alert)]
            self._write("digest", sorted(listed, key=lambda alert: (not alert.urgent, alert.kind)))
            self._note(listed, None, self.now)
            alerts.note_digest(receiver.name, today)

    def _last_notified(self, thread: list[Alert]) -> int:
        return self.running[thread[0].id].notified

    def _note(self, alerts: Sequence[Alert], thread: int | None, time: int, ended: bool = False) -> None:
        self.population.alerts.note_notified(self.receiver.name, alerts, thread, time, ended)

    def _write(self, occasion: Occasion, alerts: Sequence[Alert]) -> None:
        if alerts:
            notice = Notice(occasion, self.population.name, self.zone, alerts_as_json(self.population, alerts))
            for payload in channels.payloads(self.receiver, notice):
                self.population.outbox.add(self.receiver.name, payload["title"], json.dumps(payload), self.now)


def _is_acknowledged(thread: list[Alert]) -> bool:
    return any(alert.acknowledged for alert in thread)


def _thread_for(alert: Alert, threads: Threads) -> int | None:
    return next(
        (number for number, thread in threads.items() if any(_one_cause(alert, other) for other in thread)), None
    )


def _one_cause(alert: Alert, other: Alert) -> bool:
    """Whether two alerts are one matter. Devices that fall silent together share a feed, wherever they are."""
    alike = (alert.kind, alert.urgent, alert.zone or 0) == (other.kind, other.urgent, other.zone or 0)
    if not alike or not alert.animal or abs(alert.began - other.began) > ONE_CAUSE_WITHIN:
        return False
    reach_m = KINDS[alert.kind].one_cause_within_m
    if alert.lon is None or alert.lat is None or other.lon is None or other.lat is None:
        return reach_m > 0
    return distance_m(alert.lon, alert.lat, other.lon, other.lat) < reach_m
