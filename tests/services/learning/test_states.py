"""Fits, budgets and provenance, as the service and the command line give them."""

import json
import os

import numpy as np
import polars as pl
import pytest

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base.choices import Species
from ethostream.services.learning import state_sample
from ethostream.services.learning.states import StateLearner
from ethostream.services.pipeline.topology import RESULT_TABLES
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.profiles import load_profile
from ethostream.services.results import budgets
from ethostream.services.results.source import StoredResults
from ethostream.services.results.stage_tables import stage_frame
from ethostream.services.simulation.files import write_simulation
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.services.views.export import load_results
from ethostream.streams.core.rows import LATEST, join
from ethostream.streams.store.animals import Joining
from tests.support.command import ethostream, read_csv, succeeds
from tests.support.pipeline import Pipeline, assert_same, disordered
from tests.support.tracks import changed, jitter, track

BUILT_IN = load_profile("seal-haulout")
PROFILE = changed(
    BUILT_IN, budget_every="7 d", tracker=changed(BUILT_IN.tracker, particles=32), spots=None, patterns=None
)
SEALS = simulate(Species.SEALS, animals=4, days=50, seed=1)
NAMES = sorted(SEALS.names.values())


def between(since, until):
    return {name: rows[(since <= rows["time"]) & (rows["time"] < until)] for name, rows in SEALS.records.items()}


def read(pipeline, what, *arguments, **options):
    with pipeline.store.reading() as db:
        return what(StoredResults(db.population(pipeline.population)), *arguments, **options)


def fit_events(pipeline):
    with pipeline.store.reading() as db:
        return [
            event.details
            for event in db.population(pipeline.population).events.after()
            if event.kind == "states_fitted"
        ]


def test_the_service_fits_when_there_is_new_data_and_after_its_first_fit_the_past_stays_as_it_was(tmp_path):
    seals, learner, now = Pipeline(tmp_path / "live", PROFILE, NAMES), StateLearner(), START + 40 * DAY
    learner.refresh(seals.handle, START)
    seals.feed(between(START, START + 2 * DAY), START)
    learner.refresh(seals.handle, START + 2 * DAY)
    seals.feed(between(START, now), now)
    learner.refresh(seals.handle, now)
    before = seals.feed({}, now).rows(STATES)
    learner.refresh(seals.handle, now + 2 * DAY)
    seals.feed(between(now, now + 6 * HOUR), now)
    learner.refresh(seals.handle, now + 6 * HOUR)
    too_soon, fitted = fit_events(seals)
    assert (too_soon["version"], "too little data" in too_soon["note"], fitted["version"]) == (None, True, 1)

    later = now + 5 * DAY
    seals.feed(between(now, later), later)
    learner.refresh(seals.handle, later)
    steps = seals.feed(between(later, LATEST)).rows(STATES)
    assert (steps["version"] == 1 + (steps["time"] >= later)).all()
    assert_same(*({"past": rows[rows["time"] < now - 3 * DAY]} for rows in (steps, before)))

    again = Pipeline(tmp_path / "again", PROFILE, NAMES).feed(SEALS.records)
    with again.store.writing() as db:
        for version in read(seals, lambda source: source.config.versions["tracker"]):
            db.population(again.population).models.add("tracker", version.applies_from, version.model)
    assert_same(again.feed({}).results(), seals.results())


def test_a_large_population_is_sampled_alike_from_files_and_from_the_store(tmp_path, monkeypatch):
    monkeypatch.setattr(state_sample, "MOST_STEPS", 300)
    seals = Pipeline(tmp_path / "store", PROFILE, NAMES).feed(SEALS.records)
    with seals.store.reading() as db:
        stored = state_sample.sample_store(db.population(seals.population), load_profile("seal-haulout").tracker)
    given = state_sample.sample_records(SEALS.records, load_profile("seal-haulout").tracker)
    assert_same(*({name: each[name] for name in ("fixes", "haulouts")} for each in (stored, given)))
    assert len(np.unique(given["fixes"]["animal"])) == 4
    assert 300 * 2.5 < len(given["fixes"]) < (300 + state_sample.STEPS_A_STRETCH) * 3.5


@pytest.fixture(scope="module")
def seals(tmp_path_factory):
    pipeline = Pipeline(tmp_path_factory.mktemp("seals") / "store", PROFILE, NAMES).feed(SEALS.records, START)
    with pipeline.store.writing() as db:
        db.population(pipeline.population).animals.join_groups([Joining(NAMES[0], "bay", START)])
        db.population(pipeline.population).animals.join_groups([Joining(NAMES[0], "shelf", START + 10 * DAY)])
        db.population(pipeline.population).animals.join_groups([Joining(NAMES[1], "shelf", START)])
        db.population(pipeline.population).animals.describe([(NAMES[2], {"sex": "female"})])
    return pipeline


def only(table, **keys):
    wanted = {"animal": None, "group": None, "daylight": None, "category": "directed"} | keys
    (row,) = table.filter(pl.col(name).eq_missing(value) for name, value in wanted.items()).iter_rows(named=True)
    return row


def test_a_group_counts_each_animal_while_it_was_a_member(seals):
    table = read(seals, budgets.table)
    steps = read(
        seals, lambda source: stage_frame(RESULT_TABLES[STATES.name], source.rows(STATES), source.names, source.profile)
    )
    moved = (pl.col("animal") == NAMES[0]) & (pl.col("start").dt.epoch() >= START + 10 * DAY)
    members, shelf = steps.filter(moved | (pl.col("animal") == NAMES[1])), only(table, group="shelf")
    assert (shelf["animals"], shelf["observed_h"]) == (2, 6 * len(members))
    assert shelf["share"] == pytest.approx(members["p_directed"].mean(), abs=1e-4)
    assert shelf["low95_between"] <= shelf["low95"] < shelf["share"] < shelf["high95"] <= shelf["high95_between"]
    assert (only(table, group="bay")["final"], shelf["final"]) == (True, False)
    assert only(read(seals, budgets.table, by="sex"), group="female")["share"] == only(table, animal=NAMES[2])["share"]


