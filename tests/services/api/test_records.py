"""Our own JSON, and what devices really send in it."""

import json

import pytest

from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.api.limits import LARGEST_BODY_BYTES, LONGEST_LIST
from ethostream.services.base import clock
from ethostream.services.inputs.records.arrivals import GPS_ERA
from tests.support.fixes import T0, at, fix


def test_each_kind_comes_singly_or_in_a_list(herd):
    span = {"animal": "a", "start": at(0), "end": at(5)}
    kinds = {
        "fixes": fix(hdop=1.5),
        "haulouts": span,
        "dives": span | {"dive_fraction": 0.25},
        "activity": span | {"inactive_fraction": 1},
        "labels": span | {"behaviour": "resting"},
    }
    for kind, item in kinds.items():
        assert herd.post(kind, item).json() == {"accepted": 1, "rejected": []}
        assert herd.post(kind, [item, item]).json()["accepted"] == 2
    for kind, item in kinds.items():
        (stored,) = herd.get(kind, animal="a")
        assert stored.items() >= item.items()


def test_a_burst_of_samples_comes_back_as_it_was_sent_and_gives_a_window(herd):
    burst = {"animal": "a", "time": at(0), "x_g": [0.5, -0.5] * 10, "y_g": [0.001] * 20, "z_g": [1.0] * 20}
    assert herd.post("motion", [burst | {"rate_hz": 10}] * 2).json() == {"accepted": 2, "rejected": []}
    stored = herd.get("motion", animal="a")
    assert all([sample[axis] for sample in stored] == burst[axis] for axis in ("x_g", "y_g", "z_g"))
    assert clock.parse_time(stored[-1]["time"]) == T0 + 19 * SECOND // 10
    for route in ("windows", "behaviour"):
        assert [(row["start"], row["behaviour"]) for row in herd.get(route, animal="a")] == [(at(0), "foraging")]


def test_one_bad_item_does_not_lose_the_others(herd):
    bad = [
        (fix(lat=104.8575), 'lat "104.8575" is not between -90 and 90'),
        (fix(lon=True), 'lon "True" is not a number'),
        (fix(time="03/04/2026 10:00"), 'time "03/04/2026 10:00" is not a time such as 2026-05-04T06:30:00Z'),
        (fix(animal="a\0b"), 'animal "a\0b" has a NUL character in it'),
        (fix(animal=None), "animal is missing"),
        ({"animal": "a", "time": at(0), "latitude": 5, "longitude": 5}, "lon is missing"),
        (fix(time=0), "its time is before 2001, so its device's clock has not been set"),
        (
            fix(time="9999-12-31T23:59:59-05:00"),
            'time "9999-12-31T23:59:59-05:00" is not a time such as 2026-05-04T06:30:00Z',
        ),
        (7, "it is not a JSON object"),
    ]
    receipt = herd.post("fixes", [fix(1), *(item for item, _ in bad), fix(2)]).json()
    assert receipt == {"accepted": 2, "rejected": [{"index": n, "reason": why} for n, (_, why) in enumerate(bad, 1)]}
    herd.post("fixes", bad[0][0], status=422)
    listed = [(json.loads(row["content"]), row["reason"]) for row in herd.get("rejected", limit=3)]
    assert listed == [(item, why.replace("\0", "\\x00")) for item, why in bad]
    assert len(herd.get("positions", animal="a")) == 2
    backward = herd.post("haulouts", {"animal": "a", "start": at(5), "end": at(0)}, status=422)
    assert backward.json()["rejected"][0]["reason"] == "it ends before it starts"


def test_an_odd_optional_value_is_listed_once_and_its_fixes_are_kept(herd):
    assert herd.post("fixes", [fix(minute, argos_class="Q", hdop=-99999) for minute in (0, 1)]).json()["accepted"] == 2
    assert [(row["argos_class"], row["hdop"]) for row in herd.get("fixes", animal="a")] == [("Z", None)] * 2
    assert [(row["animal"], row["reason"].split()[0]) for row in herd.get("rejected")] == [
        ("a", "argos_class"),
        ("a", "hdop"),
    ]


def test_a_fix_dated_years_ahead_never_becomes_the_latest(herd):
    herd.post("fixes", [fix(0), fix(time=clock.format_time(T0 + 2000 * DAY), lat=1)])
    (animal,) = herd.get("animals")
    assert animal["last_heard"] == animal["position"]["time"] == at(0)
    assert [row["reason"] for row in herd.get("rejected")] == ["its time is in the future"]


