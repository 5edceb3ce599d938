import numpy as np
import pytest

from ethostream.models.behaviour.classifier import Classifier
from ethostream.models.behaviour.examples import labelled
from ethostream.models.behaviour.features import FEATURES, NODE, describe
from ethostream.models.behaviour.intervals import INTERVAL
from ethostream.models.behaviour.learning import learn
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.parameters import MINUTE, SECOND
from ethostream.services.base.choices import Species
from ethostream.services.learning.examples import examples_in
from ethostream.services.pipeline.classifier import ClassifierStage
from ethostream.services.pipeline.motion import NO_WINDOWS
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.core.stage import run_whole
from tests.support.tracks import jitter, metres_apart, smoothed, track, true_activity

PARAMETERS = load_profile("cattle").classifier


def classified(positions, model=None):
    versions = [ModelVersion(1, EARLIEST, model.model_dump_json())] if model else []
    rows = run_whole(ClassifierStage(PARAMETERS, versions), positions)
    return rows[rows["end"] > rows["time"]]


def taught(positions, labels):
    return learn(examples_in(positions, NO_WINDOWS, labels, PARAMETERS), Classifier(PARAMETERS)).model


def verdicts(rows):
    return np.where(np.isnan(rows["chances"][:, 0]), "unknown", np.array(BEHAVIOURS)[rows["chances"].argmax(axis=1)])


@pytest.fixture(scope="module")
def herd():
    simulation = simulate(Species.CATTLE, animals=8, days=3, seed=5)
    positions, labels = smoothed(simulation.records["fixes"]), simulation.records["labels"]
    unwatched = positions[~np.isin(positions["animal"], labels["animal"])]

    def accuracy(model=None):
        rows = classified(unwatched, model)
        return np.mean(verdicts(rows) == true_activity(simulation, rows))

    commonest = np.unique(true_activity(simulation, classified(unwatched)), return_counts=True)[1]
    return positions, labels, accuracy, commonest.max() / commonest.sum()


def test_without_labels_it_beats_the_commonest_behaviour(herd):
    _, _, accuracy, commonest = herd
    assert accuracy() > commonest + 0.15


def test_labels_make_it_better_on_animals_that_it_has_not_seen(herd):
    positions, labels, accuracy, _ = herd
    assert accuracy(taught(positions, labels)) > accuracy() + 0.04


def test_a_few_labels_or_one_kind_or_nonsense_make_it_no_worse(herd):
    positions, labels, accuracy, _ = herd
    nonsense = labels.copy()
    nonsense["behaviour"][::10] = np.random.default_rng(0).permutation(labels["behaviour"][::10])
    assert not taught(positions, labels[:8]).layers
    assert not taught(positions, labels[labels["behaviour"] == b"foraging"]).layers
    for poor in (labels[::15], nonsense):
        assert accuracy(taught(positions, poor)) >= accuracy()


def test_a_behaviour_with_no_labels_is_left_to_the_rule(herd):
    positions, labels, _, _ = herd
    model = taught(positions, labels[labels["behaviour"] != b"walking"])
    assert set(model.layers[0].weights) == {"foraging", "resting"}
    assert (classified(positions, model)["chances"][:, 0] == classified(positions)["chances"][:, 0]).all()


