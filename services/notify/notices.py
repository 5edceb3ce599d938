"""What a message says: who, what, where and why, in the population's local time."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from ethostream.models.alerts.kinds import KINDS
from ethostream.models.alerts.reasons import length_of
from ethostream.services.base import clock
from ethostream.services.base.wording import one_line

Occasion = Literal["opened", "reminder", "closed", "digest", "test"]
AlertJson = dict[str, Any]

URGENT = "URGENT, "
MOST_DETAILED, MOST_NAMED, MOST_IN_A_TITLE, LONGEST_NAME_SHOWN = 3, 20, 3, 40


class Notice(NamedTuple):
    """One message, before it is fitted to its receiver."""

    occasion: Occasion
    population: str
    title: str
    paragraphs: Sequence[str]
    alerts: Sequence[AlertJson] = ()

    @property
    def urgent(self) -> bool:
        return self.title.startswith(URGENT)


TEST = Notice("test", "Ethostream", "Ethostream: a test message", ["Alerts from Ethostream will reach you here."])


@dataclass(frozen=True)
class Wording:
    """The words of one population's messages."""

    population: str
    zone: ZoneInfo
    console: str
    """Its address. A link to it holds no credential."""

    def opened(self, alerts: Sequence[AlertJson]) -> Notice:
        return self._of_one_cause("opened", alerts, "")

    def reminder(self, alerts: Sequence[AlertJson], last: bool) -> Notice:
        return self._of_one_cause("reminder", alerts, "still ", "This is the last reminder." * last)

    def worse(self, alerts: Sequence[AlertJson]) -> Notice:
        return self._of_one_cause("reminder", alerts, "much further ")

    def closed(self, alerts: Sequence[AlertJson]) -> Notice:
        alerts = _by_name(alerts)
        title = f"{self.population}: {_headline(alerts, 'no longer ')}"
        return Notice("closed", self.population, title, list(_detailed(alerts, self._ending)), alerts)

    def link(self, **place: object) -> str:
        return f"{self.console}/#{urlencode({'population': self.population, **place})}"

    def local(self, time: str | int) -> str:
        moment = clock.to_datetime(clock.parse_time(time) if isinstance(time, str) else time).astimezone(self.zone)
        return f"{moment:%a} {moment.day} {moment:%b %H:%M %Z}"

    def account(self, alert: AlertJson) -> str:
        """Who, when and why, and whether it is over."""
        over = f" It ended {self.local(alert['closed'])}." if alert["closed"] not in (None, alert["opened"]) else ""
        return f"{self._who(alert)}, {self.local(alert['opened'])}: {one_line(alert['reason'])}{over}"

    def whereabouts(self, alert: AlertJson) -> str:
        """Where an open alert's animal last was, which is where to look for it."""
        if not (now := alert["now"]):
            return ""
        over = f", {_over_the_fence(now['out_m'])}" if _has_moved_on(alert) else ""
        return f"Last fix {self.local(now['time'])}{over}: {now['lat']:.5f}, {now['lon']:.5f}"

    def _of_one_cause(self, occasion: Occasion, alerts: Sequence[AlertJson], adverb: str, remark: str = "") -> Notice:
        alerts = _by_name(alerts)
        if occasion == "reminder":
            alerts = sorted(alerts, key=lambda alert: -((alert["now"] or {}).get("out_m") or 0))
        first = alerts[0]
        urgent = any(alert["urgent"] for alert in alerts)
        advice = KINDS[first["kind"]].advice if occasion == "reminder" else None
        place = next((alert["now"] for alert in alerts if alert["now"]), first)
        answer = "Find and acknowledge" if first["animal"] and not first["closed"] else "In the console"
        links = [f"{answer}: {self.link(alert=first['id'])}"]
        if place["lon"] is not None:
            links.append(f"Map: https://www.openstreetmap.org/?mlat={place['lat']:.5f}&mlon={place['lon']:.5f}&zoom=16")
        details = _detailed(alerts, self._present_first if occasion == "reminder" else self._reason_first)
        paragraphs = [*details, *filter(None, [advice, remark]), "\n".join(links)]
        title = f"{URGENT * urgent}{self.population}: {_headline(alerts, adverb)}"
        return Notice(occasion, self.population, title, paragraphs, alerts)

    def _reason_first(self, alert: AlertJson) -> str:
        return f"{self.account(alert)}\n{self.whereabouts(alert)}".strip()

    def _present_first(self, alert: AlertJson) -> str:
        """By the time of a reminder, the reason's figures are old."""
        began = f"The alert of {self.local(alert['opened'])} said: {one_line(alert['reason'])}"
        return f"{self._who(alert)}. {self.whereabouts(alert)}\n{began}"

    def _ending(self, alert: AlertJson) -> str:
        if alert["withdrawn"]:
            return f"{self._who(alert)}: later records show that it was a false alarm."
        return f"{self._who(alert)}: it ended {self.local(alert['closed'])}."

    def _who(self, alert: AlertJson) -> str:
        return short_name(alert["animal"] or self.population)


def short_name(name: str) -> str:
    line = one_line(name)
    return line if len(line) <= LONGEST_NAME_SHOWN else f"{line[: LONGEST_NAME_SHOWN - 1]}…"


def in_a_row(items: Sequence[str], most: int = MOST_NAMED) -> str:
    """List some items in their order, and count the rest.

    >>> in_a_row(["Daisy", "Clover", "Bramble"]), in_a_row(["a", "b", "c", "d"], 3)
    ('Daisy, Clover and Bramble', 'a, b and 2 more')
    """
    *firsts, last = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f"{', '.join(firsts)} and {last}" if firsts else last


def animals_of(alerts: Iterable[AlertJson]) -> list[str]:
    return [short_name(name) for name in dict.fromkeys(alert["animal"] for alert in alerts) if name]


def by_kind(alerts: Iterable[AlertJson]) -> dict[str, list[AlertJson]]:
    found = defaultdict(list)
    for alert in alerts:
        found[alert["kind"]].append(alert)
    return found


def how_it_stands(alert: AlertJson) -> str:
    """How far over its fence an animal now is, where that is newer than the alert's reason."""
    now = alert["now"]
    return f"At its last fix, {now['time']}, it was {_over_the_fence(now['out_m'])}." if _has_moved_on(alert) else ""


def _by_name(alerts: Sequence[AlertJson]) -> list[AlertJson]:
    return sorted(alerts, key=lambda alert: alert["animal"] or "")


def _has_moved_on(alert: AlertJson) -> bool:
    now = alert["now"]
    return bool(now) and now["out_m"] is not None and clock.parse_time(now["time"]) > clock.parse_time(alert["opened"])


def _over_the_fence(metres: float) -> str:
    return f"{length_of(metres)} over the fence" if metres else "back, for now"


def _headline(alerts: Sequence[AlertJson], adverb: str) -> str:
    animals = animals_of(alerts)
    who = f"{in_a_row(animals, MOST_IN_A_TITLE)} {'are' if len(animals) > 1 else 'is'} " if animals else ""
    state = f"{adverb}{KINDS[alerts[0]['kind']].headline}"
    return who + re.sub("no longer not (.*)", r"\1 again", state)


def _detailed(alerts: Sequence[AlertJson], line: Callable[[AlertJson], str]) -> Iterable[str]:
    yield from map(line, alerts[:MOST_DETAILED])
    if others := animals_of(alerts[MOST_DETAILED:]):
        yield f"Also {in_a_row(others)}."
