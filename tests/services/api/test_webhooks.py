import pytest

from tests.support import uplinks
from tests.support.uplinks import RECEIVED

FIXED, EPOCH = "2025-03-02T10:00:00Z", 1740909600
HERE, NOWHERE = (57.5, -4.5), (None, None)
PLAIN = {"latitude": 57.5, "longitude": -4.5}
OYSTER = {"latitudeDeg": 57.5, "longitudeDeg": -4.5}
AT2 = {"messageType": "POSITION_MESSAGE", "gpsLatitude": 57.5, "gpsLongitude": -4.5, "age": 20}
AT3 = {"positionType": "GNSS", "gnssFix": PLAIN | {"EHPE": 6}}

# The port and payload; then the time, place and further fields of each record that it must give.
PAYLOADS = {
    "Oyster": (1, OYSTER | {"fixFailed": False, "batV": 4.5}, [(RECEIVED, HERE, {"battery_v": 4.5})]),
    "Oyster, failed": (
        1,
        {"fixFailed": True, "cached": OYSTER, "batV": 4.5},
        [(RECEIVED, NOWHERE, {"battery_v": 4.5})],
    ),
    "Oyster, failed, old decoder": (1, OYSTER | {"fixFailed": True}, [(RECEIVED, NOWHERE, {})]),
    "Yabby Edge": (5, {"_type": "location", "wifi": []}, [(RECEIVED, NOWHERE, {})]),
    "Dragino": (2, {"Latitude": 57.5, "Longitud": -4.5, "LON": "ON", "Date": 0, "Time": 0}, [(RECEIVED, HERE, {})]),
    "Dragino, stored": (
        4,
        {"Latitude": 57.5, "Longitud": -4.5, "Date": "2025-3-2", "Time": "10:0:0"},
        [(FIXED, HERE, {})],
    ),
    "Dragino 1.4.3": (
        4,
        {"Latitude": 57.5, "Longitud": -4.5, "Date": "2025:3:2", "Time": "10:0:0"},
        [(FIXED, HERE, {})],
    ),
    "Dragino, low battery": (2, {"Latitude": -0.000001, "Longitud": -0.000001}, [(RECEIVED, NOWHERE, {})]),
    "AT2": (17, AT2 | {"rawPositionType": "GPS", "horizontalAccuracy": 12}, [(FIXED, HERE, {"accuracy_m": 12})]),
    "AT2, Wi-Fi": (
        17,
        AT2 | {"rawPositionType": "WIFI_BSSIDS", "batteryLevel": 9},
        [(RECEIVED, NOWHERE, {"battery_pct": 9})],
    ),
    "AT3": (
        19,
        {"header": {"timestamp": FIXED, "batteryLevel": "CHARGING"}, "position": AT3 | {"status": "SUCCESS"}},
        [(FIXED, HERE, {"accuracy_m": 6, "battery_pct": None})],
    ),
    "AT3, failed": (
        19,
        {"header": {"timestamp": FIXED}, "position": AT3 | {"status": "TIMEOUT"}},
        [(RECEIVED, NOWHERE, {})],
    ),
    "OpenCollar": (
        2,
        PLAIN | {"fix_timestamp": EPOCH + 0.0, "success": 1.0, "SIV": 7.0},
        [(FIXED, HERE, {"satellites": 7})],
    ),
    "OpenCollar, failed": (2, PLAIN | {"fix_timestamp": EPOCH, "success": 0, "SIV": 0}, [(RECEIVED, NOWHERE, {})]),
    "OpenCollar, status": (4, {"bat": 3500, "acc_x": 0.1}, [(RECEIVED, NOWHERE, {"battery_v": 3.5})]),
    "OpenCollar, swapped": (31, PLAIN | {"fix_timestamp": EPOCH}, [(RECEIVED, NOWHERE, {})]),
    "OpenCollar, history": (
        29,
        {str(n): {"port": 13, "data": PLAIN | {"fix_timestamp": EPOCH + 20 * n, "h_acc_est": 8}} for n in (0, 1)},
        [(FIXED, HERE, {"accuracy_m": 8}), (RECEIVED, HERE, {})],
    ),
    "TTN Mapper": (1, PLAIN | {"hdop": 1.5}, [(RECEIVED, HERE, {"hdop": 1.5})]),
    "plain, with other makers' words": (1, PLAIN | {"fixType": 3, "messageType": "up"}, [(RECEIVED, HERE, {})]),
    "the user's own": (
        1,
        {"gps": {"x": -4.5, "y": 57.5, "ok": 1}, "at": EPOCH, "mv": 3000},
        [(FIXED, HERE, {"battery_v": 3})],
    ),
}


