"""One receiver's round: queue what is new, and deliver what is due. A message is retried until it gets through."""

import json
from collections.abc import Callable

from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import RemoteError
from ethostream.services.notify import channels
from ethostream.services.notify.dispatch import Dispatch
from ethostream.services.notify.notices import URGENT
from ethostream.services.notify.settings import Heartbeat, Receiver
from ethostream.streams.store.database import Store
from ethostream.streams.store.outbox import Notification
from ethostream.streams.store.write_locks import WriteLock

ROUND_S = 2.0
SENT_KEPT = 30 * DAY
FIRST_RETRY, LONGEST_RETRY = 5 * SECOND, 10 * MINUTE


def notify(store: Store, receiver: Receiver) -> float:
    """Go one round for a receiver, and give the seconds to wait before the next."""
    unsent = _fill_outbox(store, receiver)
    # When any is due all are tried, oldest first, so that a receiver that is back gets them in order.
    due = any((each.next_attempt or 0) <= clock.now() for each in unsent)
    problem = unsent[-1].problem if unsent and not due else None
    for notification in unsent if due else ():
        problem = _deliver(store, receiver, notification) or problem
    if problem:
        raise RemoteError(problem, retry_after_s=ROUND_S)
    return ROUND_S


def _fill_outbox(store: Store, receiver: Receiver) -> list[Notification]:
    with store.writing(WriteLock.BESIDE_LANES) as db:
        urgent_unsent = any(each.title.startswith(URGENT) for each in db.outbox.unsent(receiver.name))
        for name, population in db.population_ids().items():
            if name in (receiver.populations or [name]):
                Dispatch(db.population(population), receiver, clock.now(), urgent_unsent).run()
        db.outbox.drop_sent(receiver.name, clock.now() - SENT_KEPT)
        return db.outbox.unsent(receiver.name)


def _deliver(store: Store, receiver: Receiver, notification: Notification) -> str | None:
    """Try to send one notification, and give the problem if it does not get through."""
    problem = next_attempt = None
    try:
        channels.deliver(receiver, notification.id, json.loads(notification.payload))
    except RemoteError as error:
        problem = str(error)
        next_attempt = clock.now() + min(FIRST_RETRY * 2 ** min(notification.attempts, 20), LONGEST_RETRY)
    with store.writing(WriteLock.BESIDE_LANES) as db:
        db.outbox.note_attempt(notification.id, problem, next_attempt)
    return problem


def beat(heartbeat: Heartbeat, is_well: Callable[[], bool]) -> float:
    """An outside monitor raises the alarm when these stop, so none is sent while an alert would not."""
    if not is_well():
        raise RemoteError("it is held back while alerts could not get through")
    with http.client(timeout=channels.TIMEOUT_S) as client:
        http.check(client.get(heartbeat.url.get_secret_value()))
    return heartbeat.every / SECOND
