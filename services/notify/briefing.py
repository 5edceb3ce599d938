"""What one receiver has yet to hear of one population, and the messages that are being put together for it."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from ethostream.models.alerts.kinds import KIND_NAMES, OUTAGE, SILENT
from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.notify import channels
from ethostream.services.notify.notices import AlertJson, Notice, Wording
from ethostream.services.notify.settings import Receiver
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.streams.core.rows import LATEST
from ethostream.streams.store.alerts import Alert
from ethostream.streams.store.notified import NotifiedAlert
from ethostream.streams.store.population import PopulationStore

NEWS_FOR, JUST_OVER_FOR, DIGESTED_FOR = 12 * HOUR, 15 * MINUTE, 7 * DAY
HEARD_AGAIN = 2 * HOUR
"""The time after an outage within which each collar should have been heard."""


class Briefing:
    """One look at a population for one receiver. It is made on a snapshot, and only `write` changes the store.

    That an alert has been notified is stored with its message, so no crash or replay sends it twice.
    """

    def __init__(self, population: PopulationStore, receiver: Receiver, console: str, now: int) -> None:
        self.population, self.receiver, self.now = population, receiver, now
        self.wording = Wording(population.name, ZoneInfo(json.loads(population.profile)["time_zone"]), console)
        self.local = clock.to_datetime(now).astimezone(self.wording.zone)
        self.messages: list[tuple[str, str]] = []
        self.notified: list[NotifiedAlert] = []
        self.digest_date: str | None = None
        self.due = LATEST
        """When time alone may next give something to say."""

    @property
    def has_changes(self) -> bool:
        return bool(self.messages or self.notified or self.digest_date)

    def write(self, population: PopulationStore) -> None:
        population.outbox.add(self.receiver.name, self.messages, self.now)
        population.notified.note(self.receiver.name, self.notified)
        if self.digest_date:
            population.notified.note_digest(self.receiver.name, self.digest_date)

    def say(self, notice: Notice) -> None:
        self.messages += [(each["title"], json.dumps(each)) for each in channels.payloads(self.receiver, notice)]

    def look_again(self, times: Iterable[int]) -> None:
        self.due = min([self.due, *(each for each in times if each > self.now)])

    def look_again_daily(self, at: time) -> None:
        days = (self.local.date() + timedelta(days) for days in (0, 1))
        self.look_again(clock.parse_time(datetime.combine(day, at, self.wording.zone)) for day in days)

    def as_json(self, alerts: Sequence[Alert]) -> list[AlertJson]:
        return alerts_as_json(self.population, alerts) if alerts else []

    def news(self) -> list[Alert]:
        """The alerts to send at once. What is long over, or was imported, is not among them."""
        receiver, now = self.receiver, self.now
        fresh = self.population.alerts.current_news(
            receiver.name, receiver.kinds, now, now - NEWS_FOR, now - JUST_OVER_FOR
        )
        if receiver.unanswered_for:
            fresh = [alert for alert in fresh if alert.urgent and alert.is_open]
        return [alert for alert in fresh if self.may_disturb(alert) and not self._is_of_an_outage(alert)]

    def leftovers(self) -> list[Alert]:
        """The alerts for the digest: those of the last week that it has not heard of, and is not about to."""
        receiver, gathering = self.receiver, {alert.id for alert in self.news()}
        unheard = self.population.alerts.unnotified(receiver.name, receiver.kinds, self.now, self.now - DIGESTED_FOR)
        return [alert for alert in unheard if alert.id not in gathering and not self._is_of_an_outage(alert)]

    def may_disturb(self, alert: Alert) -> bool:
        at_once = self.receiver.at_once
        if alert.urgent:
            return at_once != "none"
        wanted = at_once == "all" or (at_once == "urgent" and not alert.animal)
        if wanted and self.receiver.quiet_hours and self.receiver.is_quiet(self.local.time()):
            self.look_again_daily(self.receiver.quiet_hours[1])
            return False
        return wanted

    def is_muted(self, alert: Alert) -> bool:
        return any((animal, kind) in self.mutes for animal in (0, alert.animal) for kind in ("", alert.kind))

    @cached_property
    def mutes(self) -> dict[tuple[int, str], int]:
        """The end of each, by its animal and kind."""
        return {(each.animal, each.kind): each.until for each in self.population.alerts.mutes(self.now)}

    @cached_property
    def _outages(self) -> list[Alert]:
        if KIND_NAMES[OUTAGE] not in self.receiver.kinds:
            return []
        outages = self.population.alerts.of_population(self.now - DIGESTED_FOR)
        self.look_again(outage.closed + HEARD_AGAIN + 1 for outage in outages)
        return outages

    def _is_of_an_outage(self, alert: Alert) -> bool:
        """Whether a silence is the whole population's, which has been told. One that outlasts that is news."""
        return alert.kind == KIND_NAMES[SILENT] and any(
            outage.began <= alert.opened <= outage.closed and min(alert.closed, self.now) <= outage.closed + HEARD_AGAIN
            for outage in self._outages
        )
