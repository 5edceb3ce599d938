import itertools

import numpy as np
import pytest
from scipy import stats

from ethostream.models import fix_error
from ethostream.models.states.fitting import hidden
from ethostream.models.states.fitting.chain import truncated_normal
from ethostream.models.states.fitting.estimates import fit, split_r_hat
from ethostream.models.states.fitting.tracks import READING, STEP
from ethostream.models.states.geometry import lengths_and_turns
from ethostream.models.states.parameters import SENSOR_FIRST, STATES, Movement
from ethostream.services.learning.states import tracks_of
from ethostream.services.pipeline.tracker import STATES as STEPS
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.seals import Seals
from ethostream.streams.core.records import HAULOUTS
from tests.support.seals import colony
from tests.support.tracks import changed, jitter, smoothed, track

CARRY, VARIANCE = np.array([0.8 * np.exp(0.3j), -0.4, 0.1j]), np.array([4.0, 2.0, 1.0])


def segment(count):
    steps = np.zeros(count, STEP)
    steps["node"], steps["first"] = np.arange(count), np.arange(count) == 0
    steps["stretch"] = 1
    return steps


def laid_out(fixes, profile="seal-haulout"):
    streams = {"positions": smoothed(fixes, profile), "haulouts": HAULOUTS.blank(), "activity": HAULOUTS.blank()}
    parameters = changed(load_profile(profile).tracker, formulation="two-state")
    return tracks_of(streams, parameters), parameters


def test_the_path_has_the_mean_and_covariance_of_dense_least_squares():
    rng, steps, states = np.random.default_rng(0), segment(5), np.array([0, 0, 2, 1, 0])
    steps["stretch"] = stretch = np.array([1, 1, 3, 0.5, 2])
    readings, angles, precisions = np.zeros(9, READING), rng.uniform(0, 6, 9), rng.uniform(0.5, 2, 9)
    readings["node"], readings["fraction"], readings["value"] = (
        rng.integers(5, size=9),
        rng.random(9),
        rng.normal(size=9),
    )
    readings["east"], readings["north"] = np.cos(angles), np.sin(angles)

    def residuals(flat):
        path = flat.view(complex)
        moves = np.diff(path)
        even = moves / stretch
        new = np.append(moves[0] / 10, (even[1:] - CARRY[states[1:]] * even[:-1]) / np.sqrt(VARIANCE[states[1:]]))
        places = np.interp(readings["node"] + readings["fraction"], np.arange(6), path)
        return np.append(new.view(float), ((places * np.exp(-1j * angles)).real - readings["value"]) * precisions**0.5)

    def drawn(normals):
        return hidden.draw_path(
            *hidden.path_equations(steps, states, CARRY, VARIANCE, 100.0, readings, precisions), normals
        )

    offset = residuals(np.zeros(12))
    design = np.column_stack([residuals(unit) - offset for unit in np.eye(12)])
    mean = drawn(np.zeros(12))
    root = np.column_stack([drawn(unit) - mean for unit in np.eye(12)])
    np.testing.assert_allclose(mean, np.linalg.lstsq(design, -offset)[0], atol=1e-9)
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(design.T @ design), atol=1e-9)


def test_histories_of_states_are_drawn_as_often_as_they_are_likely():
    rng, steps, q = np.random.default_rng(1), segment(3), np.array([0.7, 0.2, 0.4])
    steps["ancillary"], path = [0.3, 0.1, 0.6], np.array([0, 2, 3 + 1j, 2.5 + 1j])
    moves, expected = np.diff(path), np.zeros((3, 3, 3))
    for history in itertools.product(range(3), repeat=4):
        weight = 1.0
        for step, (previous, state) in enumerate(itertools.pairwise(history)):
            a, new = steps["ancillary"][step], moves[step] - CARRY[state] * moves[step - 1]
            weight *= [(1 - a) * q[previous], (1 - a) * (1 - q[previous]), a][state]
            weight *= stats.norm.pdf([new.real, new.imag], scale=VARIANCE[state] ** 0.5).prod() if step else 1
        expected[history[1:]] += weight
    counts = np.zeros((3, 3, 3))
    for uniforms in rng.random((10_000, 3)):
        counts[tuple(hidden.draw_states(steps, path, CARRY, VARIANCE, SENSOR_FIRST, q, q, uniforms))] += 1
    np.testing.assert_allclose(counts / counts.sum(), expected / expected.sum(), atol=0.012)


@pytest.mark.parametrize("residual", [0.0, 3.0, 40.0, 1e5])
def test_an_errors_variance_is_drawn_from_the_filters_mixture(residual):
    readings, weights, ratios = np.zeros(2000, READING), fix_error.fit_mixture(2.0), fix_error.VARIANCE_RATIOS
    readings["east"], readings["value"], readings["scale_squared"] = 1, residual, 2
    evenly = (np.arange(2000) + 0.5) / 2000
    drawn = hidden.draw_errors(readings, np.zeros(2, complex), np.array([0.5]), weights[None], evenly, np.zeros(1))
    log_chances = np.log(weights) + stats.norm.logpdf(residual, scale=np.sqrt(4 * ratios))
    chances = np.exp(log_chances - log_chances.max())
    np.testing.assert_allclose(
        np.isclose(0.5 / drawn[:, None], ratios).mean(axis=0), chances / chances.sum(), atol=1e-3
    )


@pytest.mark.parametrize(("mean", "deviation"), [(0.3, 0.1), (-4, 0.05), (9, 0.1), (0, 1000)])
def test_the_truncated_normal_is_scipys(mean, deviation):
    expected = stats.truncnorm.ppf([0.01, 0.5, 0.9], -mean / deviation, (1 - mean) / deviation, mean, deviation)
    assert [truncated_normal(mean, deviation, 0, 1, share) for share in (0.01, 0.5, 0.9)] == pytest.approx(expected)