@pytest.mark.parametrize("every_s", [2, 60, 900])
@pytest.mark.parametrize(("m_per_min", "behaviour"), [(0, "resting"), (4, "foraging"), (50, "walking")])
def test_steady_movement_gets_its_name_at_any_fix_rate(every_s, m_per_min, behaviour):
    count = max(7200 // every_s, 40)
    metres = jitter(count, 3) + np.outer(np.arange(count) * every_s / 60, [m_per_min, 0])
    rows = classified(smoothed(track(metres, every_s)))
    assert np.mean(verdicts(rows) == behaviour) > 0.9
    assert (rows["end"] - rows["time"]).min() == max(every_s, 40) * SECOND
    np.testing.assert_allclose(rows["chances"].sum(axis=1), 1, rtol=1e-6)


def test_missed_fixes_are_no_gap_but_a_silence_is_unknown():
    minutes = np.r_[0:30, 34:60, 150:180]
    rows = classified(smoothed(track(np.zeros((len(minutes), 2)), seconds=60 * minutes)))
    assert (rows["time"][1:] == rows["end"][:-1]).all()
    assert dict(zip((rows["end"] - rows["time"]) // MINUTE, verdicts(rows), strict=True)) == {
        1: "resting",
        5: "resting",
        91: "unknown",
    }


@pytest.mark.parametrize(
    ("spacings", "unknown"),
    [
        ([170, 1, 1, 120, 1], [170, 120]),
        ([1, 170, 1, 120, 1], [170, 120]),
        ([1, 1, 170, 1], [170]),
        ([200, 170, 1, 1], [200, 170]),
        ([60, 60, 120, 60, 30], []),
        ([1, 60, 60, 60, 60], []),
        ([60, 1, 59, 60, 60], []),
    ],
)
def test_neither_a_silence_nor_an_extra_fix_at_the_start_sets_a_collars_rate(spacings, unknown):
    minutes = np.cumsum([0, *spacings])
    rows = classified(smoothed(track(np.zeros((len(minutes), 2)), seconds=60 * minutes)))
    lengths = (rows["end"] - rows["time"]) // MINUTE
    assert (lengths.tolist(), lengths[verdicts(rows) == "unknown"].tolist()) == (spacings, unknown)


def features_of(metres, index):
    nodes, out = np.zeros(len(metres), NODE), np.zeros(len(FEATURES), "f4")
    nodes["time"] = MINUTE * np.arange(len(metres))
    nodes["east"], nodes["north"] = nodes["raw_east"], nodes["raw_north"] = np.transpose(metres)
    describe(nodes, index, np.zeros(len(nodes)), out)
    return dict(zip(FEATURES, out, strict=True))


def test_features_match_plain_numpy():
    metres = np.cumsum(jitter(80, 10), axis=0)
    found, window = features_of(metres, 40), metres[30:52]
    away = np.hypot(*(metres - metres[40:42].mean(axis=0)).T)
    beyond = np.flatnonzero(away > 30)
    steps, net = np.hypot(*np.diff(window, axis=0).T), np.hypot(*(window[-1] - window[0]))
    expected = {
        "raw_m_per_min_20min": steps.mean(),
        "path_m_per_min_20min": steps.sum() / 21,
        "net_m_per_min_20min": net / 21,
        "net_m_per_min_3min_before": np.hypot(*(metres[41] - metres[37])) / 4,
        "net_m_per_min_10min_after": np.hypot(*(metres[51] - metres[40])) / 11,
        "near_share_before_12m": np.mean((1 + (away[10:42] / 12) ** 2) ** -2),
        "near_share_after_30m": np.mean((1 + (away[40:72] / 30) ** 2) ** -2),
        "stay_share_30m": (beyond[beyond > 41][0] - beyond[beyond < 40][-1]) / 61,
        "gyration_m_20min": np.sqrt(window.var(axis=0).sum()),
        "shift_m_20min": np.hypot(*(np.median(window[11:], axis=0) - np.median(window[:11], axis=0))),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_a_step_of_no_length_has_no_turning_angle():
    assert features_of([(0, 0), (5, 0), (0, 0)], 1)["turn_cos"] == -1
    assert np.isnan(features_of([(0, 0), (5, 0), (5, 0)], 1)["turn_cos"])


def test_an_example_has_its_dominant_behaviour_and_says_if_it_is_pure():
    intervals = np.zeros(6, INTERVAL)
    intervals["time"], intervals["end"], intervals["observed"] = np.arange(0, 60, 10), np.arange(10, 70, 10), True
    starts, ends, behaviours = np.array([(8, 24, 1), (24, 32, 2), (50, 50, 0)]).T
    found = labelled(intervals, np.zeros(3, int), starts, ends, behaviours)
    assert found[["time", "behaviour", "pure"]].tolist() == [(10, 1, True), (20, 2, False), (50, 0, True)]


def test_the_newest_interval_of_a_steady_walk_is_described_like_any_other():
    metres = np.outer(np.arange(80), [2.0, 0])
    middle, newest = features_of(metres, 40), features_of(metres, 78)
    sided = [name for name in FEATURES if "after" in name]
    assert [newest[name] for name in sided] == pytest.approx([middle[name] for name in sided], rel=1e-5)


def test_a_model_is_silent_at_a_fix_rate_that_it_has_not_seen(herd):
    positions, labels, _, _ = herd
    model, sparse = taught(positions, labels[::3]), positions[::20]
    assert (classified(sparse, model)["chances"] == classified(sparse)["chances"]).all()
    assert (classified(positions, model)["chances"] != classified(positions)["chances"]).any()


@pytest.mark.parametrize("profile", ["cattle", "sheep"])
@pytest.mark.parametrize("minutes", [15, 30])
def test_a_slow_collar_still_tells_active_from_resting(profile, minutes):
    simulation = simulate(Species.CATTLE, animals=4, days=3, seed=5)
    positions = smoothed(simulation.records["fixes"][::minutes], profile)
    rows = run_whole(ClassifierStage(load_profile(profile).classifier), positions)
    rows = rows[rows["end"] > rows["time"]]
    assert "unknown" not in verdicts(rows)
    resting = true_activity(simulation, rows) == "resting"
    called_resting = verdicts(rows) == "resting"
    assert (np.mean(called_resting[resting]) + np.mean(~called_resting[~resting])) / 2 > 0.75


@pytest.mark.parametrize("every_s", [60, 300, 1800])
def test_a_still_collar_walks_about_nothing(every_s):
    metres = 5 * np.random.default_rng(1).standard_t(4, (1500, 2))
    walked = classified(smoothed(track(metres, every_s)))["distance_m"].sum()
    assert walked < 0.05 * np.hypot(*np.diff(metres, axis=0).T).sum()
    assert walked / (len(metres) * every_s / 86_400) < 150


def test_the_distance_walked_is_near_the_truth_where_raw_fixes_are_far_off():
    simulation = simulate(Species.CATTLE, animals=1, days=3, seed=5)
    fixes, truth = simulation.records["fixes"], simulation.positions
    true_m, raw_m = (metres_apart(rows[1:], rows[:-1]).sum() for rows in (truth, fixes))
    assert classified(smoothed(fixes))["distance_m"].sum() == pytest.approx(true_m, rel=0.15)
    assert raw_m > 2 * true_m
