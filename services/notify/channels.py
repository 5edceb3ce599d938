"""The ways to reach a receiver. No error from here holds an address or a secret."""

import hashlib
import hmac
import json
import logging
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import httpx

from ethostream.models.alerts.kinds import KINDS
from ethostream.models.parameters import SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import InputError, RemoteError
from ethostream.services.notify.notices import TEST, Notice
from ethostream.services.notify.settings import Receiver

TIMEOUT_S = 20
EARTHRANGER_URGENT, EARTHRANGER_IMPORTANT, EARTHRANGER_REFERENCE = 300, 200, 100
REFUSED_FOR_GOOD = (400, 410, 413, 414, 415, 422)
"""Answers that the same message would always get. A wrong password or address can be put right, so it is not here."""
MOST_PARTS, LEAST_ROOM, ROOM_FOR_A_COUNT = 8, 140, 20


class RefusedError(RemoteError):
    """The receiver will never take this message."""


def payloads(receiver: Receiver, notice: Notice) -> Iterator[dict[str, Any]]:
    """What to queue. Each part of a long message is one, so that no retry repeats another part."""
    about = {"occasion": notice.occasion, "population": notice.population, "urgent": notice.urgent}
    if receiver.apprise:
        bodies = split(notice.paragraphs, _room(receiver, notice.title))
        for number, body in enumerate(bodies, 1):
            yield about | {"title": notice.title + f" ({number}/{len(bodies)})" * (len(bodies) > 1), "body": body}
    elif receiver.webhook:
        yield about | {"title": notice.title, "body": "\n\n".join(notice.paragraphs), "alerts": notice.alerts}
    elif notice.occasion == "test":
        yield {"event_type": receiver.event_type, "title": notice.title, "priority": EARTHRANGER_REFERENCE}
    elif notice.occasion != "reminder":
        for alert in notice.alerts:
            if notice.occasion != "closed" or KINDS[alert["kind"]].earthranger_all_clear:
                yield _earthranger_event(receiver, alert, notice.occasion == "closed")


def split(paragraphs: Sequence[str], room: int) -> list[str]:
    """Pack paragraphs into bodies of this many characters. Where they are too many, the last, with its link, stays."""
    bodies: list[str] = []
    for paragraph in paragraphs:
        for index, piece in enumerate(_pieces(paragraph, room)):
            joined = bodies and bodies[-1] + ("\n" if index else "\n\n") + piece
            if joined and len(joined) <= room:
                bodies[-1] = joined
            else:
                bodies.append(piece)
    if len(bodies) > MOST_PARTS:
        bodies[MOST_PARTS - 1 :] = [f"The rest is in the console.\n{paragraphs[-1].splitlines()[0]}"]
    return bodies


def _pieces(paragraph: str, room: int) -> list[str]:
    """A paragraph whole if it fits, and else its lines, cut between words where they too are long."""
    if len(paragraph) <= room:
        return [paragraph]
    return [piece for line in paragraph.splitlines() for piece in re.findall(rf"\S.{{0,{room - 1}}}(?!\S)|\S+", line)]


def _room(receiver: Receiver, title: str) -> int:
    """The longest body that all of a receiver's services take. Some count the title in."""
    rooms = (
        each.body_maxlen - (len(title) + ROOM_FOR_A_COUNT) * (each.title_maxlen <= 0 or each.overflow_amalgamate_title)
        for each in _apprise_for(receiver)
    )
    return int(max(min(rooms), LEAST_ROOM))


def _earthranger_event(receiver: Receiver, alert: dict[str, Any], clear: bool) -> dict[str, Any]:
    priority = EARTHRANGER_REFERENCE if clear else EARTHRANGER_URGENT if alert["urgent"] else EARTHRANGER_IMPORTANT
    kind = KINDS[alert["kind"]]
    return {
        "event_type": kind.earthranger_all_clear if clear else kind.earthranger_type or receiver.event_type,
        "title": (f"{alert['animal']} is " if alert["animal"] else "Ethostream: ")
        + "no longer " * clear
        + kind.headline,
        "time": alert["closed" if clear else "opened"],
        "priority": priority,
        "location": None if alert["lon"] is None else {"latitude": alert["lat"], "longitude": alert["lon"]},
        "event_details": {"name": alert["animal"], "details": alert["reason"]},
    }


