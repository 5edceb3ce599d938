"""Where each tracker's payload keeps its fix. The names belong to the decoder, so users can add their own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field

from ethostream.models.parameters import SECOND
from ethostream.services.base.clock import format_time
from ethostream.services.base.strict import Strict


class PayloadFormat(Strict):
    """Each setting is a path in the decoded payload, with dots between levels."""

    lat: str = ""
    lon: str = ""
    time: str = ""
    """Without it, the fix is dated by its reception."""
    date: str = ""
    """Where `time` is only the time of day."""
    age_s: str = ""
    accuracy_m: str = ""
    hdop: str = ""
    satellites: str = ""
    battery_v: str = ""
    battery_mv: str = ""
    battery_pct: str = ""
    only_if: dict[str, str | bool | float] = Field(default_factory=dict)
    unless: dict[str, str | bool | float] = Field(default_factory=dict)
    """A payload that fails either test is a sign of life, whatever position it shows."""
    recognised_by: tuple[str, ...] = ()
    """The payload has one of these. By default it has `lat`."""
    ports: tuple[int, ...] = ()

    def recognises(self, payload: Any, port: object) -> bool:
        found = any(_at(payload, path) is not None for path in self.recognised_by or (self.lat,))
        return found and (not self.ports or port in self.ports)

    def read(self, payload: Any, received: int) -> dict[str, Any]:
        fix: dict[str, Any] = {"time": format_time(received), "lon": None, "lat": None}
        for field in ("battery_v", "battery_pct"):
            if isinstance(level := _at(payload, getattr(self, field)), int | float):
                fix[field] = level
        if isinstance(millivolts := _at(payload, self.battery_mv), int | float):
            fix["battery_v"] = millivolts / 1000
        good = all(_at(payload, path) == value for path, value in self.only_if.items())
        if self.lat and good and not any(_at(payload, path) == value for path, value in self.unless.items()):
            fix |= {
                field: _at(payload, getattr(self, field))
                for field in ("lon", "lat", "accuracy_m", "hdop", "satellites")
            }
            fix["time"] = self._time(payload, received)
        return fix

    def _time(self, payload: Any, received: int) -> Any:
        time, date, age = (_at(payload, path) for path in (self.time, self.date, self.age_s))
        if time and date:
            unpadded = re.sub(r"^(\d+):(\d+):", r"\1-\2-", f"{date}T{time}")
            return re.sub(r"(?<!\d)(\d)(?!\d)", r"0\1", unpadded)
        usable_age = isinstance(age, int | float) and 0 <= age < 1e8
        return time or format_time(received - (round(age * SECOND) if usable_age else 0))


_OPENCOLLAR = {"lat": "latitude", "lon": "longitude", "time": "fix_timestamp", "accuracy_m": "h_acc_est"}

PRESETS = {
    "Digital Matter": PayloadFormat(
        lat="latitudeDeg",
        lon="longitudeDeg",
        battery_v="batV",
        unless={"fixFailed": True},
        recognised_by=("latitudeDeg", "fixFailed"),
    ),
    "Dragino": PayloadFormat(lat="Latitude", lon="Longitud|Longitude", date="Date", time="Time", battery_v="BatV"),
    "Abeeway AT2": PayloadFormat(
        lat="gpsLatitude",
        lon="gpsLongitude",
        age_s="age",
        accuracy_m="horizontalAccuracy",
        battery_pct="batteryLevel",
        only_if={"messageType": "POSITION_MESSAGE", "rawPositionType": "GPS"},
        recognised_by=("gpsLatitude", "rawPositionType", "trackingMode"),
    ),
    "Abeeway AT3": PayloadFormat(
        lat="position.gnssFix.latitude",
        lon="position.gnssFix.longitude",
        time="header.timestamp",
        accuracy_m="position.gnssFix.EHPE",
        battery_pct="header.batteryLevel",
        only_if={"position.status": "SUCCESS", "position.positionType": "GNSS"},
        recognised_by=("position.positionType", "header.batteryLevel"),
    ),
    # Its decoder swaps longitude and latitude on this port.
    "OpenCollar port 31": PayloadFormat(ports=(31,), recognised_by=("latitude",)),
    "OpenCollar full fix": PayloadFormat.model_validate(
        _OPENCOLLAR
        | {"satellites": "SIV", "only_if": {"success": True}, "recognised_by": ["fix_timestamp"], "ports": [2]}
    ),
    "OpenCollar short fix": PayloadFormat.model_validate(
        _OPENCOLLAR | {"unless": {"success": False}, "recognised_by": ["fix_timestamp"]}
    ),
    "OpenCollar status": PayloadFormat(battery_mv="bat", ports=(4,), recognised_by=("acc_x",)),
    "TTN Mapper": PayloadFormat(lat="latitude", lon="longitude", hdop="hdop", accuracy_m="accuracy", satellites="sats"),
}


def read_payload(
    payload: Any, port: object, received: int, own: Sequence[PayloadFormat] = ()
) -> Iterator[dict[str, Any]]:
    """One that no tracker recognises is a sign of life. The payload goes along, for the list of rejections."""
    stored = (
        [entry for entry in payload.values() if isinstance(_at(entry, "data"), Mapping) and _at(entry, "port")]
        if port == 29
        else []
    )
    for entry in stored:
        yield from read_payload(entry["data"], entry["port"], received, own)
    if not stored:
        tracker = next((each for each in (*own, *PRESETS.values()) if each.recognises(payload, port)), None)
        yield (tracker or PayloadFormat()).read(payload, received) | {"payload": payload}


def _at(payload: Any, paths: str) -> Any:
    """`|` stands between alternatives."""
    for path in paths.split("|") if paths else ():
        value = payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if value is not None:
            return value
    return None
