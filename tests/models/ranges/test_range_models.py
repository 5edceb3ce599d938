"""The likelihood, the weights and the density, each against the plain matrices that it stands for."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar, nnls
from scipy.stats import multivariate_normal

from ethostream.models.ranges.bandwidth import choose_smoothing
from ethostream.models.ranges.density import Density
from ethostream.models.ranges.fitting import fit_range_model
from ethostream.models.ranges.processes import Process, autocorrelation, restricted_fit
from tests.support.residents import COVARIANCE, DAY_S, HOUR_S, correlations, residents

UNEVEN = np.concatenate([np.arange(0, 6 * DAY_S, HOUR_S), np.arange(6 * DAY_S, 60 * DAY_S, 12 * HOUR_S)]).astype(float)


@pytest.mark.parametrize("process", [Process(), Process(2.0 * DAY_S), Process(2.0 * DAY_S, 3.0 * HOUR_S)])
def test_the_filter_gives_the_restricted_likelihood_of_the_whole_covariance(process):
    (metres,) = residents(1, UNEVEN, *process) + 5000
    matrix, ones = correlations(UNEVEN, *process), np.ones(len(UNEVEN))
    inverse, freedom = np.linalg.inv(matrix), len(UNEVEN) - 1
    residuals = metres - ones @ inverse @ metres / (ones @ inverse @ ones)
    covariance = residuals.T @ inverse @ residuals / freedom
    expected = -np.linalg.slogdet(matrix)[1] - math.log(ones @ inverse @ ones)
    expected -= freedom * (np.linalg.slogdet(2 * math.pi * covariance)[1] / 2 + 1)
    assert restricted_fit(UNEVEN, metres, *process) == pytest.approx([expected, *covariance.flat[[0, 3, 1]]], rel=1e-6)


def test_equal_time_scales_give_the_critically_damped_process():
    lags = np.array([0.0, 0.5, 1.0, 7.0])
    assert autocorrelation(lags, 2.0, 2.0) == pytest.approx((1 + lags / 2) * np.exp(-lags / 2))


@pytest.mark.parametrize("process", [Process(), Process(DAY_S), Process(DAY_S, 2 * HOUR_S)])
def test_it_chooses_the_process_and_knows_how_sure_its_area_is(process):
    models = [fit_range_model(UNEVEN, metres) for metres in residents(150, UNEVEN, *process)]
    assert np.mean([each.process.name == process.name for each in models]) > 0.8
    assert np.median([each.process for each in models], axis=0) == pytest.approx(process, rel=0.1)
    log_areas = [math.log(np.linalg.det(each.covariance) / np.linalg.det(COVARIANCE)) / 2 for each in models]
    assert np.mean(log_areas) == pytest.approx(0, abs=0.04)
    assert np.std(log_areas) == pytest.approx(np.median([each.effective_fixes for each in models]) ** -0.5, rel=0.2)


@pytest.mark.parametrize("process", [Process(4.0 * DAY_S), Process(1.0 * DAY_S, 3.0 * HOUR_S)])
def test_the_weights_and_bandwidth_are_as_good_as_the_quadratic_programmes(process):
    matrix = correlations(UNEVEN, *process)

    def error(weights, square):
        return weights @ (0.5 / (1 - matrix + square)) @ weights - 2 / (2 + square) + 0.5

    def best_weights(square):
        root = np.linalg.cholesky(0.5 / (1 - matrix + square))
        weights = nnls(root.T, np.linalg.solve(root, np.ones(len(matrix))))[0]
        return weights / weights.sum()

    best = minimize_scalar(lambda square: error(best_weights(square), square), bounds=(0.01, 2))
    found = choose_smoothing(UNEVEN, process)
    assert found.squared_bandwidth == pytest.approx(best.x, rel=0.05)
    assert error(found.weights, found.squared_bandwidth) == pytest.approx(best.fun, rel=0.02)
    assert error(np.full(len(matrix), 1 / len(matrix)), best.x) > 1.5 * best.fun
    assert found.area_bias == pytest.approx(1 - found.weights @ matrix @ found.weights + best.x, rel=0.02)


def test_the_density_has_the_areas_of_a_sum_of_gaussians():
    rng = np.random.default_rng(1)
    points, weights = rng.normal(0, 3000, (30, 2)), rng.dirichlet(np.ones(30))
    grid = np.stack(np.meshgrid(*[np.arange(-15_000, 15_000, 100)] * 2), axis=-1)
    kernels = [multivariate_normal(point, COVARIANCE / 4).pdf(grid).ravel() for point in points]
    held = np.sort(weights @ kernels)[::-1].cumsum() * 100**2
    for level in (0.5, 0.95):
        found = Density(points, weights, COVARIANCE / 4).area_m2(level)
        assert found == pytest.approx(np.searchsorted(held, level) * 100**2, rel=0.02)
