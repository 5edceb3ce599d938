"""Traccar's forwarded positions, and the OsmAnd protocol that its clients and many trackers speak."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from ethostream.models.parameters import MINUTE
from ethostream.services.base.clock import Time, format_time
from ethostream.services.inputs.records.arrivals import FIRST_LIVE_TIME, Relayed

STALE_FIX = MINUTE


def _from(*path: str, required: bool = False) -> Any:
    return Field(... if required else None, validation_alias=AliasPath(*path))


class Forwarded(BaseModel):
    device: Any = _from("device", "uniqueId", required=True)
    fix_time: Time = _from("position", "fixTime", required=True)
    device_time: Time | None = _from("position", "deviceTime")
    server_time: Time | None = _from("position", "serverTime")
    valid: bool | None = _from("position", "valid")
    lon: Any = _from("position", "longitude")
    lat: Any = _from("position", "latitude")
    accuracy_m: Any = _from("position", "accuracy")
    hdop: Any = _from("position", "attributes", "hdop")
    satellites: Any = _from("position", "attributes", "sat")
    battery_pct: Any = _from("position", "attributes", "batteryLevel")
    battery_v: Any = _from("position", "attributes", "battery")


def forwarded(message: Any, arrived: int) -> Iterator[dict[str, Any]]:
    """A message with no fix repeats the last one, which then counts once, beside a sign of life."""
    position = Forwarded.model_validate(message)
    battery = position.model_dump(include={"battery_pct", "battery_v"})
    times = (position.device_time, position.server_time, arrived)
    heard = next(time for time in times if time and time > FIRST_LIVE_TIME)
    # Until the device has had a fix, Traccar dates its position to 1980.
    usable = position.valid is not False and position.fix_time > FIRST_LIVE_TIME
    if usable:
        fix = position.model_dump(include={"device", "lon", "lat", "accuracy_m", "hdop", "satellites"})
        fresh = battery if heard - position.fix_time < STALE_FIX else {}
        yield Relayed(position.server_time, **fix, time=format_time(position.fix_time), **fresh)
    if not usable or heard - position.fix_time >= STALE_FIX:
        yield Relayed(
            position.server_time, device=position.device, time=format_time(heard), lon=None, lat=None, **battery
        )


class OsmAndQuery(BaseModel):
    device: str = Field(validation_alias=AliasChoices("id", "deviceid"))
    time: str | None = Field(None, validation_alias="timestamp")
    location: str = ""
    lat: str | None = None
    lon: str | None = None
    valid: bool = True
    accuracy_m: str | None = Field(None, validation_alias="accuracy")
    hdop: str | None = None
    battery_pct: str | None = Field(None, validation_alias="batt")


def osmand_query(message: Any, arrived: int) -> Iterator[dict[str, Any]]:
    query = OsmAndQuery.model_validate(message)
    fix = query.model_dump(exclude={"location", "valid"}) | {"time": query.time or format_time(arrived)}
    if query.location:
        fix["lat"], _, fix["lon"] = query.location.partition(",")
    yield fix if query.valid else fix | {"lon": None, "lat": None}


class OsmAndJson(BaseModel):
    device: Any = _from("device_id", required=True)
    time: Any = _from("location", "timestamp", required=True)
    lon: Any = _from("location", "coords", "longitude")
    lat: Any = _from("location", "coords", "latitude")
    accuracy_m: Any = _from("location", "coords", "accuracy")
    level: Any = _from("location", "battery", "level")


def osmand_json(message: Any, arrived: int) -> Iterator[dict[str, Any]]:
    report = OsmAndJson.model_validate(message)
    known = isinstance(report.level, int | float) and report.level >= 0
    yield report.model_dump(exclude={"level"}) | {"battery_pct": 100 * report.level if known else None}
