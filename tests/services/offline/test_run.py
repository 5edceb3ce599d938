import codecs
import json
import os
import shutil
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from kafka import KafkaAdminClient

from tests.support.broker import free_ports
from tests.support.command import contents, ethostream, read_csv, succeeds

COLUMNS = {
    "positions.csv": "animal,time,lon,lat,radius95_m,outlier,raw_lon,raw_lat",
    "behaviour.csv": "animal,start,end,behaviour,p_walking,p_foraging,p_resting",
    "states.csv": "animal,start,end,state,p_directed,p_resident,p_inactive,lon,lat",
    "budgets.csv": "animal,category,share,low95,high95",
    "daily.csv": "animal,date,start,end,walking_h,foraging_h,resting_h",
    "spots.csv": "animal,start,end,lon,lat",
    "alerts.csv": "animal,kind,opened,closed,reason",
    "rejected.csv": "source,row,reason",
}
ONE_FIX = "animal,time,lon,lat\na,2020-01-01T00:00:00Z,1,2\n"


@pytest.fixture(scope="module")
def herd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("herd")
    succeeds("simulate", "cattle", "--animals", 4, "--days", 1, "--out", folder)
    summary = succeeds("run", *folder.glob("*.csv"), "--profile", "cattle", "--out", folder / "out")
    return folder, summary


def test_it_writes_every_file_with_its_columns(herd):
    folder, summary = herd
    assert set(contents(folder / "out")) == {
        *COLUMNS,
        "patterns.geojson",
        "pattern_stays.csv",
        "sites.csv",
        "provenance.json",
        "report.html",
    }
    for file, columns in COLUMNS.items():
        assert (folder / "out" / file).read_text(encoding="utf-8-sig").startswith(columns)
    fixes, positions = read_csv(folder / "fixes.csv"), read_csv(folder / "out" / "positions.csv")
    assert [(row["animal"], row["time"], row["raw_lon"]) for row in positions] == [
        (row["animal"], row["time"], row["lon"]) for row in fixes
    ]
    assert f"{len(fixes):,} of 4 animals" in summary
    assert "resting (of 96 h, 100% of the tracked time)" in summary
    assert {row["model_version"] for row in read_csv(folder / "out" / "behaviour.csv")} == {"1"}
    stage = json.loads((folder / "out" / "patterns.geojson").read_text())["features"][0]["properties"]
    assert {"pattern", "stage", "animals", "lon", "lat", "min_stay_days", "max_stay_days"} <= set(stage)


def test_the_populations_budget_comes_first_and_pools_the_steps(herd):
    budgets, steps = (read_csv(herd[0] / "out" / file) for file in ("budgets.csv", "states.csv"))
    assert [row["animal"] for row in budgets[:7]] == [""] * 6 + ["cow-001"]
    (inactive,) = (row for row in budgets[:6] if row["category"] == "inactive")
    share = sum(float(step["p_inactive"]) for step in steps) / len(steps)
    assert float(inactive["low95"]) < float(inactive["share"]) == pytest.approx(share, abs=1e-3)


def test_a_seed_gives_the_same_animals_again(herd, tmp_path):
    for seed in (0, 1):
        succeeds("simulate", "cattle", "--animals", 4, "--days", 1, "--seed", seed, "--out", tmp_path)
        assert ((tmp_path / "fixes.csv").read_bytes() == (herd[0] / "fixes.csv").read_bytes()) == (seed == 0)


@pytest.mark.parametrize(
    ("species", "days", "profile"),
    [("cattle", 1, "cattle"), ("seals", 30, "seal-haulout"), ("geese", 130, "migratory-bird")],
)
def test_kafka_gives_the_same_files_and_is_left_as_it_was(broker, tmp_path, species, days, profile):
    succeeds("simulate", species, "--animals", 6, "--days", days, "--out", tmp_path)
    run = ("run", *tmp_path.glob("*.csv"), "--profile", profile, "--out")
    succeeds(*run, tmp_path / "embedded")
    succeeds(*run, tmp_path / "kafka", "--kafka", broker.address)
    assert contents(tmp_path / "kafka") == contents(tmp_path / "embedded")
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        assert "ethostream-run" not in str([admin.list_topics(), admin.list_groups()])