def places(fixes):
    return [(fix["time"], (fix["lat"], fix["lon"])) for fix in fixes]


@pytest.mark.parametrize(("port", "payload", "expected"), PAYLOADS.values(), ids=PAYLOADS)
def test_both_lorawan_servers_give_a_trackers_fix(service, port, payload, expected):
    herds = {"things-stack": service.population(), "chirpstack": service.population()}
    for (path, herd), wrap in zip(herds.items(), (uplinks.things_stack, uplinks.chirpstack), strict=True):
        herd.post(path, wrap(payload, port))
    for herd in herds.values():
        fixes = herd.get("fixes", animal="ewe-1")
        assert places(fixes) == [each[:2] for each in expected]
        assert {fix["device"] for fix in fixes} == {"70B3D500000000AB"}
        assert all(fix.items() >= fields.items() for fix, (*_, fields) in zip(fixes, expected, strict=True))


def test_other_events_are_answered_and_passed_over(herd):
    herd.post("chirpstack?event=join", uplinks.chirpstack(PLAIN))
    herd.post("things-stack", {"end_device_ids": {"device_id": "ewe-1"}, "join_accept": {}})
    assert herd.get("animals") == herd.get("rejected") == []


def test_what_cannot_be_used_is_listed_with_its_cause(herd):
    herd.post("things-stack", uplinks.things_stack(PLAIN, simulated=True))
    herd.post("things-stack", uplinks.things_stack(None))
    herd.post("things-stack", uplinks.chirpstack(PLAIN))
    herd.post("chirpstack", uplinks.chirpstack({"Latitude": 104.8575, "Longitud": 104.8575}))
    herd.post("traccar", content=b"<xml>")
    causes = ["simulated", "payload formatter", "end_device_ids is missing", 'lat "104.8575"', "not JSON"]
    assert all(cause in row["reason"] for cause, row in zip(causes, herd.get("rejected"), strict=True))
    assert herd.get("animals") == []
    protobuf = {"content": b"\x0a\x24", "headers": {"Content-Type": "application/octet-stream"}}
    assert "JSON" in herd.post("chirpstack", status=415, **protobuf).text


@pytest.mark.parametrize(
    "request_",
    [
        {"method": "GET", "params": {"id": "007", "lat": 57.5, "lon": -4.5, "timestamp": EPOCH, "batt": 81}},
        {
            "method": "POST",
            "params": {"deviceid": "007", "location": "57.5,-4.5", "timestamp": EPOCH * 1000, "batt": 81},
        },
        {
            "method": "POST",
            "data": {"id": "007", "lat": 57.5, "lon": -4.5, "timestamp": "2025-03-02 10:00:00", "batt": 81},
        },
        {
            "method": "POST",
            "body": {"device_id": "007", "location": {"timestamp": FIXED, "coords": PLAIN, "battery": {"level": 0.81}}},
        },
    ],
)
def test_osmand(herd, request_):
    assert herd.request(path="osmand", **request_).content == b""
    (fix,) = herd.get("fixes", animal="007")
    assert (*places([fix])[0], fix["battery_pct"]) == (FIXED, HERE, 81)


def test_osmand_without_a_fix_is_a_sign_of_life(herd):
    herd.request("GET", f"osmand?id=a&lat=57.5&lon=-4.5&valid=false&timestamp={EPOCH}")
    herd.post("osmand", {"device_id": "a", "location": {"timestamp": RECEIVED, "battery": {"level": -1}}})
    assert places(herd.get("fixes", animal="a")) == [(FIXED, NOWHERE), (RECEIVED, NOWHERE)]


def test_traccars_repeats_of_the_last_fix_are_only_signs_of_life(herd):
    herd.post(
        "traccar", uplinks.traccar("1980-01-06T00:00:00.000+00:00", "2025-03-02T09:00:00Z", latitude=0, longitude=0)
    )
    herd.post("traccar", uplinks.traccar(FIXED))
    herd.post("traccar", uplinks.traccar(FIXED, "2025-03-02T11:00:00Z"))
    expected = [("2025-03-02T09:00:00Z", NOWHERE), (FIXED, HERE), ("2025-03-02T11:00:00Z", NOWHERE)]
    assert places(herd.get("fixes", animal="860001")) == expected
    assert len(herd.get("positions", animal="860001")) == 1
