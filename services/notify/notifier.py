"""One receiver's rounds: queue what is new, and deliver what is due."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass

from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import RemoteError
from ethostream.services.notify import channels
from ethostream.services.notify.briefing import Briefing
from ethostream.services.notify.digest import add_digest
from ethostream.services.notify.dispatch import Dispatch
from ethostream.services.notify.notices import URGENT
from ethostream.services.notify.settings import Heartbeat, Receiver
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.store.database import Store
from ethostream.streams.store.outbox import Notification
from ethostream.streams.store.write_locks import WriteLock

ROUND_S = 2.0
SURVEY_EVERY = MINUTE
SENT_KEPT = 30 * DAY
FIRST_RETRY, LONGEST_RETRY = 5 * SECOND, 10 * MINUTE
TRIED_FOR, LEAST_ATTEMPTS = 2 * DAY, 10
"""A message is given up after both, so that neither a downtime nor a leap of the clock is enough."""


@dataclass
class Watched:
    """What a notifier remembers of a population between its looks."""

    activity: tuple[int, int]
    """The changes of its settings, and of its records."""
    due: int = EARLIEST
    digest_due: int = EARLIEST
    has_urgent: bool = False
    """While an urgent alert is open, a new fix may give something to say."""


class Notifier:
    """Looks at a population only when it has an event, or when a time has come. An idle round is one query."""

    def __init__(self, store: Store, receiver: Receiver, console: Callable[[], str]) -> None:
        self.store, self.receiver, self.console = store, receiver, console
        self.stopping = threading.Event()
        self.watched: dict[int, Watched] = {}
        self.last_event: int | None = None
        self.surveyed = self.next_attempt = EARLIEST
        self.urgent_unsent = False
        self.problem: str | None = None

    def step(self) -> float:
        """Go one round, and give the seconds to wait before the next."""
        now, failures = clock.now(), []
        self._notice_changes(now)
        self._deliver_what_is_due()
        for population, watched in self.watched.items():
            for look, due in ((self._look_at_alerts, watched.due), (self._look_at_digest, watched.digest_due)):
                try:
                    if due <= now and not self.stopping.is_set():
                        look(population, watched)
                except Exception as error:
                    # One population's trouble, or a digest's, holds back no other message.
                    failures.append(error)
        self._deliver_what_is_due()
        if failures:
            raise failures[0]
        if self.problem:
            raise RemoteError(self.problem, retry_after_s=ROUND_S)
        return ROUND_S

    def take_as_working(self) -> None:
        """Forget the last failure and try what waits, as a test message has got through."""
        self.problem, self.next_attempt = None, EARLIEST

    def _notice_changes(self, now: int) -> None:
        if now < self.surveyed:
            # The times that a wrong clock gave would never come.
            self.watched, self.surveyed, self.next_attempt = {}, EARLIEST, EARLIEST
        with self.store.reading() as db:
            eventful, last_event = db.populations_with_events(self.last_event)
            if now >= self.surveyed + SURVEY_EVERY or (
                not self.receiver.populations and eventful - self.watched.keys()
            ):
                activity = db.activity()
                for name, population in db.population_ids().items():
                    if name in (self.receiver.populations or [name]):
                        self._survey(population, activity[population])
                self.surveyed = now
        for population in eventful & self.watched.keys():
            self.watched[population].due = EARLIEST
        self.last_event = last_event

    def _survey(self, population: int, activity: tuple[int, int]) -> None:
        watched = self.watched.get(population)
        if not watched or watched.activity[0] != activity[0]:
            self.watched[population] = Watched(activity)
        elif watched.has_urgent and watched.activity != activity:
            watched.activity, watched.due = activity, EARLIEST

    def _look_at_alerts(self, population: int, watched: Watched) -> None:
        with self.store.handle(population).reading() as snapshot:
            briefing = Briefing(snapshot, self.receiver, self.console(), clock.now())
            Dispatch(briefing, self.urgent_unsent).run()
            watched.has_urgent = any(alert.urgent for alert in snapshot.alerts.listed(only_open=True))
        watched.due = self._write(population, briefing)

    def _look_at_digest(self, population: int, watched: Watched) -> None:
        with self.store.handle(population).reading() as snapshot:
            briefing = Briefing(snapshot, self.receiver, self.console(), clock.now())
            add_digest(briefing)
        watched.digest_due = self._write(population, briefing)

    def _write(self, population: int, briefing: Briefing) -> int:
        """Store what a briefing has to say, and give the time of the next."""
        if briefing.has_changes and not self.stopping.is_set():
            with self.store.writing(WriteLock.BESIDE_LANES) as db:
                briefing.write(db.population(population))
                if briefing.messages:
                    db.outbox.drop_sent(self.receiver.name, briefing.now - SENT_KEPT)
                    self.next_attempt = EARLIEST
        return briefing.due

    def _deliver_what_is_due(self) -> None:
        """When any message is due all are tried, oldest first, so that a receiver that is back gets them in order."""
        if self.next_attempt > clock.now():
            return
        with self.store.reading() as db:
            unsent = db.outbox.unsent(self.receiver.name)
        tried = [self._deliver(each) for each in unsent if not self.stopping.is_set()]
        waiting = [each for each in tried if each.next_attempt is not None]
        if tried:
            self.problem = (waiting or tried)[-1].problem
        self.next_attempt = min((each.next_attempt or 0 for each in waiting), default=LATEST)
        self.urgent_unsent = any(each.title.startswith(URGENT) for each in waiting)

    def _deliver(self, notification: Notification) -> Notification:
        """Try to send a notification, and give it as it then stands."""
        problem = next_attempt = None
        try:
            channels.deliver(self.receiver, notification.id, json.loads(notification.payload))
        except RemoteError as error:
            problem, attempts = str(error), notification.attempts
            stale = attempts >= LEAST_ATTEMPTS and clock.now() - notification.written > TRIED_FOR
            if not (stale or isinstance(error, channels.RefusedError)):
                next_attempt = clock.now() + min(FIRST_RETRY * 2 ** min(attempts, 20), LONGEST_RETRY)
        with self.store.writing(WriteLock.BESIDE_LANES) as db:
            db.outbox.note_attempt(notification.id, clock.now(), problem, next_attempt)
        return notification._replace(problem=problem, next_attempt=next_attempt)


def beat(heartbeat: Heartbeat, is_well: Callable[[], bool]) -> float:
    """An outside monitor raises the alarm when these stop, so none is sent while an alert would not."""
    if not is_well():
        raise RemoteError("it is held back while alerts could not get through")
    with http.client(timeout=channels.TIMEOUT_S) as client:
        http.check(client.get(heartbeat.url.get_secret_value()))
    return heartbeat.every / SECOND
