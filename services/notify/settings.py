"""Receivers, from the file or the console: who is told what, how, and when."""

from datetime import time
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from ethostream.models.alerts.kinds import KINDS, KindName
from ethostream.models.parameters import HOUR, MINUTE, Duration
from ethostream.services.base.settings_files import Address, Secret
from ethostream.services.base.strict import Name, Strict

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS = get_args(Weekday)


class Receiver(Strict):
    name: Name
    apprise: Secret | None = None
    webhook: Secret | None = None
    secret: Secret | None = None
    """Signs a webhook."""
    earthranger: Address | None = None
    token: Secret | None = None
    event_type: str = "ethostream_alert"
    """In EarthRanger, for the kinds that it has no type of its own for."""

    populations: tuple[str, ...] = ()
    """By default, all."""
    kinds: tuple[KindName, ...] = tuple(KINDS)
    at_once: Literal["urgent", "all", "none"] = "urgent"
    unanswered_for: Annotated[Duration, Field(le=6 * HOUR)] | None = None
    """For a second person, who hears at once only of the urgent alerts that nobody has acknowledged in this time."""
    digest_at: time | Literal[False] = time(7)
    roll_call: bool = True
    summary_on: Weekday | Literal[False] = "monday"
    quiet_hours: tuple[time, time] | None = None
    remind_every: Annotated[Duration, Field(ge=MINUTE)] | Literal[False] = 30 * MINUTE
    """The wait for the first reminder. Each later one waits twice as long as the last."""
    reminders: Annotated[int, Field(ge=1, le=20)] = 4
    gather: Duration = MINUTE // 2
    """How long an alert waits for others to share its message."""

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if sum(way is not None for way in (self.apprise, self.webhook, self.earthranger)) != 1:
            raise ValueError("give one of apprise, webhook and earthranger")
        if (self.webhook and not self.secret) or (self.earthranger and not self.token):
            raise ValueError("a webhook needs a secret, and earthranger a token")
        return self

    @model_validator(mode="after")
    def _times_are_local(self) -> Self:
        if any(each and each.tzinfo for each in (self.digest_at, *(self.quiet_hours or ()))):
            raise ValueError("digest_at and quiet_hours are in the population's time zone, so they name none")
        return self

    def is_quiet(self, now: time) -> bool:
        start, end = self.quiet_hours or (now, now)
        return start <= now < end if start <= end else now >= start or now < end


class Heartbeat(Strict):
    url: Secret
    every: Duration = 5 * MINUTE


class Receivers(Strict):
    receiver: tuple[Receiver, ...] = ()
    heartbeat: Heartbeat | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({each.name for each in self.receiver}) < len(self.receiver):
            raise ValueError("two receivers have one name")
        return self
