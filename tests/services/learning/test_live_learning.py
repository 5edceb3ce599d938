"""The learners as the service calls them, on a store."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.models.parameters import DAY, HOUR, MINUTE, SECOND
from ethostream.services.base.choices import Species
from ethostream.services.base.errors import InputError
from ethostream.services.learning import behaviour, behaviour_sample, movement, speed_sample, states
from ethostream.services.learning.behaviour import BehaviourLearner
from ethostream.services.learning.learners import reprocess
from ethostream.services.learning.movement import MovementLearner
from ethostream.services.learning.states import StateLearner
from ethostream.services.learning.tracks import TracksInMemory
from ethostream.services.offline import fitting
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.pipeline.versions import Versions
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.messages import Withdrawal, to_intake
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.records import FIXES, LABELS
from ethostream.streams.core.rows import EARLIEST, LATEST, in_order, join
from ethostream.streams.core.stage import run_whole
from ethostream.streams.store.series import Series
from tests.support.pipeline import Pipeline, assert_same
from tests.support.tracks import changed, true_activity

PROFILE = changed(load_profile("cattle"), tracker=None, spots=None, patterns=None)
NOW = START + 2 * DAY


@cache
def simulation():
    return simulate(Species.CATTLE, animals=3, days=2.5, seed=2)


def earlier(stream):
    rows = simulation().records[stream]
    return rows[rows["time"] < NOW]


@pytest.fixture
def farm(tmp_path):
    return Pipeline(tmp_path / "store", PROFILE, simulation().names.values()).feed({"fixes": earlier("fixes")}, NOW)


def population_of(farm):
    with farm.store.reading() as db:
        return db.population(farm.population).config()


def refreshed(farm, learner, now):
    learner.refresh(farm.handle, now)
    return [version.model for version in population_of(farm).versions.get(learner.stage, ())]


def withdraw(farm, animal, since=EARLIEST, until=LATEST):
    farm.engine.submit([to_intake(Withdrawal(farm.population, LABELS.name, int(animal), since, until), 1)])
    farm.engine.drain()


def test_a_label_of_this_minute_is_learned_and_leaves_no_trace_once_taken_back(farm):
    learner, labels = BehaviourLearner(), earlier("labels")
    assert refreshed(farm, learner, NOW - HOUR) == []
    (first,) = refreshed(farm.feed({"labels": labels}, NOW), learner, NOW)

    wrong = labels[-1:].copy()
    wrong["time"] = wrong["end"] = NOW - 2 * MINUTE
    wrong["behaviour"] = b"foraging"
    assert refreshed(farm.feed({"labels": wrong}, NOW), learner, NOW + 59 * SECOND) == [first]
    _, second = refreshed(farm, learner, NOW + MINUTE)
    before, after = (BehaviourModel.model_validate_json(text).layers[0].examples for text in (first, second))
    assert after == before + 1

    withdraw(farm, wrong["animal"][0], NOW - 2 * MINUTE, NOW - 2 * MINUTE)
    assert refreshed(farm, learner, NOW + 2 * MINUTE) == [first, second, first]
    assert len(refreshed(farm, BehaviourLearner(), NOW + HOUR)) == 3

    for animal in np.unique(labels["animal"]):
        withdraw(farm, animal)
    assert not BehaviourModel.model_validate_json(refreshed(farm, learner, NOW + 2 * HOUR)[-1]).layers


def test_labels_that_come_before_their_fixes_wait_for_them(tmp_path):
    farm, learner = Pipeline(tmp_path / "store", PROFILE, simulation().names.values()), BehaviourLearner()
    assert refreshed(farm.feed({"labels": earlier("labels")}, NOW), learner, NOW) == []
    assert len(refreshed(farm.feed({"fixes": earlier("fixes")}, NOW), learner, NOW + MINUTE)) == 1


def test_versions_apply_from_their_time_whenever_the_fixes_come(farm):
    border, fixes = NOW - 5 * HOUR, simulation().records["fixes"]
    farm.feed({"labels": earlier("labels")}, NOW)
    for learner in (MovementLearner(), BehaviourLearner()):
        assert len(refreshed(farm, learner, border)) == 1
    for piece in np.array_split(fixes[np.argsort(fixes["time"])][len(earlier("fixes")) :], 3)[::-1]:
        farm.feed({"fixes": piece})

    stages, stored = (
        plan_for(population_of(farm)).stages,
        {"smoother": farm.rows(POSITIONS), "classifier": farm.rows(BEHAVIOUR)},
    )
    positions = run_whole(stages["smoother"], fixes)
    assert_same(stored, {"smoother": positions, "classifier": run_whole(stages["classifier"], positions)})
    assert (stored["smoother"]["version"] == 1).all(), "a first fit also replaces the profile's values"
    assert (stored["classifier"]["version"] == (stored["classifier"]["time"] >= border)).all()


def test_speeds_are_not_published_again_while_they_fit(farm):
    assert len(refreshed(farm, MovementLearner(), NOW)) == len(refreshed(farm, MovementLearner(), NOW + DAY)) == 1


def change_profile(farm, profile):
    with farm.store.writing() as db:
        reprocess(db.population(farm.population), profile)


FOUND = SimpleNamespace(
    problem=None, moves=1, model=SimpleNamespace(animal_precision=[], speeds_m_s=[], model_dump_json=lambda: "{}")
)


@pytest.mark.parametrize(
    ("learner", "module", "slow_part", "result"),
    [
        (MovementLearner, movement, "fit_speeds", FOUND.model),
        (BehaviourLearner, behaviour, "learn", (FOUND.model, None)),
        (StateLearner, states, "fit_sample", FOUND),
    ],
    ids=["speeds", "behaviour", "states"],
)
def test_what_was_learned_under_a_replaced_profile_is_dropped(farm, monkeypatch, learner, module, slow_part, result):
    cattle = load_profile("cattle")
    change_profile(farm, changed(cattle, tracker=cattle.tracker.model_copy(update={"fit": True})))
    replacement = changed(cattle, tracker=cattle.tracker.model_copy(update={"fit": True}), patterns=None)
    monkeypatch.setattr(module, slow_part, lambda *_: change_profile(farm, replacement) or result)
    assert refreshed(farm, learner(), NOW) == []
    assert refreshed(farm, learner(), NOW + MINUTE) == ["{}"]


def test_a_fit_is_not_applied_under_a_replaced_profile(tmp_path, monkeypatch):
    farm = Pipeline(tmp_path / "store", PROFILE, [])
    monkeypatch.setenv("ETHOSTREAM_STORE", f"sqlite:///{tmp_path / 'store'}")
    study = fitting.FitInput(population_of(farm), None, {}, {})
    change_profile(farm, load_profile("sheep"))
    with pytest.raises(InputError, match="profile has changed meanwhile"):
        fitting.apply(study, FOUND, NOW, NOW)
    assert population_of(farm).versions == {}


@pytest.mark.parametrize(("profile", "whole_reads"), [("cattle", 1), ("seal-haulout", 0)])
def test_old_labels_are_read_once_a_minute_and_only_for_a_classifier(tmp_path, monkeypatch, profile, whole_reads):
    farm, learner, reads = Pipeline(tmp_path / "store", load_profile(profile), []), BehaviourLearner(), []
    monkeypatch.setattr(Series, "everything", lambda _, after, animals: reads.append(after) or LABELS.blank())
    for second in range(0, 60, 10):
        learner.refresh(farm.handle, NOW + second * SECOND)
    assert (reads.count(EARLIEST), len(reads)) == (whole_reads, 7 * whole_reads)


def test_drift_is_announced_once(farm):
    moments = farm.rows(BEHAVIOUR)[::25]
    labels = LABELS.adopt(moments)
    labels["end"], labels["behaviour"] = labels["time"], true_activity(simulation(), moments)
    turned = labels["time"] > NOW - 14 * HOUR
    labels["behaviour"][turned] = np.where(labels["behaviour"][turned] == b"resting", b"foraging", b"resting")
    late = labels["time"] > NOW - 3 * HOUR
    for minute, some in enumerate((labels[~late], labels[late])):
        refreshed(farm.feed({"labels": some}, NOW), BehaviourLearner(), NOW + minute * MINUTE)
    with farm.store.reading() as db:
        (event,) = db.population(farm.population).events.after()
    assert (event.kind, event.details["since"][:10]) == ("drift", "2016-01-05")


def test_the_version_for_each_time_is_the_newest_that_applies_and_no_other_is_parsed():
    rng, parsed = np.random.default_rng(0), []
    versions = [ModelVersion(number, 3 * number + int(rng.integers(15)), str(number)) for number in range(1, 30)]
    times, found = rng.integers(60, size=40), np.full(40, -1)
    for own, number, _ in Versions(versions, parsed.append, None).at(times):
        found[own] = number
    newest = [max((each.number for each in versions if each.applies_from <= time), default=0) for time in times]
    assert found.tolist() == newest
    assert sorted(map(int, parsed)) == sorted(set(found.tolist()) - {0})


def test_samples_are_bounded_and_hold_no_fix_twice(monkeypatch):
    monkeypatch.setattr(behaviour_sample, "MOST_WATCHED_FIXES", 3000)
    fixes, labels = simulation().records["fixes"], simulation().records["labels"]
    tracks = TracksInMemory(fixes)
    watched = behaviour_sample.watched_rows(FIXES, tracks, behaviour_sample.labelled_days(labels, HOUR))
    stretches = in_order(join(list(speed_sample.stretches(tracks, np.unique(fixes["animal"])))))
    assert 3000 <= len(watched) < 5000
    assert 1500 < len(stretches) <= speed_sample.STRETCHES * speed_sample.FIXES_A_STRETCH
    for sample in (watched, stretches):
        assert len(np.unique(sample[["animal", "time"]])) == len(sample)