def test_r_hat_notices_chains_that_differ_or_drift():
    draws = np.random.default_rng(0).normal(size=(2, 1000, 3))
    draws[0, :, 1] += 1
    draws[:, :, 2] += np.linspace(0, 2, 1000)
    assert (split_r_hat(draws) > 1.1).tolist() == [False, True, True]


def test_a_track_over_the_pole_unrolls_to_a_straight_line():
    tracks, _ = laid_out(track(np.outer(np.arange(-300, 300), [4000, 0]) + np.array([0, 3000]), 3600, origin=(0, 90)))
    pairs = tracks.readings.reshape(-1, 2)
    places = (pairs["value"] * (pairs["east"] + 1j * pairs["north"])).sum(axis=1)
    np.testing.assert_allclose(np.abs(places), 4000 * np.arange(600), atol=20)
    np.testing.assert_allclose(tracks.moves_m, 24_000, atol=1)


POOR_STARTS = [
    Movement(persistence=(0.1, 0.1, 0.1), turn_rad=(1, 1, 1), process_m=(50_000,) * 3, error_precision=10),
    Movement(persistence=(0.99, 0.9, 0.8), process_m=(500,) * 3, directed_chance=(0.1, 0.9, 0.9), error_precision=0.01),
]


@pytest.mark.parametrize("formulation", ["two-state", "haulout", "activity"])
def test_it_recovers_simulated_seals_from_poor_starts(formulation):
    kind = {"formulation": formulation, "turn_rad": (0.25, 2.7, np.pi), "error_factors": (1.5, 1.5)}
    _, streams, parameters = colony(3, animals=5, days=80, **kind)
    found, truth = fit(tracks_of(streams, parameters), parameters, POOR_STARTS), Seals(**kind)
    assert found.problem is None
    assert len({state for _, state, *_ in found.estimates} - {None}) == (2 if formulation == "two-state" else 3)
    for name, state, _, value, low, high in found.estimates:
        assert low < value < high
        if name != "error_precision":
            true = getattr(truth, name)[STATES.index(state)] if state else getattr(truth, name)
            assert abs(value - true) < 0.8 * (high - low), (name, state)
    assert found.model.persistence[:2] == pytest.approx(truth.persistence[:2], abs=0.1)
    assert found.model.turn_rad[:2] == pytest.approx(truth.turn_rad[:2], abs=0.25)
    assert found.model.process_m[0] == pytest.approx(truth.process_m, rel=0.05)


def test_it_recovers_three_states_that_movement_alone_tells_apart():
    kind = {"persistence": (0.9, 0.7, 0.1), "turn_rad": (0, np.pi, 0), "directed_chance": (0.9, 0.05, 0.05)}
    kind |= {"formulation": "three-state", "inactive_chance": (0.5, 0.05, 0.95), "error_factors": (0.3, 0.3)}
    _, streams, parameters = colony(4, days=100, **kind)
    found = fit(tracks_of(streams, parameters), parameters)
    assert found.problem is None
    assert found.model.persistence == pytest.approx(kind["persistence"], abs=0.1)
    assert found.model.inactive_chance[1:] == pytest.approx((0.05, 0.95), abs=0.06)


def test_each_animal_gets_its_own_error_scale():
    simulation, streams, parameters = colony(5, animals=5, error_factors=(1, 4))
    positions, truth = streams["positions"], simulation.positions
    errors = np.abs(positions["raw_lat"] - truth["lat"]) / positions["error_scale_m"][:, 1]
    found = fit(tracks_of(streams, parameters), parameters).model.animal_precision
    ratios = [np.median(errors[truth["animal"] == animal]) * precision**0.5 for animal, precision in found.items()]
    assert max(found.values()) > 3 * min(found.values())
    assert max(ratios) < 1.3 * min(ratios)


def test_a_state_that_never_occurs_keeps_the_profiles_values():
    _, streams, parameters = colony(6, animals=3, formulation="two-state")
    parameters = changed(parameters, formulation="haulout")
    model = fit(tracks_of(streams | {"haulouts": HAULOUTS.blank()}, parameters), parameters).model
    assert (model.persistence[2], model.directed_chance[2]) == (
        parameters.persistence[2],
        parameters.directed_chance[2],
    )


def test_chains_that_disagree_are_reported():
    _, streams, parameters = colony(3, animals=2)
    tracks = tracks_of(streams, parameters)
    tracks.readings["scale_squared"][:] *= 1e6
    stuck = [Movement(process_m=(metres,) * 3, error_precision=1e-6) for metres in (1e3, 1e9)]
    found = fit(tracks, changed(parameters, sweeps=100), stuck)
    assert "not converged" in found.problem
    assert (found.sweeps, len(found.rivals)) == (400, 2)


@pytest.mark.parametrize("count", [1, 2, 100])
def test_too_little_data_is_reported(count):
    assert "too little data" in fit(*laid_out(track(jitter(count, 3000), 3600))).problem


@pytest.mark.parametrize("scale_m", [0, 6])
def test_a_collar_on_a_shelf_is_not_given_a_directed_state(scale_m):
    assert fit(*laid_out(track(jitter(600, scale_m), 300), "cattle")).problem


def test_step_lengths_and_turns_of_a_square():
    corners = track([(0, 0), (100, 0), (100, 200), (0, 200), (0, 300)])
    lengths, turns = lengths_and_turns(STEPS.adopt(corners))
    np.testing.assert_allclose(lengths, [100, 200, 100, 100, np.nan], atol=0.01)
    np.testing.assert_allclose(turns, np.radians([np.nan, 90, 90, -90, np.nan]), atol=1e-3)