def deliver(receiver: Receiver, number: int, payload: dict[str, Any]) -> None:
    if receiver.apprise:
        _by_apprise(receiver, payload)
        return
    with http.client(timeout=TIMEOUT_S) as client:
        response = (_to_webhook if receiver.webhook else _to_earthranger)(client, receiver, number, payload)
    if response.status_code in REFUSED_FOR_GOOD:
        raise RefusedError(f"the server refused the message: {response.status_code} {response.reason_phrase}")
    http.check(response)


def send_test(receiver: Receiver) -> None:
    check(receiver)
    deliver(receiver, 0, next(payloads(receiver, TEST)))


def check(receiver: Receiver) -> None:
    """Refuse at the start an address that could never work."""
    if receiver.apprise:
        _apprise_for(receiver)
    elif receiver.webhook and not receiver.webhook.get_secret_value().startswith(("https://", "http://")):
        raise InputError(f"receiver {receiver.name}: its webhook must start with https://")


def _to_webhook(client: httpx.Client, receiver: Receiver, number: int, payload: dict[str, Any]) -> httpx.Response:
    assert receiver.webhook
    assert receiver.secret
    body, sent = json.dumps({"id": number} | payload).encode(), str(clock.now() // SECOND)
    signature = hmac.new(receiver.secret.get_secret_value().encode(), f"{sent}.".encode() + body, hashlib.sha256)
    headers = {"Ethostream-Timestamp": sent, "Ethostream-Signature": f"sha256={signature.hexdigest()}"}
    address = receiver.webhook.get_secret_value()
    return client.post(address, content=body, headers=headers | {"Content-Type": "application/json"})


def _to_earthranger(client: httpx.Client, receiver: Receiver, number: int, payload: dict[str, Any]) -> httpx.Response:
    assert receiver.earthranger
    assert receiver.token
    headers = {"Authorization": f"Bearer {receiver.token.get_secret_value()}"}
    return client.post(f"{receiver.earthranger.rstrip('/')}/api/v1.0/activity/events", json=payload, headers=headers)


def _apprise_for(receiver: Receiver) -> Any:
    assert receiver.apprise
    if not (sender := _sender(receiver.apprise.get_secret_value())):
        raise InputError(f"receiver {receiver.name}: Apprise does not understand its address")
    return sender


@lru_cache(maxsize=256)
def _sender(address: str) -> Any:
    """Apprise for an address, or None. It is kept, since it paces its requests to what each service allows."""
    import apprise  # It loads a hundred plugins.

    # Its log lines can quote an address.
    logging.getLogger("apprise").propagate = False
    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Ethostream", async_mode=False))
    return sender if sender.add(address) else None


def _by_apprise(receiver: Receiver, payload: dict[str, Any]) -> None:
    kind = "failure" if payload["urgent"] else "success" if payload["occasion"] == "closed" else "info"
    result = _apprise_for(receiver).notify(payload["body"], payload["title"], kind, body_format="text")
    if result:
        return
    # Apprise gives a server's answer only in its log.
    logged = " ".join(entry.message for service in result for entry in service.logs())
    statuses = [int(status) for status in re.findall(r"error=([45]\d\d)\b", logged)]
    if statuses and set(statuses) <= set(REFUSED_FOR_GOOD):
        raise RefusedError(f"the server refused the message, its address or its credentials ({statuses[0]})")
    cause = f"answered {statuses[0]}" if statuses else "is down, or refuses the address or its credentials"
    raise RemoteError(f"Apprise could not send it: the server {cause}")
