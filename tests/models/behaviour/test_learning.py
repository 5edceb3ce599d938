"""On made-up examples, in which one feature decides the behaviour."""

from itertools import product

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from ethostream.models.behaviour import scores, tree
from ethostream.models.behaviour.classifier import Classifier
from ethostream.models.behaviour.daily import midnights, sums_between
from ethostream.models.behaviour.drift import latest_drift
from ethostream.models.behaviour.examples import EXAMPLE, Examples
from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.habitats import Habitat, HabitatMap
from ethostream.models.behaviour.learning import learn
from ethostream.models.behaviour.online import SoftmaxLearner, guess_then_learn
from ethostream.models.behaviour.parameters import FORAGING, RESTING
from ethostream.models.behaviour.softmax import apply_layer
from ethostream.models.behaviour.surrogate_tree import fit_surrogate, in_words
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.profiles import load_profile
from tests.support.tracks import changed

PARAMETERS = load_profile("cattle").classifier
CUE = FEATURES.index("gyration_m_9min")


def examples_of(count, seed=0):
    """Resting where the cue is under 5, which the rule knows nothing of."""
    rng, examples = np.random.default_rng(seed), np.zeros(count, EXAMPLE)
    examples["animal"], examples["time"] = np.arange(count) * 3 // count, np.arange(count) * HOUR
    examples["features"], examples["pure"], examples["raw_lon"] = 1, True, rng.uniform(0, 2, count)
    examples["features"][:, CUE] = 5 * rng.lognormal(0, 1, count)
    examples["behaviour"] = np.where(examples["features"][:, CUE] < 5, RESTING, FORAGING)
    return examples


def swapped(examples, which):
    examples["behaviour"][which] = FORAGING + RESTING - examples["behaviour"][which]
    return examples


def accuracy(classifier, model, examples):
    return np.mean(classifier.chances(examples, model).argmax(axis=1) == examples["behaviour"])


def test_a_layer_as_data_predicts_what_river_does():
    examples, rng = examples_of(60), np.random.default_rng(1)
    examples["features"] *= rng.uniform(0.8, 1.2, examples["features"].shape)
    examples["features"][::7, FEATURES.index("turn_cos")], examples["behaviour"][::5] = np.nan, 0
    learner, everything = SoftmaxLearner(examples), np.arange(3)
    for place in range(len(examples)):
        learner.learn(place)
    found = apply_layer(learner.layer(everything, learner.weights(everything)), examples, np.ones((60, 3)) / 3)
    expected = [[learner.river.predict_proba_one(terms)[label] for label in range(3)] for terms in learner.terms]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_test_then_train_never_sees_the_answer_first():
    examples, untaught = examples_of(200), np.zeros(200, int)
    guesses = guess_then_learn(examples, untaught)
    assert np.mean(guesses == examples["behaviour"]) > 0.85
    assert (guess_then_learn(swapped(examples, slice(120, None)), untaught)[:121] == guesses[:121]).all()


def test_a_zone_gets_its_own_model():
    forest = {"name": "forest", "polygon": [(1.4, -1), (2, -1), (2, 1), (1.4, 1)]}
    classifier = Classifier(changed(PARAMETERS, zones=[forest]))
    taught, unseen = (swapped(own, own["raw_lon"] > 1.4) for own in (examples_of(400), examples_of(400, seed=1)))
    model = learn(Examples(taught), classifier).model
    assert [layer.zone for layer in model.layers] == [None, "", "forest"]
    assert accuracy(classifier, model, unseen) > 0.9 > 0.75 > accuracy(Classifier(PARAMETERS), model, unseen)


def test_a_point_is_in_the_first_zone_that_holds_it():
    zones = [
        Habitat(name="a", polygon=[(0, 0), (2, 0), (0, 2)]),
        Habitat(name="b", polygon=[(0, 0), (3, 0), (3, 3), (0, 3)]),
    ]
    lon, lat = np.random.default_rng(0).uniform(-1, 4, (2, 500))
    square = (np.minimum(lon, lat) > 0) & (np.maximum(lon, lat) < 3)
    assert (HabitatMap(zones).names_at(lon, lat) == np.where(square, np.where(lon + lat < 2, "a", "b"), "")).all()
    assert HabitatMap(zones).names_at(np.array([9.0]), np.array([9.0])).tolist() == [""]


