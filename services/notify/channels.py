"""The ways to reach a receiver. No error from here holds an address or a secret."""

import hashlib
import hmac
import json
import logging
from collections.abc import Iterator
from typing import Any

from ethostream.models.alerts.kinds import KINDS
from ethostream.models.parameters import SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import InputError, RemoteError
from ethostream.services.notify.notices import Notice
from ethostream.services.notify.settings import Receiver

TIMEOUT_S = 20
EARTHRANGER_URGENT, EARTHRANGER_IMPORTANT, EARTHRANGER_REFERENCE = 300, 200, 100


def payloads(receiver: Receiver, notice: Notice) -> Iterator[dict[str, Any]]:
    """What to queue. EarthRanger has an event for each animal, and needs no reminders."""
    if not receiver.earthranger:
        about = {"occasion": notice.occasion, "population": notice.population, "urgent": notice.urgent}
        yield about | {"title": notice.title, "body": notice.body, "alerts": notice.alerts}
    elif notice.occasion == "test":
        yield {"event_type": receiver.event_type, "title": notice.title, "priority": EARTHRANGER_REFERENCE}
    elif notice.occasion != "reminder":
        for alert in notice.alerts:
            if notice.occasion != "closed" or KINDS[alert["kind"]].earthranger_all_clear:
                yield _earthranger_event(receiver, alert, notice.occasion == "closed")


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
        if receiver.webhook and receiver.secret:
            body, sent = json.dumps({"id": number} | payload).encode(), str(clock.now() // SECOND)
            signature = hmac.new(
                receiver.secret.get_secret_value().encode(), f"{sent}.".encode() + body, hashlib.sha256
            )
            headers = {"Ethostream-Timestamp": sent, "Ethostream-Signature": f"sha256={signature.hexdigest()}"}
            http.check(
                client.post(
                    receiver.webhook.get_secret_value(),
                    content=body,
                    headers=headers | {"Content-Type": "application/json"},
                )
            )
        elif receiver.earthranger and receiver.token:
            headers = {"Authorization": f"Bearer {receiver.token.get_secret_value()}"}
            http.check(
                client.post(
                    f"{receiver.earthranger.rstrip('/')}/api/v1.0/activity/events", json=payload, headers=headers
                )
            )


def check(receiver: Receiver) -> None:
    """Refuse at the start an address that could never work."""
    if receiver.apprise:
        _apprise_for(receiver)
    elif receiver.webhook and not receiver.webhook.get_secret_value().startswith(("https://", "http://")):
        raise InputError(f"receiver {receiver.name}: its webhook must start with https://")


def _apprise_for(receiver: Receiver) -> Any:
    import apprise  # It loads a hundred plugins.

    assert receiver.apprise
    # Its log lines can quote an address.
    logging.getLogger("apprise").disabled = True
    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Ethostream", async_mode=False))
    if not sender.add(receiver.apprise.get_secret_value()):
        raise InputError(f"receiver {receiver.name}: Apprise does not understand its address")
    return sender


def _by_apprise(receiver: Receiver, payload: dict[str, Any]) -> None:
    kind = "failure" if payload["urgent"] else "success" if payload["occasion"] == "closed" else "info"
    if not _apprise_for(receiver).notify(payload["body"], payload["title"], kind, body_format="text"):
        raise RemoteError("Apprise could not send it: the server is down, or refuses the address or its credentials")
