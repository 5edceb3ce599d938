import numpy as np
import pytest
from filterpy.kalman import KalmanFilter
from scipy import integrate, stats

from ethostream.models import fix_error, kalman
from ethostream.models.fix_error import ErrorParameters, observations
from ethostream.models.smoothing import motion
from ethostream.services.base.choices import Species
from ethostream.services.pipeline.smoother import SmootherStage
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.stage import run_whole
from tests.support.motion import reference_motion
from tests.support.tracks import changed, jitter, metres_apart, metres_of, smoothed, track


@pytest.mark.parametrize("seconds", [0.0, 0.01, 0.5, 60.0, 3000.0])
def test_a_step_of_any_length_matches_filterpy(seconds):
    root = np.random.default_rng(0).normal(size=(4, 4))
    belief = np.array([([1, 2, 0.3, -0.4], root @ root.T)], kalman.BELIEF)[0]
    transition, noise = reference_motion(seconds, 0.4, 600.0)
    mean, cov = transition @ belief["mean"], transition @ belief["cov"] @ transition.T + noise
    step = motion.step(seconds, 0.4, 600.0)
    motion.predict(belief, step, False)
    np.testing.assert_allclose(belief["mean"], mean, rtol=1e-9)
    np.testing.assert_allclose(belief["cov"], cov, rtol=1e-7)
    assert step[2] == pytest.approx(noise[0, 0], rel=1e-6, abs=0)


def test_with_one_gait_and_gaussian_errors_it_is_filterpys_smoother_at_a_fixed_lag():
    rng, lag, count = np.random.default_rng(2), 4, 30
    seconds = np.cumsum(rng.integers(1, 400, count))
    metres = np.cumsum(rng.normal(0, 15, (count, 2)), axis=0)
    major, minor, degrees = rng.uniform(30, 60, count), rng.uniform(10, 30, count), rng.uniform(0, 180, count)
    fixes = track(
        metres, seconds=seconds, origin=(0, 0), semi_major_m=major, semi_minor_m=minor, orientation_deg=degrees
    )
    gait = {"speed_m_s": 0.2, "memory": "10 min"}
    settings = {"gaits": [gait], "lag": "1 d", "lag_fixes": lag, "lasting_error": 0, "errors": {"ellipse_floor_m": 0}}
    stage = SmootherStage(changed(load_profile("cattle").smoother, **settings))
    gaussian = np.zeros_like(stage.model.settings.mixtures)
    gaussian[:, :, 1] = 1
    stage.model.settings = stage.model.settings._replace(mixtures=gaussian)
    positions = run_whole(stage, fixes)

    sin, cos, factor = np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), fix_error.VARIANCE_RATIOS[1] / 2
    shared = (major**2 - minor**2) * sin * cos
    errors = factor * np.array(
        [[major**2 * sin**2 + minor**2 * cos**2, shared], [shared, major**2 * cos**2 + minor**2 * sin**2]]
    ).transpose(2, 0, 1)
    transitions, noises = zip(
        *(reference_motion(step, 0.2, 600) for step in np.diff(seconds, prepend=seconds[0])), strict=True
    )
    oracle = KalmanFilter(4, 2)
    oracle.x, oracle.H, oracle.P = np.array([*metres[0], 0, 0]), np.eye(2, 4), np.diag([1e9, 1e9, 0.04, 0.04])
    means, covs, _, _ = oracle.batch_filter(metres, transitions, noises, Rs=errors)
    tails = np.sqrt(2 * stats.f.ppf(0.95, 2, fix_error.ELLIPSE_FREEDOM) / stats.chi2.ppf(0.95, 2))
    for index in range(count):
        seen = slice(index + lag + 1)
        mean, cov, _, _ = oracle.rts_smoother(means[seen], covs[seen], transitions[seen], noises[seen])
        assert metres_of(positions, (0, 0))[index] == pytest.approx(mean[index][:2], abs=1e-3)
        radius = kalman.radius95(cov[index][0, 0], cov[index][1, 1], cov[index][0, 1])
        assert positions["radius95_m"][index] == pytest.approx(tails * radius, rel=1e-4)


@pytest.mark.parametrize("minor", [0.01, 0.3, 0.6, 1.0])
def test_the_radius_holds_95_percent(minor):
    radius = kalman.radius95((1 + minor**2) / 2, (1 + minor**2) / 2, (1 - minor**2) / 2)
    inside, _ = integrate.quad(
        lambda x: stats.norm.pdf(x) * (2 * stats.norm.cdf(np.sqrt(radius**2 - x**2) / minor) - 1), -radius, radius
    )
    assert inside == pytest.approx(0.95, abs=0.001)


@pytest.mark.parametrize("freedom", [0.79, 1.33, 2.0, 4.0, 6.31])
def test_the_mixture_has_the_tails_of_a_student_t(freedom):
    errors = np.array([0.3, 1, 3, 10])
    tails = stats.norm.sf(errors[:, None] / np.sqrt(fix_error.VARIANCE_RATIOS)) @ fix_error.fit_mixture(freedom)
    np.testing.assert_allclose(tails, stats.t.sf(errors, freedom), atol=0.015)


