"""Where each tracker's payload keeps its fix. The names belong to the decoder, so users can add their own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import Field

from ethostream.models.parameters import SECOND
from ethostream.services.base.clock import format_time, parse_time
from ethostream.services.base.strict import Strict
from ethostream.services.inputs.records.arrivals import FIRST_LIVE_TIME, UNKNOWN_TRACKER
from ethostream.services.inputs.records.motion import COUNTS
from ethostream.services.inputs.records.paths import value_at
from ethostream.streams.core.validation import NEAR_NULL_ISLAND_DEG

Value = str | bool | float
STORED_PORT = 29
"""Where OpenCollar sends the messages that it has stored."""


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
    mortality: str = ""
    activity_count: str = ""
    """A count or an index of activity, of the time since the last."""
    activity_total: str = ""
    """One that runs on from uplink to uplink."""
    only_if: dict[str, Value | tuple[Value, ...]] = Field(default_factory=dict)
    unless: dict[str, Value | tuple[Value, ...]] = Field(default_factory=dict)
    """A payload that fails either test is a sign of life, whatever position it shows. Of a list, any value will do."""
    recognised_by: tuple[str, ...] = ()
    """The payload has one of these. By default it has `lat`."""
    ports: tuple[int, ...] = ()

    def recognises(self, payload: Any, port: object) -> bool:
        paths = "|".join(self.recognised_by) or self.lat
        return (not self.ports or port in self.ports) and value_at(payload, paths) is not None

    def health(self, payload: Any) -> dict[str, Any]:
        """Return what a payload says of the battery and of the animal's death, with or without a position."""
        found: dict[str, Any] = {}
        for setting in ("battery_v", "battery_mv", "battery_pct"):
            if (level := value_at(payload, getattr(self, setting))) is not None:
                with suppress(TypeError, ValueError, OverflowError):  # Some decoders write a state, such as CHARGING.
                    found |= {"battery_v": float(level) / 1000} if setting == "battery_mv" else {setting: float(level)}
        dead = value_at(payload, self.mortality)
        return found if dead is None else found | {"mortality": dead}

    def motion(self, payload: Any, received: int) -> Iterator[dict[str, Any]]:
        """Yield the payload's activity as a motion report, if it has any."""
        found = {field: value for field in COUNTS if (value := value_at(payload, getattr(self, field))) is not None}
        yield from ({"time": format_time(received), field: found[field]} for field in list(found)[:1])

    def read(self, payload: Any, received: int) -> dict[str, Any]:
        fix: dict[str, Any] = {"time": format_time(received), "lon": None, "lat": None} | self.health(payload)
        good = all(_matches(payload, *test) for test in self.only_if.items())
        if self.lat and good and not any(_matches(payload, *test) for test in self.unless.items()):
            fix |= {field: value_at(payload, getattr(self, field)) for field in ("lon", "lat", "hdop", "satellites")}
            fix["accuracy_m"] = _upper_bound(value_at(payload, self.accuracy_m))
            # A receiver with no fix has no time either, and that must not cost the sign of life.
            if (time := self._time(payload, received)) and (_is_placed(fix) or _is_set(time)):
                fix["time"] = time
        return fix

    def _time(self, payload: Any, received: int) -> Any:
        time, date, age = (value_at(payload, path) for path in (self.time, self.date, self.age_s))
        if time and date:
            unpadded = re.sub(r"^(\d+):(\d+):", r"\1-\2-", f"{date}T{time}")
            return re.sub(r"(?<!\d)(\d)(?!\d)", r"0\1", unpadded)
        usable_age = isinstance(age, int | float) and 0 <= age < 1e8
        return time or (usable_age and format_time(received - round(age * SECOND)))


def _matches(payload: Any, path: str, wanted: Value | tuple[Value, ...]) -> bool:
    return value_at(payload, path) in (wanted if isinstance(wanted, tuple) else (wanted,))


def _upper_bound(accuracy: Any) -> Any:
    """Return the larger end of a range such as `(250,500]` or `>4000`, as Abeeway gives a poor accuracy."""
    bounds = re.fullmatch(r"[(\[]\d+, ?(\d+)[)\]]|[<>] ?(\d+)", accuracy) if isinstance(accuracy, str) else None
    return bounds[1] or bounds[2] if bounds else accuracy


def _is_set(time: Any) -> bool:
    with suppress(ValueError):
        return parse_time(time) >= FIRST_LIVE_TIME
    return False


def _is_placed(fix: Mapping[str, Any]) -> bool:
    with suppress(TypeError, ValueError, OverflowError):
        return max(abs(float(fix["lon"])), abs(float(fix["lat"]))) >= NEAR_NULL_ISLAND_DEG
    return False