def test_names_stay_text_times_stay_utc_and_a_gap_is_unknown(tmp_path):
    names = ["007", "NA", "a/b", "Bœuf", "=1+1", "<b>", "-5"]
    times = ["2020-03-29 01:30:00", "2020-03-29 01:31:00", "2020-03-30 01:30:00"]
    rows = [f"{name},{time},1,2" for name in names for time in times]
    (tmp_path / "in.csv").write_text("\n".join(["animal,time,lon,lat", *rows, "@x,never,1,2"]), encoding="utf-8")
    summary = succeeds(
        "run", "in.csv", "--profile", "cattle", "--out", "out", cwd=tmp_path, env=os.environ | {"TZ": "Europe/London"}
    )
    positions = read_csv(tmp_path / "out" / "positions.csv")
    assert {row["animal"] for row in positions} == {*names, "'=1+1"} - {"=1+1"}
    assert (tmp_path / "out" / "positions.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert "Behaviour  withheld: known for only 0.1 h, 0% of the tracked time" in summary
    assert positions[0]["time"] == "2020-03-29T01:30:00Z"
    assert [row["behaviour"] for row in read_csv(tmp_path / "out" / "behaviour.csv")][:2] == ["resting", "unknown"]
    assert [row["state"] for row in read_csv(tmp_path / "out" / "states.csv")].count("unknown") == len(names)
    assert [(row["source"], row["row"]) for row in read_csv(tmp_path / "out" / "rejected.csv")] == [("in.csv", "23")]


def test_awkward_tracks_in_a_folder_with_deployments(tmp_path):
    def track(name, lons, clock="06:{:02}:00"):
        return [f"{name},2020-01-01 {clock.format(step)},{lon},50" for step, lon in enumerate(lons)]

    across = [round(179.9995 + step / 10_000, 4) for step in range(10)]
    rows = track("across", across) + track("still", [5] * 10) + track("wild", [6] + [5] * 9) + track("c1", [7] * 10)
    rows += track("quick", [5] * 5, "06:00:00.{}") + track("tied", [5, 5.0001], "06:00:00")
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "fixes.tsv").write_text(
        "\n".join(["animal,time,lon,lat", *rows[::-1], *rows]).replace(",", "\t")
    )
    (tmp_path / "in" / "worn.csv").write_text(
        "device,animal,start,end\nc1,Bella,2020-01-01 06:02,2020-01-01 06:05\nc1,Daisy,2020-01-01 06:05,\n"
    )
    summary = succeeds("run", "in", "--profile", "cattle", "--out", "out", cwd=tmp_path)
    positions = pl.read_csv(tmp_path / "out" / "positions.csv")
    counts = {"across": 10, "still": 10, "wild": 10, "Bella": 3, "Daisy": 5, "quick": 5, "tied": 2}
    assert dict(positions["animal"].value_counts().iter_rows()) == counts
    assert "outside any deployment: 2 fixes" in summary
    assert np.isfinite(positions.select("lon", "lat", "radius95_m").to_numpy()).all()
    assert positions.filter("outlier").select("animal", "raw_lon").rows() == [("wild", 6)]
    assert positions.filter(animal="across")["lon"].to_numpy() % 360 == pytest.approx(across, abs=1e-4)


def test_argos_under_a_gps_profile_is_named_and_overlapping_haulouts_count_once(tmp_path):
    rows = (f"a,2020-01-01 {hour:02}:30,1,2,B\n" for hour in range(12))
    (tmp_path / "fixes.csv").write_text("animal,time,lon,lat,argos_class\n" + "".join(rows))
    assert "this profile is meant for GPS" in succeeds(
        "run", "fixes.csv", "--profile", "cattle", "--out", "out", cwd=tmp_path
    )
    spans = (f"a,2020-01-01 {start}:00,2020-01-01 {end}:00\n" for start, end in [(3, 5), (4, 7)])
    (tmp_path / "haulouts.csv").write_text("animal,start,end\n" + "".join(spans))
    succeeds("run", "fixes.csv", "haulouts.csv", "--profile", "seal-haulout", "--out", "out", cwd=tmp_path)
    shares = [float(step["ancillary"]) for step in read_csv(tmp_path / "out" / "states.csv")]
    assert shares == pytest.approx([3 / 6, 1 / 6], abs=1e-3)


def test_a_stage_that_is_off_leaves_no_file_and_mismatches_are_named(herd, tmp_path):
    shutil.copytree(herd[0] / "out", tmp_path / "out")
    (tmp_path / "fixes.csv").write_text(ONE_FIX)
    (tmp_path / "haulouts.csv").write_text("animal,start,end\nA,2020-01-01,2020-01-02\n")
    files = ("fixes.csv", "haulouts.csv", herd[0] / "labels.csv")
    summary = succeeds("run", *files, "--profile", "seal-haulout", "--out", "out", cwd=tmp_path)
    assert "behaviour.csv" not in contents(tmp_path / "out")
    assert "The haulouts of A were not used" in summary
    assert "no use for the labels" in summary


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("absent.csv --profile cattle --out out", "cannot read absent.csv: No such file"),
        ("fixes.csv --profile cow --out out", "cow is neither a file nor one of"),
        ("haulouts.csv --profile cattle --out out", "none of the files holds a fix"),
        ("fixes.csv --profile cattle --out fixes.csv", "cannot write to fixes.csv"),
        ("out --profile cattle --out out", "would be read as input"),
        ("fixes.csv worn.csv --profile cattle --out out", "c1 would be on a and on b at once"),
        ("out/positions.csv --profile cattle --out out", "would replace the input"),
        ("fixes.csv --profile cattle --out out --kafka 127.0.0.1:{port}", "Kafka at 127.0.0.1:"),
    ],
)
def test_a_failure_is_one_line_and_leaves_earlier_output_whole(tmp_path, words, cause):
    (tmp_path / "out").mkdir()
    for name in ("fixes.csv", "out/positions.csv"):
        (tmp_path / name).write_text(ONE_FIX)
    (tmp_path / "haulouts.csv").write_text("animal,start,end\na,2020-01-01,2020-01-02\n")
    (tmp_path / "worn.csv").write_text("device,animal,start\nc1,a,2020-01-01\nc1,b,2020-02-01\n")
    done = ethostream("run", *words.format(port=free_ports(1)[0]).split(), cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert cause in done.stderr
    assert contents(tmp_path / "out") == {"positions.csv": ONE_FIX.encode()}
