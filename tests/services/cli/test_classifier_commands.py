import json
import re

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from ethostream.models.parameters import DAY
from ethostream.services.base.choices import Species
from ethostream.services.base.errors import InputError
from ethostream.services.cli.app import app
from ethostream.services.learning.behaviour import BehaviourLearner
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.files import write_simulation
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from tests.support.pipeline import Pipeline
from tests.support.tracks import changed

ONLY_BEHAVIOUR = 'extends = "cattle"\ntracker = false\nspots = false\npatterns = false\nsmoother.learn_speeds = false\n'


def ethostream(*words):
    done = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def figures(output, title):
    line = next(line for line in output.splitlines() if line.startswith(title))
    return [float(figure) for figure in re.findall(r"\d\.\d\d", line)]


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    folder, simulation = tmp_path_factory.mktemp("farm"), simulate(Species.CATTLE, animals=5, days=1.5, seed=4)
    list(write_simulation(simulation, folder))
    (folder / "farm.toml").write_text(ONLY_BEHAVIOUR)
    return folder, simulation, (folder / "fixes.csv", folder / "labels.csv", "--profile", folder / "farm.toml")


def test_the_report_puts_the_papers_tree_beside_the_classifier(farm):
    _, simulation, given = farm
    output = ethostream("classifier", "report", *given)
    assert figures(output, "Ethostream, animals left out")[0] > figures(output, "Tree on step and turn")[0] > 0.5
    assert figures(output, "Ethostream, test-then-train")[0] > 0.8
    counts = re.findall(r"^  (?:walking|foraging|resting) +(\d+) +(\d+) +(\d+)$", output, re.MULTILINE)
    totals = np.array(counts, int).reshape(4, 9).sum(axis=1)
    assert totals == pytest.approx(len(simulation.records["labels"]), abs=3)


def test_the_report_scores_a_sensors_windows_and_says_how_far_to_trust_the_chances(farm, tmp_path):
    list(write_simulation(simulate(Species.CATTLE, animals=5, days=1, seed=4, accelerometers=3), tmp_path))
    given = (tmp_path / "motion.csv", tmp_path / "labels.csv", "--profile", farm[0] / "farm.toml")
    scores, calibration = ethostream("classifier", "report", *given).split("Calibration")
    assert "labelled windows of samples" in scores
    assert figures(scores, "Ethostream, animals left out")[0] > 0.9
    assert figures(calibration, "Ethostream, animals left out")[1] < 0.1
    assert re.search(r"is under [\d.]+ g", ethostream("classifier", "rules", *given))


def test_rules_name_all_behaviours_in_metres_and_minutes_and_say_how_faithful_they_are(farm):
    output = ethostream("classifier", "rules", *farm[2], "--leaves", 5)
    assert set(re.findall(r"^ +(\w+) \(", output, re.MULTILINE)) == {"walking", "foraging", "resting"}
    assert re.search(r"is under [\d.]+ m/min:", output)
    assert int(re.search(r"the model's answer for (\d+)%", output)[1]) > 85


@pytest.mark.parametrize("labelled", [True, False])
def test_a_sweep_shows_what_a_slower_rate_loses(farm, labelled):
    fixes, labels, *profile = farm[2]
    output = ethostream(
        "classifier", "sweep", fixes, *[labels] * labelled, *profile, "--every", "30min", "--every", "5s"
    )
    assert figures(output, "1 min")[1] > figures(output, "30 min")[1] + 0.1
    assert "(macro-F1), the slowest rate within 0.03 of the best is a fix every 1 min" in output
    assert ("not with the truth" in output) != labelled