_OPENCOLLAR = {"lat": "latitude", "lon": "longitude", "time": "fix_timestamp|fix_time", "accuracy_m": "h_acc_est"}
_WITH_BIT_0 = tuple(range(1, 256, 2))
_ANY_SENSORS = {
    "battery_v": "battery_v|battery_voltage|batteryVoltage|batV|vbat",
    "battery_mv": "battery_mv",
    "battery_pct": "battery_pct|battery_percent|batteryLevel",
    "mortality": "mortality",
    "activity_count": "activity_count|activity_index",
    "activity_total": "activity_total",
}

PRESETS = {
    "Digital Matter": PayloadFormat(
        lat="latitudeDeg",
        lon="longitudeDeg",
        battery_v="batV",
        mortality="manDown",
        unless={"fixFailed": True},
        recognised_by=("latitudeDeg", "fixFailed", "initialBatV", "fwMaj", "inTrip"),
    ),
    "Dragino": PayloadFormat(
        lat="Latitude|latitude",
        lon="Longitud|Longitude|longitude",
        date="Date",
        time="Time|timestamp",
        battery_v="BatV|battery",
        recognised_by=("Latitude", "BatV", "Node_type"),
    ),
    # Version 1.5.4 of its decoder leaves its type out here.
    "Dragino beacons": PayloadFormat(battery_v="battery", ports=(9,), recognised_by=("beacons",)),
    "Abeeway AT2": PayloadFormat(
        lat="gpsLatitude",
        lon="gpsLongitude",
        age_s="age",
        accuracy_m="horizontalAccuracy",
        battery_v="batteryVoltage",
        battery_pct="batteryLevel",
        activity_total="activityCount",
        only_if={"messageType": ("POSITION_MESSAGE", "EXTENDED_POSITION_MESSAGE"), "rawPositionType": "GPS"},
        recognised_by=("gpsLatitude", "rawPositionType", "trackingMode", "ackToken"),
    ),
    "Abeeway AT3": PayloadFormat(
        lat="position.gnssFix.latitude",
        lon="position.gnssFix.longitude",
        time="header.timestamp",
        accuracy_m="position.gnssFix.EHPE",
        satellites="position.gnssFix.quality.numberSatellitesUsed",
        battery_pct="header.batteryLevel",
        only_if={"position.status": "SUCCESS", "position.positionType": "GNSS"},
        recognised_by=("position.positionType", "header.batteryLevel"),
    ),
    # Its decoder swaps longitude and latitude on this port.
    "OpenCollar port 31": PayloadFormat(ports=(31,), recognised_by=("latitude",)),
    "OpenCollar full fix": PayloadFormat.model_validate(
        _OPENCOLLAR
        | {
            "satellites": "SIV",
            "only_if": {"success": _WITH_BIT_0},
            "recognised_by": ["fix_timestamp", "SIV"],
            "ports": [2],
        }
    ),
    "OpenCollar short fix": PayloadFormat.model_validate(
        _OPENCOLLAR | {"unless": {"success": False}, "recognised_by": ["fix_timestamp"]}
    ),
    "OpenCollar status": PayloadFormat(battery_mv="bat", ports=(4,), recognised_by=("acc_x",)),
    "TTN Mapper": PayloadFormat.model_validate(
        {"lat": "latitude", "lon": "longitude", "hdop": "hdop", "accuracy_m": "accuracy", "satellites": "sats"}
        | _ANY_SENSORS
    ),
    "OpenCollar scan": PayloadFormat(recognised_by=("nav_payload", "N_sat", "N_wifi_res", "N_BT_res", "n_msg")),
}


def read_payload(
    payload: Any, port: object, received: int, own: Sequence[PayloadFormat] = ()
) -> Iterator[dict[str, Any]]:
    """Yield a payload's fixes, signs of life and counts. Its tracker and the payload go along, for the rejections."""
    entries = payload.values() if port == STORED_PORT else ()
    stored = [entry for entry in entries if isinstance(value_at(entry, "data"), Mapping) and value_at(entry, "port")]
    for entry in stored:
        written = parse_time(entry["timestamp"]) if _is_set(entry.get("timestamp")) else received
        for fix in read_payload(entry["data"], entry["port"], min(written, received), own):
            yield fix | {"tracker": "OpenCollar stored"}
    if not stored:
        name, tracker = _tracker_of(payload, port, own)
        yield tracker.read(payload, received) | {"tracker": name, "payload": payload}
        yield from tracker.motion(payload, received)


def _tracker_of(payload: Any, port: object, own: Sequence[PayloadFormat]) -> tuple[str, PayloadFormat]:
    """Return the description that fits. One of the user's also fits a payload that has only its battery or activity."""
    described = [(f"tracker {number}", each) for number, each in enumerate(own, 1)]
    for name, each in (*described, *PRESETS.items()):
        if each.recognises(payload, port):
            return name, each
    for name, each in described:
        if each.health(payload) or any(each.motion(payload, 0)):
            return name, each.model_copy(update={"lat": ""})
    return UNKNOWN_TRACKER if payload else "none", PayloadFormat.model_validate(_ANY_SENSORS)
