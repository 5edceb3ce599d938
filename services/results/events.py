"""A logged event, as the live stream and the result topics give it."""

from typing import Any

from ethostream.services.base.clock import format_time
from ethostream.streams.store.events import Event


def event_json(event: Event) -> dict[str, Any]:
    return {"id": event.id, "time": format_time(event.time), "kind": event.kind, "details": event.details}
