"""Stored alerts as the API, the events and the notifications give them."""

from collections.abc import Sequence
from typing import Any

from ethostream.services.base.clock import format_time
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.store.alerts import Alert
from ethostream.streams.store.population import PopulationStore


def alerts_as_json(population: PopulationStore, alerts: Sequence[Alert]) -> list[dict[str, Any]]:
    names = population.names.of({alert.animal for alert in alerts})
    return [
        {"id": alert.id, "animal": names[alert.animal], "kind": alert.kind}
        | {"opened": format_time(alert.opened), "closed": format_time(alert.closed)}
        | {name: getattr(alert, name) for name in ("reason", "urgent", "lon", "lat", "withdrawn")}
        | {"acknowledged": format_time(alert.acknowledged or EARLIEST)}
        for alert in alerts
    ]
