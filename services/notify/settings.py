"""The receivers file: who is told what, how, and when."""

from datetime import time
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ethostream.models.alerts.kinds import KINDS, KindName
from ethostream.models.parameters import MINUTE, Duration
from ethostream.services.base.settings_files import Address, Secret
from ethostream.services.base.strict import Name, Strict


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
    digest_at: time | Literal[False] = time(7)
    quiet_hours: tuple[time, time] | None = None
    remind_every: Annotated[Duration, Field(ge=MINUTE)] | Literal[False] = 30 * MINUTE
    gather: Duration = MINUTE // 2
    """How long an alert waits for others to share its message."""

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if sum(way is not None for way in (self.apprise, self.webhook, self.earthranger)) != 1:
            raise ValueError("give one of apprise, webhook and earthranger")
        if (self.webhook and not self.secret) or (self.earthranger and not self.token):
            raise ValueError("a webhook needs a secret, and earthranger a token")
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
