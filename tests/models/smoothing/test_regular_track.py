import numpy as np
import pytest

from ethostream.models.fix_error import ARGOS_ELLIPSE
from ethostream.models.parameters import MINUTE, SECOND
from ethostream.models.smoothing.regular_track import posteriors
from ethostream.models.smoothing.track_posterior import TrackPosterior
from ethostream.models.smoothing.whole_track import Account
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from tests.support.residents import DAY_S, HOUR_S, residents
from tests.support.tracks import HOME, SPHERE, jitter, metres_of, smoothed, track

SPEED_M_S, MEMORY_S = 0.3, 900.0


def in_metres(places):
    return metres_of(np.rec.fromarrays(np.transpose(places), names="lon,lat"))


def conditioned(fix_s, metres, errors, asked_s):
    """The mean and covariance at the asked times, from the integrated process's covariance between all times."""
    one, other = np.meshgrid(*[np.concatenate([fix_s, asked_s]) / MEMORY_S] * 2)
    along = 2 * np.minimum(one, other) - 1 + np.exp(-one) + np.exp(-other) - np.exp(-np.abs(one - other))
    prior, seen = np.kron((SPEED_M_S * MEMORY_S) ** 2 * along + 1e9, np.eye(2)), 2 * len(fix_s)
    gain = prior[seen:, :seen] @ np.linalg.inv(prior[:seen, :seen] + np.kron(np.eye(len(fix_s)), errors))
    return (gain @ metres.ravel()).reshape(-1, 2), prior[seen:, seen:] - gain @ prior[:seen, seen:]


def test_the_means_and_draws_are_those_of_the_gaussian_process():
    fix_s, asked_s = np.array([0, 500, 500, 1800, 2000, 5000]), np.array([0, 1000, 2000, 3000, 4000])
    metres, count, bearing = jitter(6, 300), 6, 0.6
    positions = smoothed(track(metres, seconds=fix_s), "mammal")
    metres = in_metres(positions[["raw_lon", "raw_lat"]].tolist())
    positions["error_bearing"], positions["error_kind"] = bearing, ARGOS_ELLIPSE
    account = Account(
        *(np.full(count, each) for each in (0, SPEED_M_S, MEMORY_S, False)), np.tile([90.0**2, 20.0**2], (count, 1))
    )
    axes = np.array([[np.sin(bearing), -np.cos(bearing)], [np.cos(bearing), np.sin(bearing)]])
    means, covariance = conditioned(fix_s, metres, axes @ np.diag([90**2, 20**2]) @ axes.T, asked_s)

    posterior = TrackPosterior(positions, account, 0.0, START + asked_s * SECOND)
    assert in_metres(posterior.places()) == pytest.approx(means, abs=0.1)
    paths = posterior.draws([np.random.default_rng(seed) for seed in range(20_000)])
    drawn = in_metres(paths.reshape(-1, 2)).reshape(len(paths), -1)
    scales = np.sqrt(covariance.diagonal())
    assert np.abs((drawn.mean(axis=0) - means.ravel()) / scales).max() < 0.03
    assert np.abs((np.cov(drawn.T) - covariance) / np.outer(scales, scales)).max() < 0.04


def regular(fixes, step, profile="mammal"):
    parameters, positions = load_profile(profile).smoother, smoothed(fixes, profile)
    positions = positions[~positions["outlier"]]
    speeds, gaps = np.tile(parameters.speeds_m_s, (len(positions), 1)), np.zeros(len(positions) - 1, bool)
    (posterior,) = posteriors(positions, speeds, gaps, parameters.settings(), step)
    return posterior


@pytest.mark.parametrize(("every", "velocity_s"), [(2, HOUR_S), (4, 600), (8, HOUR_S)])
def test_the_radii_hold_an_animal_that_does_not_move_as_the_profile_says(every, velocity_s):
    seconds, held = np.arange(1201) * 900, []
    for seed, metres in enumerate(residents(2, seconds, 3 * DAY_S, velocity_s)):
        errors = 8 * np.random.default_rng(seed).standard_t(4, metres.shape)
        posterior = regular(track(metres + errors, seconds=seconds)[::every].copy(), 15 * MINUTE)
        missed = np.hypot(*(in_metres(posterior.places()) - metres).T)
        held.append(missed < np.hypot(*posterior.radii95_m()))
    assert 0.90 <= np.mean(held) <= 0.98


@pytest.mark.parametrize("origin", [HOME, (179.0, -17.0), (0.0, 88.0)])
def test_a_flight_keeps_to_its_great_circle(origin):
    flight = track(np.outer(np.arange(81), [20_000, 15_000] if origin[0] else [0, 25_000]), 1800, origin=origin)
    places = regular(flight[::2].copy(), 30 * MINUTE, "migratory-bird").places()
    assert SPHERE.inv(*places.T, flight["lon"], flight["lat"])[2][6:-6].max() < 100
