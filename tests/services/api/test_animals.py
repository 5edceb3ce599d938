"""Deployments, groups, fates and reprocessing, and the ways out."""

import io
import json

import polars as pl
from prometheus_client.parser import text_string_to_metric_families

from ethostream.services.pipeline.topology import STAGES
from tests.support.command import ethostream
from tests.support.fixes import at, fix


def minutes_of(herd):
    minute = {at(index): index for index in range(200)}
    names = [animal["animal"] for animal in herd.get("animals")]
    return {name: [minute[row["time"]] for row in herd.get("positions", animal=name)] for name in names}


def test_a_collar_moves_to_another_animal_and_its_history_follows(herd):
    collar = [fix(minute, animal=None, device="70b3d500000000ab") for minute in range(8)]
    herd.post("fixes", collar[:6])
    assert minutes_of(herd) == {"70B3D500000000AB": [0, 1, 2, 3, 4, 5]}

    herd.service.command("deployment", "add", herd.name, "70b3d500000000ab", "Daisy", "--start", at(2))
    second = [{"device": "70B3D500000000AB", "animal": "Clover", "start": at(5)}]
    assert "on Daisy and on Clover at once" in herd.post("deployments", second, status=409).text
    herd.post("deployments?move=true", second, status=204)
    herd.post("fixes", collar[4:])
    assert minutes_of(herd) == {"70B3D500000000AB": [], "Daisy": [2, 3, 4], "Clover": [5, 6, 7]}
    assert herd.export()["rejected.csv"].count(b"outside its device's deployments") == 2

    herd.request("DELETE", "deployments?device=70b3d500000000ab", status=204)
    assert minutes_of(herd) == {"70B3D500000000AB": list(range(8))}


def test_a_fate_ends_the_analysis_and_can_be_taken_back(herd):
    herd.post("fixes", [fix(minute) for minute in range(4)])
    herd.service.command("animal", "set", herd.name, "a", "sex=f", "--fate", "died", "--on", at(1), "--group", "north")
    herd.post("fixes", fix(4))
    assert minutes_of(herd) == {"a": [0, 1]}
    (animal,) = herd.get("animals")
    assert (animal["fate"], animal["group"], animal["attributes"]) == (
        {"fate": "died", "time": at(1)},
        "north",
        {"sex": "f"},
    )
    herd.request("PATCH", "animals", [{"animal": "a", "fate": None, "group": "south"}], status=204)
    assert minutes_of(herd) == {"a": [0, 1, 2, 3, 4]}
    assert herd.get("animals")[0].items() >= {"fate": None, "group": "south", "attributes": {"sex": "f"}}.items()


def test_a_deleted_animal_leaves_no_record_or_result(service):
    herd, without = service.population(), service.population()
    tracks = {name: [fix(minute, name) for minute in range(100)] for name in ("gone", "kept")}
    herd.post("fixes", [*tracks["gone"], *tracks["kept"], fix(animal="gone", hdop="bad")])
    herd.post("labels", {"animal": "gone", "time": at(3), "behaviour": "resting"})
    without.post("fixes", tracks["kept"])
    service.settle()
    herd.request("DELETE", "animals?animal=gone", status=204)
    exported = herd.export()
    assert exported == without.export()
    assert json.loads(exported["patterns.geojson"])["window"]
    assert herd.get("fixes", animal="gone") == herd.get("labels", animal="gone") == []
    herd.request("DELETE", "animals?animal=gone", status=409)


def test_a_label_can_be_taken_back(herd):
    herd.post("labels", [{"animal": "a", "time": at(minute), "behaviour": "grazing"} for minute in (1, 2)])
    herd.request("DELETE", "labels", status=204, params={"animal": "a", "time": at(1)})
    assert [row["start"] for row in herd.get("labels", animal="a")] == [at(2)]


def test_reprocessing_gives_what_the_new_profile_would_have_from_the_start(service):
    changed, direct = service.population(), service.population(profile="seal-haulout")
    for herd in (changed, direct):
        herd.post("fixes", [fix(minute, name, lon=10 + minute / 1e4) for name in "ab" for minute in range(100)])
    service.command("reprocess", changed.name, "--profile", "seal-haulout")
    assert changed.export() == direct.export()


