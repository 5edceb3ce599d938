"""Uplinks from The Things Stack and ChirpStack, by webhook or MQTT.

Their times are those of reception, and the locations in their metadata are the gateways': only the decoded payload
says where the animal is.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from ethostream.services.base.clock import Time
from ethostream.services.inputs.records.arrivals import Relayed
from ethostream.services.inputs.webhooks.payloads import PayloadFormat, read_payload


class Uplink(BaseModel):
    name: str | None
    eui: str | None
    port: int | None
    received: Time | None
    payload: dict[str, Any] | None

    def fixes(self, arrived: int, trackers: Sequence[PayloadFormat]) -> Iterator[dict[str, Any]]:
        if self.payload is None and self.port:
            raise ValueError("the uplink has no decoded payload: give the device a payload formatter or codec")
        for fix in read_payload(self.payload or {}, self.port, self.received or arrived, trackers):
            yield Relayed(self.received, **{"animal": self.name, "device": self.eui} | fix)


class ThingsStackUplink(Uplink):
    name: str | None = Field(None, validation_alias=AliasPath("end_device_ids", "device_id"))
    eui: str | None = Field(None, validation_alias=AliasPath("end_device_ids", "dev_eui"))
    port: int | None = Field(None, validation_alias=AliasPath("uplink_message", "f_port"))
    received: Time | None = Field(
        None, validation_alias=AliasChoices(AliasPath("uplink_message", "received_at"), "received_at")
    )
    payload: dict[str, Any] | None = Field(None, validation_alias=AliasPath("uplink_message", "decoded_payload"))
    end_device_ids: dict[str, Any]
    uplink_message: dict[str, Any] | None = None
    simulated: bool = False


class ChirpStackUplink(Uplink):
    name: str | None = Field(None, validation_alias=AliasPath("deviceInfo", "deviceName"))
    eui: str | None = Field(validation_alias=AliasPath("deviceInfo", "devEui"))
    port: int | None = Field(None, validation_alias="fPort")
    received: Time | None = Field(None, validation_alias="time")
    payload: dict[str, Any] | None = Field(None, validation_alias="object")


def things_stack(trackers: Sequence[PayloadFormat], message: Any, arrived: int) -> Iterator[dict[str, Any]]:
    """Joins and other kinds of message give nothing."""
    uplink = ThingsStackUplink.model_validate(message)
    if uplink.simulated:
        raise ValueError("it is a simulated uplink")
    if uplink.uplink_message is not None:
        yield from uplink.fixes(arrived, trackers)


def chirpstack(trackers: Sequence[PayloadFormat], message: Any, arrived: int) -> Iterator[dict[str, Any]]:
    return ChirpStackUplink.model_validate(message).fixes(arrived, trackers)
