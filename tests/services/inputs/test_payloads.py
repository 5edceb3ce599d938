"""Trackers' payloads, as their makers' decoders give them, with invented values."""

import json
from functools import partial

import numpy as np
import pytest

from ethostream.services.base import clock
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.services.inputs.webhooks import lorawan, traccar
from ethostream.services.inputs.webhooks.payloads import PayloadFormat
from tests.support import uplinks
from tests.support.uplinks import RECEIVED

FIXED, EPOCH = "2025-03-02T10:00:00Z", 1740909600
PLAIN, ZEROS = {"latitude": 57.5, "longitude": -4.5}, {"latitude": 0, "longitude": 0}
TRACKER_D = {"Node_type": "TrackerD", "battery": 3.5}
AT2 = {"rawPositionType": "GPS", "gpsLatitude": 57.5, "gpsLongitude": -4.5, "age": 20}
OWN = PayloadFormat(
    lat="gps.y",
    lon="gps.x",
    battery_mv="mv",
    mortality="dead",
    activity_count="imu.energy",
    only_if={"state": ("2D", "3D")},
)

# The port and payload; then the time, latitude and further fields of the one record that it must give.
PAYLOADS = {
    "Dragino 1.5.4": (2, PLAIN | TRACKER_D, RECEIVED, 57.5, {"battery_v": 3.5}),
    "Dragino 1.5.4, stored": (4, PLAIN | TRACKER_D | {"timestamp": "2025-03-02T10:00:00.000Z"}, FIXED, 57.5, {}),
    "Dragino 1.5.4, stored failure": (
        4,
        ZEROS | TRACKER_D | {"timestamp": "1899-11-30T00:00:00.000Z"},
        RECEIVED,
        None,
        {},
    ),
    "Dragino 1.5.4, battery": (7, TRACKER_D, RECEIVED, None, {"battery_v": 3.5}),
    "Dragino 1.5.4, beacons": (9, {"beacons": [], "battery": 3.5}, RECEIVED, None, {"battery_v": 3.5}),
    "Dragino 1.5.1, battery": (7, {"BatV": 3.5, "LON": "ON"}, RECEIVED, None, {"battery_v": 3.5}),
    "Dragino 1.5.1, failed": (
        2,
        {"Latitude": 0, "Longitud": 0, "Date": "1899-11-30", "Time": "0:0:0"},
        RECEIVED,
        None,
        {},
    ),
    "AT2, extended": (17, AT2 | {"messageType": "EXTENDED_POSITION_MESSAGE"}, FIXED, 57.5, {}),
    "AT2, poor": (
        17,
        AT2 | {"messageType": "POSITION_MESSAGE", "horizontalAccuracy": "(250,500]"},
        FIXED,
        57.5,
        {"accuracy_m": 500},
    ),
    "OpenCollar, outdoors": (2, PLAIN | {"fix_timestamp": EPOCH, "success": 3.0}, FIXED, 57.5, {}),
    "OpenCollar, failed outdoors": (2, PLAIN | {"fix_timestamp": EPOCH, "success": 2}, RECEIVED, None, {}),
    "OpenCollar, stored status": (
        29,
        {"1": {"port": 4, "timestamp": EPOCH, "data": {"bat": 3500, "acc_x": 0.1}}},
        FIXED,
        None,
        {"battery_v": 3.5},
    ),
    "Oyster, lying still": (
        4,
        {"latitudeDeg": 57.5, "longitudeDeg": -4.5, "manDown": True},
        RECEIVED,
        57.5,
        {"mortality": 1},
    ),
    "Oyster, statistics": (3, {"type": "stats", "initialBatV": 5.2}, RECEIVED, None, {}),
    "the user's own": (
        1,
        {"gps": {"x": 1, "y": 57.5}, "state": "3D", "dead": "TRUE"},
        RECEIVED,
        57.5,
        {"mortality": 1},
    ),
    "the user's own, battery": (1, {"mv": 3500}, RECEIVED, None, {"battery_v": 3.5}),
}


def taken(*messages, translate=None):
    arrivals = Arrivals("test")
    for message in messages:
        arrivals.add_message(translate or partial(lorawan.chirpstack, [OWN]), json.dumps(message).encode())
    return arrivals.submission()


@pytest.mark.parametrize(("port", "payload", "time", "lat", "fields"), PAYLOADS.values(), ids=PAYLOADS)
def test_a_payloads_record(port, payload, time, lat, fields):
    found = taken(uplinks.chirpstack(payload, port))
    (fix,) = found.records["fixes"]
    assert (clock.format_time(int(fix["time"])), None if np.isnan(fix["lat"]) else fix["lat"]) == (time, lat)
    assert {name: fix[name] for name in fields} == fields
    assert [each.reason[:18] for each in found.rejections] == ["it has no position"] * (lat is None)


@pytest.mark.parametrize(
    ("payload", "field"),
    [
        ({"messageType": "ACTIVITY_STATUS", "ackToken": 1, "activityCount": 812}, "activity_total"),
        (PLAIN | {"activity_index": 812}, "activity_count"),
        ({"imu": {"energy": 812}}, "activity_count"),
    ],
)
def test_a_payloads_activity_is_a_motion_report_beside_its_fix(payload, field):
    records = taken(uplinks.chirpstack(payload)).records
    (report,), (fix,) = records["motion"], records["fixes"]
    assert (report[field], report["animal"], clock.format_time(int(report["time"]))) == (812, fix["animal"], RECEIVED)


def test_an_unknown_payload_is_a_sign_of_life_that_asks_for_a_description():
    found = taken(uplinks.chirpstack({"where": [57.5, -4.5], "batteryLevel": 9}), uplinks.chirpstack(None))
    assert found.records["fixes"]["battery_pct"].tolist() == [9]
    assert [(each.name, "codec" in each.reason, "[[tracker]]" in each.reason) for each in found.rejections] == [
        ("ewe-1", True, False),
        ("ewe-1", False, True),
    ]


def test_odd_values_are_listed_and_their_fix_kept():
    message = uplinks.traccar(FIXED, accuracy="poor", attributes={"battery": 3731, "sat": -99999, "hdop": 1.5})
    found = taken(message, translate=traccar.forwarded)
    (fix,) = found.records["fixes"]
    assert (fix["lat"], fix["hdop"], fix["satellites"], np.isnan([fix["battery_v"], fix["accuracy_m"]]).all()) == (
        57.5,
        1.5,
        0,
        True,
    )
    assert [each.reason.split()[0] for each in found.rejections] == ["accuracy_m", "satellites", "battery_v"]
