"""One receiver's round: queue what is new, and deliver what is due. A letter is retried until it gets through."""

import json
from collections.abc import Callable
from zoneinfo import ZoneInfo

from sqlalchemy import delete, select, update

from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import RemoteError
from ethostream.services.notify import channels
from ethostream.services.notify.dispatch import Dispatch
from ethostream.services.notify.settings import Heartbeat, Receiver
from ethostream.streams.store.alert_tables import letters
from ethostream.streams.store.database import Store
from ethostream.streams.store.schema import populations
from ethostream.streams.store.write_locks import WriteLock

ROUND_S = 2.0
SENT_LETTERS_KEPT = 30 * DAY
FIRST_RETRY, LONGEST_RETRY = 5 * SECOND, 10 * MINUTE


def attend(store: Store, receiver: Receiver) -> float:
    with store.writing(WriteLock.BESIDE_LANES) as db:
        for each in db.execute(select(populations)).all():
            if each.name in (receiver.populations or [each.name]):
                zone = ZoneInfo(json.loads(each.profile)["time_zone"])
                Dispatch(db, receiver, each.id, each.name, zone, clock.now()).run()
        sent = (letters.c.receiver == receiver.name, letters.c.next_attempt.is_(None))
        db.execute(delete(letters).where(*sent, letters.c.written < clock.now() - SENT_LETTERS_KEPT))
        unsent = select(letters).where(letters.c.receiver == receiver.name, letters.c.next_attempt.is_not(None))
        waiting = db.execute(unsent.order_by(letters.c.id)).all()

    # When any is due all are tried, oldest first, so that a receiver that is back gets them in order.
    due = any(letter.next_attempt <= clock.now() for letter in waiting)
    problem = waiting[-1].problem if waiting and not due else None
    for letter in waiting if due else ():
        outcome: dict[str, object] = {"next_attempt": None, "problem": None}
        try:
            channels.deliver(receiver, letter.id, json.loads(letter.payload))
        except RemoteError as error:
            problem, wait = str(error), min(FIRST_RETRY * 2 ** min(letter.attempts, 20), LONGEST_RETRY)
            outcome = {"next_attempt": clock.now() + wait, "problem": problem}
        with store.writing(WriteLock.BESIDE_LANES) as db:
            db.execute(update(letters).where(letters.c.id == letter.id).values(attempts=letter.attempts + 1, **outcome))
    if problem:
        raise RemoteError(problem, retry_after_s=ROUND_S)
    return ROUND_S


def beat(heartbeat: Heartbeat, is_well: Callable[[], bool]) -> float:
    """An outside monitor raises the alarm when these stop, so none is sent while an alert would not."""
    if not is_well():
        raise RemoteError("it is held back while alerts could not get through")
    with http.client(timeout=channels.TIMEOUT_S) as client:
        http.check(client.get(heartbeat.url.get_secret_value()))
    return heartbeat.every / SECOND