def test_days_nights_and_periods_add_up_to_the_whole(seals):
    since, until = START + 3 * DAY + HOUR, START + 30 * DAY
    table = read(seals, budgets.table, since, until)
    weeks = read(seals, budgets.table, since, until, every=7 * DAY)
    whole, day, night = (only(table, daylight=light) for light in (None, "day", "night"))
    assert whole["observed_h"] == 4 * (until - since) / HOUR
    assert day["observed_h"] > 4 * night["observed_h"] > 0, "it is January on the Antarctic Circle"
    for parts in ([day, night], [only(weeks, start=start) for start in weeks["start"].unique()]):
        hours = [part["observed_h"] for part in parts]
        assert sum(hours) == pytest.approx(whole["observed_h"])
        assert np.average([part["share"] for part in parts], weights=hours) == pytest.approx(whole["share"], abs=2e-4)
    assert (weeks["start"].min(), weeks["end"].max()) == (whole["start"], whole["end"])
    assert read(seals, budgets.table, 0, DAY).is_empty()


def exported(source):
    return load_results(source.population)


def provenance_of(source):
    return exported(source)["provenance.json"]


def test_the_file_leads_with_the_whole_and_ends_with_the_profiles_periods(seals):
    table = read(seals, exported)["budgets.csv"]
    assert table.row(0, named=True) == only(table, start=None)
    assert (table["end"][-1] - table["start"][-1]).days == 7


def test_a_silence_is_unknown_and_no_part_of_a_share(tmp_path):
    hours = np.concatenate([np.arange(48), np.arange(48) + 10 * 24])
    seal = Pipeline(tmp_path / "store", PROFILE).feed({"fixes": track(jitter(96, 100), seconds=3600 * hours)})
    whole = only(read(seal, budgets.table))
    assert (whole["observed_h"], whole["unknown_share"]) == (96, 0.6667)
    silent = only(read(seal, budgets.table, START + 3 * DAY, START + 4 * DAY))
    assert (silent["share"], silent["low95"], silent["animals"], silent["unknown_share"]) == (None, None, 0, 1)


def test_provenance_depends_on_the_records_and_not_on_their_arrival(tmp_path):
    records, rng = between(START, START + 8 * DAY), np.random.default_rng(0)
    calm, rough = (Pipeline(tmp_path / name, PROFILE, NAMES) for name in ("calm", "rough"))
    for received, (stream, rows) in enumerate(disordered(records, rng, pieces=3)):
        rows["received"] = received
        rough.submit(stream, rows)
    expected = read(calm.feed(records, START), provenance_of)
    assert read(rough.feed({}, START), provenance_of) == expected
    before = json.loads(expected)
    assert (before["seed"], before["provisional"]["states.csv"]["animals"]) == (0, 4)
    assert type(PROFILE).model_validate(before["profile"]) == PROFILE

    nudged = join([records["fixes"][:1]])
    nudged["lon"] += 1e-6
    after = json.loads(read(calm.feed({"fixes": nudged}), provenance_of))
    assert after["input_sha256"] != before["input_sha256"]
    assert after["inputs"]["haulouts"] == before["inputs"]["haulouts"]
    assert after["provisional"]["states.csv"] == {"animals": 0, "earliest": None}


def test_fit_gives_the_model_that_run_uses_and_prefers_the_true_formulation(tmp_path):
    write_simulation(SEALS, tmp_path)
    given = (tmp_path / "fixes.csv", tmp_path / "haulouts.csv", "--profile", "seal-haulout", "--out", tmp_path / "out")
    assert "The state model was fitted" in succeeds("run", *given)
    assert "delta_aic" in succeeds("fit", *given, "--compare")
    (version,) = json.loads((tmp_path / "out" / "provenance.json").read_text())["model_versions"]["tracker"]
    estimates, scores, agreement, moves = (
        read_csv(tmp_path / "out" / f"fit-{name}.csv") for name in ("estimates", "scores", "agreement", "moves")
    )
    own = [row for row in estimates if row["formulation"] == "haulout" and row["parameter"] == "persistence"]
    assert [float(row["value"]) for row in own] == version["model"]["persistence"]
    assert {row["model_version"] for row in read_csv(tmp_path / "out" / "states.csv")} == {"1"}
    assert [row["formulation"] for row in scores] == ["two-state", "three-state", "haulout"]
    assert float(scores[2]["delta_aic"]) < float(scores[0]["delta_aic"])
    assert int(agreement[-2]["inactive"]) > 5 * int(agreement[-2]["resident"])
    assert float(moves[-3]["mean_length_m"]) > float(moves[-1]["mean_length_m"])


def test_fit_applies_to_a_stored_population(tmp_path):
    seals = Pipeline(tmp_path / "store", PROFILE, NAMES).feed(SEALS.records)
    environment = os.environ | {"ETHOSTREAM_STORE": seals.store.url}
    assert "version 1" in succeeds("fit", "--population", "test", "--apply", "history", env=environment)
    assert set(seals.feed({}).rows(STATES)["version"]) == {1}


@pytest.mark.parametrize(
    ("words", "cause"),
    [("", "either files and --profile, or --population"), ("a.csv --profile cattle --apply now", "stored population")],
)
def test_a_wrong_use_of_fit_is_one_line(words, cause):
    done = ethostream("fit", *words.split())
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (1, 1, True)
