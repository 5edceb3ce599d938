"""The feeds and receivers of a running service: those of its files, and those that are set in the console."""

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ethostream.services.base import clock
from ethostream.services.base.errors import InputError, RemoteError
from ethostream.services.base.settings import find_population
from ethostream.services.base.settings_files import validated
from ethostream.services.feeds.settings import Feeds, KafkaSettings
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.notify import channels
from ethostream.services.notify.notifier import Notifier
from ethostream.services.notify.settings import Receiver, Receivers
from ethostream.services.server.console_settings import MODELS, Connection, Values, checked
from ethostream.services.server.feed_tasks import feed_task, open_feed, try_feed
from ethostream.services.server.periodic_tasks import PeriodicTask, stop_all
from ethostream.streams.core.errors import BrokerError, ConflictError
from ethostream.streams.store.database import Store
from ethostream.streams.store.transaction import Transaction
from ethostream.streams.store.write_locks import WriteLock


class Entry(NamedTuple):
    """One feed or receiver, with the task that runs it."""

    id: int | None
    """None for one that is in a file."""
    kind: str
    settings: Connection
    task: PeriodicTask
    population: int | None = None
    """That of a feed."""
    notifier: Notifier | None = None


def check_files(store: Store, feeds: Feeds, receivers: Receivers, kafka: str | None) -> None:
    """Refuse at the start what could never work."""
    with store.reading() as db:
        for _, settings in _of_files(feeds, receivers):
            _check(db, settings, kafka)


class Connections:
    """Each has a thread of its own, so one that hangs holds up no other. A change needs no restart."""

    def __init__(
        self, gateway: Gateway, feeds: Feeds, receivers: Receivers, kafka: str | None, console: Callable[[], str]
    ) -> None:
        self.store, self.gateway, self.feeds, self.kafka, self.console = gateway.store, gateway, feeds, kafka, console
        self.changing = threading.Lock()
        self.entries = [self._entry(None, kind, settings) for kind, settings in _of_files(feeds, receivers)]
        with self.store.reading() as db:
            stored = [each for each in db.settings.all() if each.kind in MODELS]
        for each in stored:
            self.entries = [*self.entries, self._stored_entry(each.id, each.kind, each.values)]

    def save(self, kind: str, given: Values, number: int | None = None) -> int:
        """Add a feed or a receiver, or with a `number` change that one, and start it."""
        with self.changing:
            settings, values = self._checked(kind, given, number)
            self._refuse_twin(settings, number)
            old = self._stop(number)
            try:
                with self.store.writing() as db:
                    if old and old.id:
                        db.settings.change(saved := old.id, values)
                        if kind == "receiver" and old.settings.name != settings.name and old.notifier:
                            db.outbox.rename_receiver(old.settings.name, settings.name)
                    else:
                        saved = db.settings.add(kind, values)
                number = saved
            finally:
                self._start_as_stored(number)
            return saved

    def remove(self, kind: str, number: int) -> None:
        with self.changing:
            self._stored(kind, number)
            old = self._stop(number)
            try:
                with self.store.writing() as db:
                    db.settings.remove(number)
                    if old and old.notifier:
                        db.outbox.forget_receiver(old.settings.name)
            finally:
                self._start_as_stored(number)

    def test(self, kind: str, given: Values, number: int | None = None) -> str:
        """Try settings without keeping them, and say what came of it."""
        settings, _ = self._checked(kind, given, number)
        try:
            if not isinstance(settings, Receiver):
                return try_feed(settings, self.gateway, self._population_of(settings), self.kafka)
            channels.send_test(settings)
        except (RemoteError, BrokerError) as error:
            raise InputError(str(error)) from None
        for entry in self.entries:
            if entry.notifier and entry.settings == settings:
                with self.store.writing(WriteLock.BESIDE_LANES) as db:
                    db.outbox.note_test(settings.name, clock.now())
                entry.notifier.take_as_working()
        return "The test message was sent. See that it has arrived."

    def _checked(self, kind: str, given: Values, number: int | None) -> tuple[Connection, Values]:
        settings, values = checked(kind, given, self._stored(kind, number) if number else None)
        with self.store.reading() as db:
            _check(db, settings, self.kafka)
        return settings, values

    def _stored(self, kind: str, number: int) -> Values:
        with self.store.reading() as db:
            found = [each.values for each in db.settings.all() if (each.id, each.kind) == (number, kind)]
        if not found:
            raise ConflictError(f"there is no {kind} {number}; it may have been removed meanwhile")
        return found[0]

    def _refuse_twin(self, settings: Connection, number: int | None) -> None:
        """A name stands for what a receiver has heard, and for how far a population's feed has been read."""
        identity = _identity(settings)
        if any(
            _identity(each.settings) == identity and (each.id is None or each.id != number) for each in self.entries
        ):
            raise ConflictError(f"{settings.name} is there already")

    def _stop(self, number: int | None) -> Entry | None:
        if not (found := [each for each in self.entries if number and each.id == number]):
            return None
        stop_all([found[0].task])
        return found[0]

    def _start_as_stored(self, number: int | None) -> None:
        with self.store.reading() as db:
            found = [each for each in db.settings.all() if each.id == number]
        started = [self._stored_entry(*each) for each in found]
        for entry in started:
            entry.task.thread.start()
        others = [each for each in self.entries if each.id is None or each.id != number]
        self.entries = sorted([*others, *started], key=lambda each: each.id or 0)

    def _stored_entry(self, number: int, kind: str, values: Values) -> Entry:
        """One that the files or the options have made impossible reports that, and can be mended in the console."""
        settings = validated(MODELS[kind], values)
        try:
            self._refuse_twin(settings, number)
            with self.store.reading() as db:
                _check(db, settings, self.kafka)
            return self._entry(number, kind, settings)
        except (ConflictError, InputError) as error:
            task = PeriodicTask(f"{kind} {number}", partial(_fail, f"it is not run: {error}"), longest_retry_s=3600)
            return Entry(number, kind, settings, task)

    def _entry(self, number: int | None, kind: str, settings: Connection) -> Entry:
        if isinstance(settings, Receiver):
            notifier = Notifier(self.store, settings, self.console)
            task = PeriodicTask(f"receiver {settings.name}", notifier.step)
            notifier.stopping = task.stopping
            return Entry(number, kind, settings, task, notifier=notifier)
        population = self._population_of(settings)
        task = feed_task(partial(open_feed, settings, self.feeds, self.gateway, population, self.kafka))
        return Entry(number, kind, settings, task, population)

    def _population_of(self, settings: Connection) -> int:
        assert not isinstance(settings, Receiver)
        with self.store.reading() as db:
            return find_population(db, settings.population).id


def _of_files(feeds: Feeds, receivers: Receivers) -> list[tuple[str, Connection]]:
    return [*feeds.each(), *(("receiver", each) for each in receivers.receiver)]


def _check(db: Transaction, settings: Connection, kafka: str | None) -> None:
    if isinstance(settings, Receiver):
        channels.check(settings)
    elif isinstance(settings, KafkaSettings) and not (settings.servers or kafka):
        raise InputError("a Kafka feed needs its servers, where the service has no --kafka")
    for name in settings.populations if isinstance(settings, Receiver) else [settings.population]:
        find_population(db, name)


def _identity(settings: Connection) -> tuple[str | None, str]:
    return None if isinstance(settings, Receiver) else settings.population, settings.name


def _fail(problem: str) -> float:
    raise RemoteError(problem)