def test_the_api_and_every_format_hold_each_fix_and_mark_what_is_not_final(herd):
    herd.post("fixes", [fix(minute) for minute in range(100)])
    rows = herd.get("positions", animal="a", limit=30)
    assert [row["final"] for row in rows] == [True] * 94 + [False] * 6
    assert herd.get("positions", animal="a", since=at(90), until=at(97)) == rows[90:97]
    assert herd.get("animals")[0]["position"] | {"animal": "a"} == rows[-1] | {
        "radius95_m": herd.get("animals")[0]["position"]["radius95_m"]
    }

    features = json.loads(herd.export("--format", "geojson")["positions.geojson"])["features"]
    assert [feature["properties"] for feature in features] == rows
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [10, 50]}
    parquet = pl.read_parquet(io.BytesIO(herd.export("--format", "parquet")["positions.parquet"]))
    assert parquet.equals(pl.read_csv(herd.export()["positions.csv"], schema=parquet.schema))
    assert len(parquet) == 100

    resting = next(row for row in herd.get("budgets", limit=5) if row["category"] == "resting")
    assert (resting["animal"], resting["share"] > 0.9) == (None, True)
    hours = [herd.get("budgets", since=at(10), until=at(end))[0]["observed_h"] for end in (40, 70)]
    assert hours == [0.5, 1]
    assert len({row["start"] for row in herd.get("budgets", every="30 min")}) >= 4
    assert herd.request("GET", "patterns").json()["type"] == "FeatureCollection"
    herd.request("GET", "positions?animal=absent", status=404)
    assert "is not a time" in herd.request("GET", "positions?animal=a&since=noon", status=422).text


def test_the_event_stream_gives_new_positions_and_resumes_where_it_left_off(herd):
    def first_animal(lines):
        """The watch may report the animal before the smoother has placed it."""
        events = (json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:"))
        return next(each["position"]["time"] for each in events if each.get("position"))

    with herd.service.client.stream("GET", f"{herd.root}/events") as stream:
        lines = stream.iter_lines()
        cursor = next(line for line in lines if line.startswith("id:")).split()[1]
        herd.post("fixes", fix(1))
        assert first_animal(lines) == at(1)
    with herd.service.client.stream("GET", f"{herd.root}/events", headers={"Last-Event-ID": cursor}) as stream:
        assert first_animal(stream.iter_lines()) == at(1)


def test_metrics_count_rejections_by_reason_and_give_each_stages_lag(herd):
    herd.post("fixes", [fix(lat=91), fix(lat=95.5), fix(time="noon")], status=422)
    samples = [
        each
        for family in text_string_to_metric_families(herd.service.client.get("/metrics").text)
        for each in family.samples
    ]
    assert {each.labels["reason"]: each.value for each in samples if each.labels.get("population") == herd.name} == {
        "lat is not between and": 2,
        "time is not a time such asT::Z": 1,
    }
    assert len([each for each in samples if each.name == "ethostream_stage_lag_messages"]) == len(STAGES)


def test_send_imports_or_replays_a_file_and_names_its_bad_rows(service, tmp_path):
    rows = [f"a,{at(minute)},10.5,50.25,1.3" for minute in range(5)]
    (tmp_path / "in.csv").write_text("\n".join(["animal,time,lon,lat,hdop", *rows, "a,noon,1,2,3"]))
    for options in ((), ("--speed", 240)):
        herd = service.population()
        done = ethostream("send", tmp_path / "in.csv", "--population", herd.name, *options, env=service.environment)
        assert (done.returncode, done.stdout) == (0, "5 records accepted\n")
        assert 'line 7: time "noon"' in done.stderr
        fixes = herd.get("fixes", animal="a")
        assert [(row["time"], row["lat"], row["hdop"]) for row in fixes] == [
            (at(minute), 50.25, 1.3) for minute in range(5)
        ]
        assert (len({row["received"] for row in fixes}) > 1) == bool(options)
    (tmp_path / "collars.csv").write_text("device,animal,start\na,Daisy,2023-01-01\n")
    service.command("send", tmp_path / "collars.csv", "--population", herd.name)
    assert len(herd.get("positions", animal="Daisy")) == 5
    refused = ethostream("send", tmp_path / "in.csv", "--token", "wrong", env=service.environment)
    assert (refused.returncode, "401" in refused.stderr) == (1, True)