def test_each_fix_gets_the_error_that_it_reports():
    fixes = track(np.zeros((7, 2)), argos_class=["3", "Z", "", "1", "1", "G", ""], orientation_deg=30)
    fixes["semi_major_m"][3:5], fixes["semi_minor_m"][3:5] = [800 * 2**0.5, 0], [450 * 2**0.5, 0]
    fixes["accuracy_m"][5], fixes["hdop"][5:] = 10 * 2**0.5, 2
    scales = observations(fixes, ErrorParameters(unrated_fixes_are_argos=True))["error_scale_m"]
    expected = [[290, 122], [4205, 3041], [4205, 3041], [1000, 750], [902, 460], [10, 10], [8, 8]]
    np.testing.assert_allclose(scales, expected, rtol=1e-6)
    assert observations(fixes, ErrorParameters())["error_scale_m"][2].tolist() == [5, 5]


@pytest.mark.parametrize(
    ("species", "profile", "ratio"), [(Species.CATTLE, "cattle", 0.7), (Species.SEALS, "seal-haulout", 0.6)]
)
def test_it_beats_the_raw_fixes_of_simulated_animals_and_knows_how_well(species, profile, ratio):
    simulation = simulate(species, animals=4, seed=3)
    fixes, truth = simulation.records["fixes"], simulation.positions
    positions = smoothed(fixes, profile)
    errors, raw = metres_apart(positions, truth), metres_apart(fixes, truth)
    assert np.median(errors) < ratio * np.median(raw)
    assert np.percentile(errors, 99) < ratio * np.percentile(raw, 99)
    assert 0.85 < np.mean(errors <= positions["radius95_m"]) < 0.995


@pytest.mark.parametrize("wild", [[0], [1], [20], [20, 21], [39]])
@pytest.mark.parametrize("distance", [1500, 8e6])
def test_a_wild_fix_is_marked_and_moves_nothing(wild, distance):
    metres = jitter(40, 3)
    metres[wild, 0] += distance
    positions = smoothed(track(metres))
    assert np.flatnonzero(positions["outlier"]).tolist() == wild
    assert np.abs(metres_of(positions)).max() < 10


@pytest.mark.parametrize(("distance", "doubted"), [(400, 0), (2000, 0), (20_000, 8), (3e6, 30)])
def test_fixes_that_agree_with_each_other_end_a_lock_out_once_the_jump_is_possible(distance, doubted):
    metres = jitter(90, 3)
    metres[40:, 1] += distance
    positions = smoothed(track(metres))
    assert np.flatnonzero(positions["outlier"]).tolist() == list(range(40, 40 + doubted))
    assert np.abs(metres_of(positions) - metres)[~positions["outlier"]].max() < 20


def test_a_departing_bird_is_not_taken_for_outliers():
    metres = jitter(60, 10)
    metres[:, 1] += 65_000 * np.clip(np.arange(60) - 20, 0, 15)
    positions = smoothed(track(metres, every_s=3600), "migratory-bird")
    assert not positions["outlier"].any()
    assert np.abs(metres_of(positions) - metres).max() < 20


@pytest.mark.parametrize("origin", [(179.9999, -17.0), (-0.0001, 0.0), (30.0, 89.9999)])
def test_a_track_has_the_same_shape_anywhere(origin):
    metres = jitter(300, 4) + np.outer(np.arange(300) - 5, [90, 0])
    there = metres_of(smoothed(track(metres, origin=origin)), origin)
    assert np.abs(there - metres_of(smoothed(track(metres)))).max() < 3


def test_zero_steps_shared_times_and_long_gaps_give_finite_numbers():
    seconds = [0, 0, 0.25, 0.5, *[60] * 12, 120, 180, 1e7, 1e7 + 60]
    positions = smoothed(track(np.zeros((len(seconds), 2)), seconds=seconds))
    assert len(positions) == len(seconds)
    assert np.abs(metres_of(positions)).max() < 1e-6
    assert ((positions["radius95_m"] > 0) & (positions["radius95_m"] < 20)).all()


@pytest.mark.parametrize("every_s", [60, 3600, 86_400, 864_000])
def test_a_fix_just_where_the_animal_was_is_never_wild(every_s):
    assert not smoothed(track(jitter(20, 0.1), every_s), "migratory-bird")["outlier"].any()


def test_two_fixes_with_one_time_both_count():
    assert metres_of(smoothed(track([(-3, 0), (3, 0)], seconds=[0, 0]))) == pytest.approx(np.zeros((2, 2)), abs=0.5)


def test_a_gap_starts_a_new_segment():
    positions = smoothed(track([(0, 0)] * 5 + [(90_000, 0)], seconds=[0, 60, 120, 180, 240, 5e6]))
    assert not positions["outlier"].any()
    assert metres_of(positions)[-1] == pytest.approx([90_000, 0], abs=0.01)


@pytest.mark.parametrize("noise_m", [1.5, 15])
def test_it_learns_a_devices_noise(noise_m):
    metres = noise_m * np.random.default_rng(4).standard_t(fix_error.GPS_FREEDOM, (1500, 2))
    assert smoothed(track(metres))["error_scale_m"][-1, 0] == pytest.approx(noise_m, rel=0.2)