def test_an_exported_model_labels_as_the_labels_did_and_days_add_up(farm, tmp_path):
    fixes, *_ = given = farm[2]
    ethostream("classifier", "export", *given, "--out", tmp_path / "model.json")
    (tmp_path / "other.toml").write_text(ONLY_BEHAVIOUR + 'classifier.model = "model.json"\n')
    ethostream("run", *given, "--out", tmp_path / "taught")
    ethostream("run", fixes, "--profile", tmp_path / "other.toml", "--out", tmp_path / "given")
    taught, lent = (
        pl.read_csv(tmp_path / name / "behaviour.csv", infer_schema_length=None) for name in ("taught", "given")
    )
    assert set(taught["model_version"]) == {1}
    assert lent.drop("model_version").equals(taught.drop("model_version"))

    daily = pl.read_csv(tmp_path / "given" / "daily.csv")
    assert daily["date"].to_list() == ["2016-01-04", "2016-01-05"] * 5
    assert (daily["active_h"] + daily["resting_h"] + daily["unknown_h"]).to_list() == pytest.approx([24] * 10, abs=0.02)
    assert daily["unknown_h"].to_list() == pytest.approx([0, 12] * 5, abs=0.1)
    assert daily["distance_m"].sum() == pytest.approx(lent["distance_m"].sum(), rel=1e-3)
    assert not daily["coarse"].any()


def test_a_stored_population_exports_the_model_in_use(farm, tmp_path, monkeypatch):
    simulation, profile = farm[1], changed(load_profile("cattle"), tracker=None, spots=None, patterns=None)
    stored = Pipeline(tmp_path / "store", profile, simulation.names.values()).feed(simulation.records)
    monkeypatch.setenv("ETHOSTREAM_STORE", stored.store.url)
    export = ("classifier", "export", "--population", "test", "--out", tmp_path / "model.json")
    with pytest.raises(InputError, match="no model to export"):
        ethostream(*export)
    BehaviourLearner().refresh(stored.handle, START + 2 * DAY)
    ethostream(*export)
    (layer,) = json.loads((tmp_path / "model.json").read_text())["layers"]
    assert layer["examples"] == pytest.approx(len(simulation.records["labels"]), abs=3)


def test_slow_collars_and_the_sheep_profile_say_what_they_cannot_do(farm, tmp_path):
    pl.read_csv(farm[0] / "fixes.csv").gather_every(30).write_csv(tmp_path / "slow.csv")
    (tmp_path / "flock.toml").write_text(ONLY_BEHAVIOUR.replace("cattle", "sheep"))
    output = ethostream("run", tmp_path / "slow.csv", "--profile", tmp_path / "flock.toml", "--out", tmp_path / "out")
    assert "walking cannot be told from foraging" in output
    assert "not yet been checked against labels" in output
    assert pl.read_csv(tmp_path / "out" / "behaviour.csv")["coarse"].all()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("report", "either files and --profile, or --population"),
        ("report one.csv --profile seal-haulout", "has no classifier"),
        ("report one.csv --profile cattle", "needs 30 intervals with a label, and there are 0"),
        ("rules one.csv --profile cattle", "need 30 intervals"),
        ("sweep one.csv --profile cattle", "needs 30 intervals"),
        ("sweep one.csv --profile cattle --every often", "--every: 'often' is not a duration"),
        ("export one.csv --profile cattle --out one.csv", "must be a .json file"),
        ("export one.csv --profile cattle --out notes.json", "something other than a model"),
        ("report one.csv --profile cattle --column lon=x", "no file has such a column"),
        ("export one.csv --profile cattle --out model.json", "no model to export"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.json").write_text("[]")
    (tmp_path / "one.csv").write_text("animal,time,lon,lat\na,2020-01-01T00:00:00Z,1,2\n")
    with pytest.raises(InputError, match=cause):
        ethostream("classifier", *words.split())


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "there is no file"), (b"\x80\x04N.", "Invalid JSON"), (b'{"features": ["a"]}', "other features")],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "model.json").write_bytes(content)
    (tmp_path / "own.toml").write_text('extends = "cattle"\nclassifier.model = "model.json"')
    with pytest.raises(InputError, match=cause):
        load_profile(str(tmp_path / "own.toml"))
