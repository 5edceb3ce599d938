"""What a message says: who, what, where and why, in the population's local time."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from zoneinfo import ZoneInfo

from ethostream.models.alerts.kinds import KINDS
from ethostream.models.alerts.reasons import length_of
from ethostream.services.base import clock

Occasion = Literal["opened", "reminder", "closed", "digest", "test"]

URGENT = "URGENT, "
MOST_DETAILED, MOST_DETAILED_IN_A_DIGEST, MOST_NAMED = 3, 30, 40


@dataclass(frozen=True)
class Notice:
    occasion: Occasion
    population: str
    zone: ZoneInfo
    alerts: Sequence[dict[str, Any]]

    @property
    def urgent(self) -> bool:
        return self.occasion in ("opened", "reminder") and any(alert["urgent"] for alert in self.alerts)

    @property
    def title(self) -> str:
        """It holds no animal's name, as it may become a mail header."""
        counts = Counter(kind for kind, _ in {(alert["kind"], alert["animal"]): 0 for alert in self.alerts})
        what = ", ".join(
            f"{count} animal{'s' * (count > 1)} " * (not KINDS[kind].of_population) + KINDS[kind].headline
            for kind, count in counts.items()
        )
        lead = {
            "opened": "",
            "reminder": "still ",
            "closed": "no longer ",
            "digest": "digest: ",
            "test": "a test message",
        }
        return f"{URGENT * self.urgent}{self.population}: {lead[self.occasion]}{what}"

    @property
    def body(self) -> str:
        if self.occasion == "test":
            return "Alerts from Ethostream will reach you here."
        most = MOST_DETAILED_IN_A_DIGEST if self.occasion == "digest" else MOST_DETAILED
        lines = [self.line(alert) for alert in self.alerts[:most]]
        if others := [alert["animal"] or alert["kind"] for alert in self.alerts[most:]]:
            unnamed = f" and {len(others) - MOST_NAMED} more" if len(others) > MOST_NAMED else ""
            lines.append(f"Also {', '.join(others[:MOST_NAMED])}{unnamed}.")
        if self.occasion in ("reminder", "digest"):
            lines += filter(None, dict.fromkeys(KINDS[alert["kind"]].advice for alert in self.alerts))
        if self.urgent and self.alerts[0]["animal"]:
            lines.append(f"To acknowledge: ethostream alert ack {self.population} {self.alerts[0]['id']}")
        return "\n\n".join(lines)

    def line(self, alert: dict[str, Any]) -> str:
        who = alert["animal"] or self.population
        if self.occasion == "closed":
            ending = (
                "later records show that it was a false alarm"
                if alert["withdrawn"]
                else f"it ended {self._local(alert['closed'])}"
            )
            return f"{who}: {ending}."
        over = f" It ended {self._local(alert['closed'])}." if alert["closed"] not in (None, alert["opened"]) else ""
        # Whoever sets out to look needs the newest place.
        place = alert["now"] if (stands := how_it_stands(alert, self._local)) else alert
        lat, lon = place["lat"], place["lon"]
        link = (
            ""
            if lon is None
            else f"\nhttps://www.openstreetmap.org/?mlat={lat:.5f}&mlon={lon:.5f}#map=16/{lat:.5f}/{lon:.5f}"
        )
        return f"{who}, {self._local(alert['opened'])}: {alert['reason']}{over}{stands and ' '}{stands}{link}"

    def _local(self, time: str) -> str:
        return clock.to_datetime(clock.parse_time(time)).astimezone(self.zone).strftime("%a %d %b %H:%M %Z")


def how_it_stands(alert: dict[str, Any], local: Callable[[str], str] = str) -> str:
    """How far over its fence an animal now is, where that is newer than the alert's reason."""
    now = alert["now"]
    if not now or now["out_m"] is None or clock.parse_time(now["time"]) <= clock.parse_time(alert["opened"]):
        return ""
    where = f"{length_of(now['out_m'])} over the fence" if now["out_m"] else "back, for now"
    return f"At its last fix, {local(now['time'])}, it was {where}."