def test_a_week_rollover_is_mended_and_marked_only_near_its_arrival_and_not_in_history(herd):
    early, older = clock.format_time(T0 - GPS_ERA), clock.format_time(T0 - GPS_ERA - 100 * DAY)
    herd.post("fixes", [fix(time=early), fix(time=older)])
    herd.post("fixes?history=true", fix(time=early, animal="b"))
    found = [(row["time"], row["time_mended"]) for name in "ab" for row in herd.get("fixes", animal=name)]
    assert found == [(older, False), (at(0), True), (early, False)]


def test_a_time_with_no_zone_is_utc_and_every_spelling_of_a_fix_counts_once(herd):
    times = ["2025-03-30T01:30:00Z", "2025-03-30 01:30:00", "2025-03-30T03:30:00+02:00", 1743298200, 1743298200000]
    herd.post("fixes", [fix(time=time, lon=lon) for time in times for lon in (-0.1, 359.9, "-0.1")])
    assert [(row["time"], row["lon"]) for row in herd.get("fixes", animal="a")] == [(times[0], -0.1)]


def test_no_position_is_a_sign_of_life_and_one_zero_is_a_position(herd):
    places = [(0, 0), (None, None), ("NA", ""), (-0.000001, 0.000001), (0, 50)]
    herd.post("fixes", [fix(index, lon=lon, lat=lat) for index, (lon, lat) in enumerate(places)])
    assert [row["raw_lat"] for row in herd.get("positions", animal="a")] == [50]
    assert (len(herd.get("fixes", animal="a")), len(herd.get("rejected"))) == (5, 4)


def test_shared_times_tiny_steps_a_wild_first_fix_and_a_gap(herd):
    minutes = [-200_000, 0, 1, 1, 1 + SECOND / MINUTE / 4, *range(2, 12)]
    track = [fix(minute, lon=179.99999 + 2e-5 * (index % 2)) for index, minute in enumerate(minutes)]
    track[1]["lat"] = 20
    herd.post("fixes", track[::-1])
    positions = herd.get("positions", animal="a", limit=4)
    assert [row["time"] for row in positions] == [item["time"].replace("250000", "250") for item in track]
    assert [index for index, row in enumerate(positions) if row["outlier"]] == [1]
    assert all(abs(row["lon"]) > 179.999 and abs(row["lat"] - 50) < 1e-3 for row in positions)
    assert [row["behaviour"] for row in herd.get("behaviour", animal="a")][:2] == ["unknown", "resting"]


def test_a_revised_argos_fix_replaces_the_earlier_one_among_gps_fixes(service):
    seals = service.population(profile="seal-haulout")
    argos = {"argos_class": "B", "semi_major_m": 0, "semi_minor_m": 0, "location_id": 311}
    seals.post("fixes", [fix(0), fix(30, revision=2, **argos), fix(60, argos_class=None)])
    seals.post("fixes", fix(29, revision=1, lat=50.12, **argos))
    positions = seals.get("positions", animal="a")
    assert [(row["time"], row["raw_lat"]) for row in positions] == [(at(0), 50), (at(30), 50), (at(60), 50)]
    assert positions[0]["radius95_m"] < 500 < positions[2]["radius95_m"]
    assert b"a higher revision has replaced it" in seals.export()["rejected.csv"]


def test_names_stay_text_in_json_and_urls(herd):
    names = sorted(["007", "NA", "a/b", "Bœuf", "=1+1", "<b>", "a&limit=1#x", "'; DROP TABLE names; --"])
    herd.post("fixes", [fix(animal=name) for name in names])
    assert [animal["animal"] for animal in herd.get("animals", limit=1)] == names
    assert [herd.get("positions", animal=name)[0]["animal"] for name in names] == names


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b" " * (LARGEST_BODY_BYTES + 1), 413, "larger than 8,000,000 bytes"),
        ([b" " * 1_000_000] * 9, 413, "larger than 8,000,000 bytes"),
        (b"[" + b"1," * LONGEST_LIST + b"1]", 413, "more than 10,000 items"),
        (b"[" * 100_000, 400, "nested more than 200 deep"),
        (b"{'animal': 1}", 400, "not JSON"),
    ],
    ids=["size", "size in chunks", "length", "nesting", "syntax"],
)
def test_a_body_past_a_limit_is_refused_with_its_cause(herd, body, status, cause):
    assert cause in herd.post("fixes", status=status, content=iter(body) if isinstance(body, list) else body).text
