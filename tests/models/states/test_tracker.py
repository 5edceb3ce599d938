import itertools

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

from ethostream.models import fix_error
from ethostream.models.parameters import HOUR
from ethostream.models.states.motion import StateModel
from ethostream.models.states.parameters import FORMULATIONS, STATES
from ethostream.services.base.choices import Species
from ethostream.services.pipeline.classifier import ClassifierStage
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.tracker import TrackerStage
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START, spans
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.records import ACTIVITY, DIVES, HAULOUTS
from ethostream.streams.core.rows import key_of
from ethostream.streams.core.stage import run_whole
from tests.support.tracks import changed, jitter, metres_of, smoothed, track, true_activity


def hours(stream, *rows, share=None):
    starts, ends, *shares = np.transpose(rows)
    values = {share: shares[0]} if share else {}
    return {stream.name: spans(stream, "a", START + starts * HOUR, START + ends * HOUR, **values)}


def tracked(fixes, profile, context=None):
    stage = TrackerStage(load_profile(profile).tracker, after_classifier=False)
    return run_whole(stage, smoothed(fixes, profile), context)


FIXES = [(0.1, (0, 0)), (0.8, (5000, 2000)), (1.5, (11_000, 7000)), (3.2, (12_000, 14_000)), (3.9, (10_000, 13_000))]
ANCILLARY = [0.2, 0.1, 0.5, 0.6]


def exact_posterior(parameters, variance):
    """Every history of states, with its weight and its mean path, by filterpy on all nodes as the paper writes them."""
    histories = np.array(list(itertools.product(range(3), repeat=len(ANCILLARY) + 1)))
    weights, paths, sigma, nodes = np.ones(len(histories)), [], parameters.process_m, len(ANCILLARY) + 2
    first_weights = weights.copy()
    for index, history in enumerate(histories):
        oracle = KalmanFilter(2 * nodes, 2)
        oracle.x, oracle.P = np.zeros(2 * nodes), np.kron(np.full((nodes, nodes), 1e10), np.eye(2))
        oracle.P[2:4, 2:4] += np.eye(2) * sigma[history[0]] ** 2 / (1 - parameters.persistence[history[0]] ** 2)
        for step, (previous, state) in enumerate(itertools.pairwise(history)):
            q, r, a = parameters.directed_chance[previous], parameters.inactive_chance[previous], ANCILLARY[step]
            weights[index] *= {
                "two-state": [q, 1 - q, 0],
                "three-state": [q, (1 - q) * (1 - r), (1 - q) * r],
                "haulout": [(1 - a) * q, (1 - a) * (1 - q), a],
                "activity": [q, (1 - q) * (1 - a), (1 - q) * a],
            }[parameters.formulation][state]
            cos, sin = np.cos(parameters.turn_rad[state]), np.sin(parameters.turn_rad[state])
            turn = parameters.persistence[state] * np.array([[cos, -sin], [sin, cos]])
            oracle.F = np.eye(2 * nodes, k=-2)
            oracle.F[:2, :4] = np.hstack([np.eye(2) + turn, -turn])
            oracle.Q = np.diag([sigma[state] ** 2] * 2 + [0] * (2 * nodes - 2))
            oracle.predict()
            for time, metres in (fix for fix in FIXES if step <= fix[0] < step + 1):
                gauge = np.kron([time - step, 1 - time + step] + [0] * (nodes - 2), np.eye(2))
                oracle.update(metres, variance * np.eye(2), gauge)
                weights[index] *= np.exp(oracle.log_likelihood)
            if not step:
                first_weights[index] = weights[index]
        paths.append(oracle.x.reshape(-1, 2)[-2:0:-1])
    # Each history's first step is counted once for each way to go on from it.
    later_likelihood = weights.sum() / first_weights.sum() * 3 ** (len(ANCILLARY) - 1)
    return histories[:, 1:], weights / weights.sum(), np.array(paths), np.log(later_likelihood)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_states_positions_and_likelihood_match_exact_inference(formulation):
    settings = {"turn_rad": (0.4, 2.5, 0), "process_m": (5000, 3000, 1500), "error_precision": 0.5, "particles": 8192}
    parameters = changed(load_profile("seal-haulout").tracker, formulation=formulation, **settings)
    stage = TrackerStage(parameters, after_classifier=False)
    gaussian = np.zeros_like(stage.model.settings.mixtures)
    gaussian[:, :, 1] = 1
    stage.model.settings = stage.model.settings._replace(mixtures=gaussian)

    raw = track([metres for _, metres in FIXES], seconds=[round(time * 21_600) for time, _ in FIXES], origin=(0, 0))
    positions = POSITIONS.adopt(fix_error.observations(raw, fix_error.ErrorParameters(gps_m=800)))
    sensor = hours(
        ACTIVITY, *((6 * step, 6 * step + 6, a) for step, a in enumerate(ANCILLARY)), share="inactive_fraction"
    )
    steps = run_whole(stage, positions, sensor)

    histories, weights, paths, log_likelihood = exact_posterior(parameters, 800**2 / 0.5 * fix_error.VARIANCE_RATIOS[1])
    is_in = histories[:, :, None] == np.arange(3)
    np.testing.assert_allclose(steps["chances"], np.tensordot(weights, is_in, 1), atol=0.03)
    np.testing.assert_allclose(metres_of(steps, (0, 0)), np.tensordot(weights, paths, 1), atol=60)
    counts = is_in.sum(axis=1)
    np.testing.assert_allclose(steps["variances"].sum(axis=0), weights @ (counts - weights @ counts) ** 2, atol=0.06)
    assert steps["log_likelihood"].sum() == pytest.approx(log_likelihood, abs=0.08)


