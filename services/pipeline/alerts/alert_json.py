"""Stored alerts as the API, the events and the notifications give them."""

from collections.abc import Sequence
from typing import Any

from ethostream.models.alerts.kinds import FENCE, KIND_NAMES
from ethostream.models.compiled import Record
from ethostream.services.base.clock import format_time
from ethostream.services.pipeline.watch import TRANSITIONS, WATCH
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.store.alerts import Alert
from ethostream.streams.store.population import PopulationStore


def alerts_as_json(population: PopulationStore, alerts: Sequence[Alert]) -> list[dict[str, Any]]:
    """The place and the reason are as they were at the opening. `now` is where an open alert's animal last was."""
    names = population.names.of({alert.animal for alert in alerts})
    watched = sorted({alert.animal for alert in alerts if alert.is_open})
    standings = population.latest(WATCH, TRANSITIONS, watched) if watched else TRANSITIONS.blank()
    placed = {int(row["animal"]): row for row in standings if row["fixed"]}
    return [
        {"id": alert.id, "animal": names.get(alert.animal), "kind": alert.kind}
        | {"opened": format_time(alert.opened), "closed": format_time(alert.closed)}
        | {name: getattr(alert, name) for name in ("reason", "urgent", "lon", "lat", "withdrawn")}
        | {"acknowledged": format_time(alert.acknowledged or EARLIEST)}
        | {"now": _now(alert, placed[alert.animal]) if alert.is_open and alert.animal in placed else None}
        for alert in alerts
    ]


def _now(alert: Alert, standing: Record) -> dict[str, Any]:
    place = {"time": format_time(int(standing["fixed"])), "lon": float(standing["lon"]), "lat": float(standing["lat"])}
    out_m = standing["out_m"][standing["matters"] == (alert.zone or 0)]
    return place | {"out_m": round(float(out_m.max(initial=0))) if alert.kind == KIND_NAMES[FENCE] else None}
