"""Feeds, from the file or the console: what the service polls, watches and subscribes to."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ethostream.models.parameters import DAY, MINUTE, SECOND, Duration
from ethostream.services.base.choices import DateOrder
from ethostream.services.base.settings_files import Address, Secret
from ethostream.services.base.strict import Strict
from ethostream.services.inputs.webhooks.payloads import PayloadFormat
from ethostream.streams.engines.kafka.security import Security


class FeedSettings(Strict):
    population: str


class MqttSettings(FeedSettings):
    server: Literal["things-stack", "chirpstack"]
    host: Annotated[str, Field(min_length=1)]
    port: Annotated[int, Field(ge=1, le=65535)] = 8883
    tls: bool = True
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    """Needed unless `cert_file` holds the key too."""
    client_id: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    """By default, one that is made once and kept in the store."""
    application: str
    """For The Things Stack it includes `@tenant`, where there is one."""
    username: str | None = None
    password: Secret | None = None

    @property
    def name(self) -> str:
        return f"MQTT {self.application}"

    @model_validator(mode="after")
    def _certificate_can_be_used(self) -> Self:
        if (self.cert_file and not self.tls) or (self.key_file and not self.cert_file):
            raise ValueError("key_file needs cert_file, and that needs tls")
        return self


class KafkaSecurity(Security):
    password: Secret | None = None


class KafkaSettings(FeedSettings):
    topic: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
    format: Literal["ethostream", "traccar"] = "ethostream"
    servers: str | None = None
    """By default, those of `--kafka`."""
    security: KafkaSecurity = KafkaSecurity()
    """For its own `servers`, which are never given the credentials of `--kafka`."""

    @property
    def name(self) -> str:
        return f"Kafka topic {self.topic}"

    @model_validator(mode="after")
    def _security_has_its_servers(self) -> Self:
        if "security" in self.model_fields_set and not self.servers:
            raise ValueError("security is for a feed with servers of its own")
        return self


class MovebankSettings(FeedSettings):
    study: int
    username: str
    password: Secret
    accept_licence: bool = False
    every: Duration = 15 * MINUTE
    url: Address = "https://www.movebank.org/movebank/service/direct-read"

    @property
    def name(self) -> str:
        return f"Movebank study {self.study}"


class ArgosSettings(FeedSettings):
    username: str
    password: Secret
    devices: tuple[str, ...] = ()
    """By default, all of the account's."""
    history: Duration = 30 * DAY
    every: Annotated[Duration, Field(ge=MINUTE)] = 10 * MINUTE
    url: Address = "https://api.groupcls.com/telemetry/api/v1"
    token_url: Address = "https://account.groupcls.com/auth/realms/cls/protocol/openid-connect/token"

    @property
    def name(self) -> str:
        return f"Argos account {self.username}"


class FolderSettings(FeedSettings):
    path: Path
    columns: dict[str, str] = Field(default_factory=dict)
    date_order: DateOrder | None = None
    time_format: str | None = None
    time_zone: str | None = None
    animal: str | None = None
    encoding: str | None = None
    crs: str | None = None
    every: Duration = 5 * SECOND

    @property
    def name(self) -> str:
        return f"folder {self.path}"


AnyFeed = MqttSettings | KafkaSettings | MovebankSettings | ArgosSettings | FolderSettings


class Feeds(Strict):
    mqtt: tuple[MqttSettings, ...] = ()
    kafka: tuple[KafkaSettings, ...] = ()
    movebank: tuple[MovebankSettings, ...] = ()
    argos: tuple[ArgosSettings, ...] = ()
    folder: tuple[FolderSettings, ...] = ()
    tracker: tuple[PayloadFormat, ...] = ()

    def each(self) -> list[tuple[str, AnyFeed]]:
        """Every feed, with the name of its table."""
        return [(kind, feed) for kind, feeds in self if kind != "tracker" for feed in feeds]

    @model_validator(mode="after")
    def _trackers_have_positions(self) -> Self:
        if not all(tracker.lat and tracker.lon for tracker in self.tracker):
            raise ValueError("each tracker needs lat and lon")
        return self