@pytest.mark.parametrize("profile", ["seal-haulout", "seal-activity"])
def test_it_beats_the_commonest_state_of_simulated_seals(profile):
    simulation = simulate(Species.SEALS, animals=4, seed=6)
    steps = tracked(simulation.records["fixes"], profile, simulation.records)
    truth = true_activity(simulation, steps)
    commonest = max(np.mean(truth == state) for state in STATES)
    assert np.mean(np.array(STATES)[steps["chances"].argmax(axis=1)] == truth) > commonest + 0.15


def test_the_classifiers_resting_share_tells_when_simulated_cattle_are_inactive():
    simulation, profile = simulate(Species.CATTLE, animals=3, days=2, seed=7), load_profile("cattle")
    intervals = run_whole(ClassifierStage(profile.classifier), smoothed(simulation.records["fixes"]))
    steps = run_whole(TrackerStage(profile.tracker, after_classifier=True), intervals)
    resting = true_activity(simulation, steps) == "resting"
    assert steps["ancillary"][resting].mean() > 0.6 > 0.2 > steps["ancillary"][~resting].mean()
    assert np.mean((steps["chances"][:, 2] > 0.5) == resting) > resting.mean() + 0.15


STILL_DAY = track(np.zeros((24, 2)), every_s=3600)


def test_haulouts_that_overlap_are_merged_and_shared_out():
    steps = tracked(STILL_DAY, "seal-haulout", hours(HAULOUTS, (3, 8), (4, 5), (7, 13.5)))
    assert steps["ancillary"].tolist() == [0.5, 1, 0.25, 0]
    assert steps["chances"][[1, 3], 2].tolist() == [1, 0]


def test_dive_summaries_that_do_not_line_up_are_shared_out_by_overlap():
    dives = hours(DIVES, (0, 9, 0), (9, 15, 0.8), share="dive_fraction")
    # No diving; diving 0.4 of a largest 0.6; half at a new largest and half unreported; unreported.
    assert tracked(STILL_DAY, "seal-activity", dives)["ancillary"] == pytest.approx([1, 0.5 / 3, 0.25, 0.5])


def test_readings_of_an_instant_are_samples_of_their_step():
    wet_or_dry = hours(ACTIVITY, (0, 0, 1), (2, 2, 0), (4, 4, 0), (5, 5, 0), (6, 6, 1), share="inactive_fraction")
    assert tracked(STILL_DAY, "seal-haulout", wet_or_dry)["ancillary"][:2].tolist() == [0.25, 1]


def test_time_that_a_sensor_misses_gets_its_usual_share():
    dry = hours(ACTIVITY, (0, 12, 0.6), (18, 24, 0), share="inactive_fraction")
    # Two steps at 0.6, and the profile's 0 with the weight of one.
    assert tracked(STILL_DAY, "seal-haulout", dry)["ancillary"] == pytest.approx([0.6, 0.6, 0.4, 0])


def test_a_version_applies_from_its_time_and_gives_each_animal_its_own_error():
    profile, fixes = load_profile("seal-haulout"), track(jitter(96, 3000), every_s=3600)
    positions, parameters = smoothed(fixes, "seal-haulout"), changed(profile.tracker, lag_steps=1)
    same = parameters.model_dump(include=set(StateModel.model_fields)) | {"doubt": (0, 0, 0)}

    def under(**changes):
        version = ModelVersion(1, START + 48 * HOUR, StateModel(**same | changes).model_dump_json())
        return run_whole(TrackerStage(parameters, False, [version]), positions)

    unchanged = under(animal_precision={key_of("b"): 0.01})
    own, everyones = under(animal_precision={key_of("a"): 0.01}), under(animal_precision={}, error_precision=0.01)
    assert own["version"].tolist() == [0] * 8 + [1] * 8
    assert own.tobytes() == everyones.tobytes()
    assert (own["lon"] == unchanged["lon"]).tolist() == [True] * 7 + [False] * 9


def test_a_few_dozen_particles_catch_a_rare_switch():
    metres = jitter(600, 3)
    metres[300:, 0] += np.minimum(np.arange(300), 15) * 60
    parameters = changed(load_profile("cattle").tracker, directed_chance=(0.5, 0.002, 0.002))
    steps = run_whole(TrackerStage(parameters, after_classifier=False), smoothed(track(metres)))
    assert steps["chances"][20, 0] > 0.9 > 0.1 > steps["chances"][:19, 0].mean()


def test_a_cow_takes_under_eight_kilobytes():
    assert sum(part.itemsize for part in TrackerStage(load_profile("cattle").tracker, True).layout) < 8000


def test_steps_lie_on_the_grid_and_only_a_long_silence_is_unknown():
    fixes = track([(0, 0), (100, 0), (200, 0), (9e4, 0), (9e4, 0)], seconds=3600 * np.array([7, 8, 70, 1000, 1003]))
    steps = tracked(fixes, "seal-haulout")
    assert ((steps["time"] - START) // HOUR).tolist() == [*range(6, 72, 6), 72, 996, 1002]
    assert (steps["time"][1:] == steps["end"][:-1]).all()
    assert np.flatnonzero(np.isnan(steps["chances"][:, 0])).tolist() == [11]
    assert metres_of(steps[-1:])[0] == pytest.approx([9e4, 0], abs=2000)


def test_a_seal_that_swims_over_the_pole_stays_directed():
    metres = np.outer(np.arange(-100, 100), [4000, 0]) + np.array([0, 3000])
    steps = tracked(track(metres, every_s=3600, origin=(0, 90)), "seal-haulout")
    assert steps["chances"][:, 0].min() > 0.8
    assert np.abs(metres_of(steps, (0, 90)) - metres[::6]).max() < 500
