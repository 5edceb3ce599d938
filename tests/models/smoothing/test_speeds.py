import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

from ethostream.models import fix_error
from ethostream.models.fix_error import observations
from ethostream.models.smoothing.parameters import MovementModel
from ethostream.models.smoothing.speeds import SpeedLikelihood, fit_speeds
from ethostream.services.pipeline.smoother import POSITIONS, SmootherStage
from ethostream.services.profiles import load_profile
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.stage import run_whole
from tests.support.motion import reference_motion
from tests.support.tracks import changed, metres_of, track

ONE_GAIT = changed(load_profile("cattle").smoother, gaits=[{"speed_m_s": 0.2, "memory": "5 min"}])
UNLEARNED = MovementModel.unlearned(ONE_GAIT)


def as_positions(fixes):
    return POSITIONS.adopt(observations(fixes, ONE_GAIT.errors))


def wander(speed_m_s, count, seed=0):
    """The true path, and fixes a minute apart with the profile's error."""
    rng, (transition, noise) = np.random.default_rng(seed), reference_motion(60, speed_m_s, 300)
    states = [np.zeros(4)]
    for kick in rng.multivariate_normal(np.zeros(4), noise, count - 1):
        states.append(transition @ states[-1] + kick)
    path = np.array(states)[:, :2]
    return path, track(path + 5 * rng.standard_t(fix_error.GPS_FREEDOM, path.shape), origin=(0, 0))


def test_with_one_gait_and_gaussian_errors_the_likelihood_is_filterpys():
    _, fixes = wander(0.3, 40)
    likelihood = SpeedLikelihood([as_positions(fixes)], ONE_GAIT)
    gaussian = np.zeros_like(likelihood.settings.mixtures)
    gaussian[:, :, 1] = 1
    likelihood.settings = likelihood.settings._replace(mixtures=gaussian)

    oracle, metres, expected = KalmanFilter(4, 2), metres_of(fixes, (0, 0)), [0]
    oracle.F, oracle.Q = reference_motion(60, 0.3, 300)
    oracle.H, oracle.R = np.eye(2, 4), 25 * fix_error.VARIANCE_RATIOS[1] * np.eye(2)
    oracle.x, oracle.P = np.array([*metres[0], 0, 0]), np.diag([*oracle.R.diagonal(), 0.09, 0.09])
    for fix in metres[1:]:
        oracle.predict()
        oracle.update(fix)
        expected.append(oracle.log_likelihood)
    np.testing.assert_allclose(likelihood.of_each_fix(np.array([0.3])), expected, atol=1e-3)


@pytest.mark.parametrize("speed_m_s", [0.07, 0.6])
def test_it_finds_the_true_speed_which_gives_better_positions(speed_m_s):
    path, fixes = wander(speed_m_s, 1200)
    model = fit_speeds(np.split(as_positions(fixes), 12), ONE_GAIT, UNLEARNED)
    assert model.speeds_m_s[0] == pytest.approx(speed_m_s, rel=0.15)

    def error(*versions):
        return np.linalg.norm(metres_of(run_whole(SmootherStage(ONE_GAIT, versions), fixes), (0, 0)) - path)

    assert error(ModelVersion(1, 0, model.model_dump_json())) < error()


@pytest.mark.parametrize(("speed_m_s", "count"), [(0.2, 1200), (0.6, 300)])
def test_speeds_that_fit_already_or_too_few_fixes_change_nothing(speed_m_s, count):
    assert fit_speeds([as_positions(wander(speed_m_s, count)[1])], ONE_GAIT, UNLEARNED) is None


@pytest.mark.parametrize("parameters", [load_profile("cattle").smoother, changed(ONE_GAIT, learn_speeds=False)])
def test_a_new_profile_overrules_speeds_that_were_learned_under_another(parameters):
    learned, fixes = UNLEARNED.model_copy(update={"speeds_m_s": (0.8,)}), wander(0.3, 30)[1]
    positions = run_whole(SmootherStage(parameters, [ModelVersion(1, 0, learned.model_dump_json())]), fixes)
    assert (positions["lon"] == run_whole(SmootherStage(parameters), fixes)["lon"]).all()