@pytest.mark.parametrize(
    ("polygon", "cause"),
    [([(0, 0), (1, 1), (1, 0), (0, 1)], "crosses itself"), ([(179, 0), (-179, 0), (179, 1)], "180")],
)
def test_a_zone_that_would_mislead_is_refused(polygon, cause):
    with pytest.raises(ValidationError, match=cause):
        Habitat(name="a", polygon=polygon)


def test_drift_is_dated_and_the_model_follows_it():
    examples, classifier = swapped(examples_of(450), slice(300, None)), Classifier(PARAMETERS)
    model, drift = learn(Examples(examples), classifier)
    assert drift.since == pytest.approx(300 * HOUR, abs=10 * HOUR)
    assert drift.accuracy_before > 0.85 > 0.5 > drift.accuracy_after
    assert accuracy(classifier, model, swapped(examples_of(200, seed=1), slice(None))) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_steadily_noisy_labels_are_no_drift(seed):
    examples = swapped(examples_of(800, seed), np.random.default_rng(seed + 9).random(800) < 0.2)
    assert latest_drift(examples, np.zeros(800, int)) is None


def test_scores_of_a_confusion_that_can_be_checked_by_eye():
    found = scores.score(np.array([1, 1, 1, 2, 2]), np.array([1, 1, 2, 2, 2]))
    assert found.confusion.tolist() == [[0, 0, 0], [0, 2, 1], [0, 0, 2]]
    assert (found.accuracy, found.macro_f1) == pytest.approx((0.8, 0.8))
    assert np.isnan(found.f1[0])


def test_what_only_one_animal_shows_earns_no_score_when_it_is_left_out():
    examples = examples_of(240)
    guesses = scores.left_out(Examples(swapped(examples, examples["animal"] == 0)), Classifier(PARAMETERS))[0].argmax(1)
    assert np.mean((guesses == examples["behaviour"])[examples["animal"] == 0]) < 0.1


@pytest.mark.parametrize("seed", range(5))
def test_the_best_split_is_that_of_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    values, behaviours = rng.integers(12, size=(50, 3)).astype(float), rng.integers(3, size=50)
    values[::6, 1] = np.nan

    def impurity(own):
        return own.sum() * (1 - np.sum((np.bincount(behaviours[own]) / own.sum()) ** 2))

    cuts = (
        values[:, column] < limit
        for column, limit in product(range(3), range(12))
        if limit <= np.nanmax(values[:, column])
    )
    least = min(impurity(below) + impurity(~below) for below in cuts if 5 <= below.sum() <= 45)
    gain, column, threshold = tree.best_split(values, behaviours)
    below = values[:, column] < threshold
    assert impurity(below) + impurity(~below) == pytest.approx(least)
    assert gain == pytest.approx(impurity(np.ones(50, bool)) - least)


def test_cross_validation_keeps_the_true_splits_and_none_for_noise():
    rng = np.random.default_rng(0)
    values = rng.random((600, 2))
    truths = np.where(values[:, 0] > 0.7, 0, np.where(values[:, 1] > 0.5, 1, 2))
    fitted = tree.sized_by_cross_validation(values, np.where(rng.random(600) < 0.15, rng.integers(3, size=600), truths))
    assert np.mean(fitted.guess(values) == truths) > 0.98
    assert not tree.sized_by_cross_validation(values, stats.bernoulli.rvs(0.3, size=600, random_state=1)).branches


def test_the_printed_rule_is_the_one_that_was_followed():
    examples = examples_of(3000)
    fitted, agreement = fit_surrogate(examples, examples["behaviour"], leaves=2)
    condition, below, _, above = in_words(fitted)
    assert condition == "if spread of the fixes in the 9 min around is under 5 m:"
    assert (below.split()[0], above.split()[0]) == ("resting", "foraging")
    assert agreement.accuracy > 0.99


def test_days_start_at_solar_midnight_and_share_the_intervals_that_span_them():
    assert midnights(8 * HOUR, DAY + 7 * HOUR, lon=-108).tolist() == [7 * HOUR, DAY + 7 * HOUR]
    starts, ends, amounts = np.array([2, 8, 32]), np.array([8, 32, 33]), np.array([[6.0], [48], [5]])
    assert sums_between(np.arange(0, 50, 10), starts, ends, amounts).ravel().tolist() == pytest.approx([10, 20, 20, 9])
