"""One animal's home range, with an interval for its area; or the reason why it has none."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import shapely

from ethostream.models.compiled import Array
from ethostream.models.geodesy import centre
from ethostream.models.outlines import all_to_local, enclosed
from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.models.ranges.bandwidth import Smoothing, choose_smoothing
from ethostream.models.ranges.density import Density
from ethostream.models.ranges.fitting import RangeModel, fit_range_model

LEVELS = (0.5, 0.95)
LEAST_FIXES, MOST_FIXES, CLOSEST_FIXES, SHORTEST_TRACK = 20, 2000, 10 * MINUTE, DAY
LEAST_EFFECTIVE_FIXES = 5.0
"""With fewer, even the restricted likelihood is biased, and a range cannot be told from a drift."""
SEASON, LEAST_SEASONS, LEAST_SEASONAL_SHARE = 30 * DAY, 6, 0.03
RADIUS95_IN_DEVIATIONS = math.sqrt(2 * math.log(20))
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
HIGHER_ORDERS = np.arange(2, 13)


class NoRangeError(Exception):
    """The track shows no home range. The message says why, to the user."""


class Contour(NamedTuple):
    """The least area in which the animal spends a share of its time."""

    level: float
    area_m2: float
    low95_m2: float
    high95_m2: float
    outline: shapely.Geometry


class HomeRange(NamedTuple):
    """An animal's range at each level, and the model behind it."""

    contours: list[Contour]
    model: RangeModel


def home_range(positions: Array, levels: Sequence[float] = LEVELS) -> HomeRange:
    """Estimate the range of one animal, from rows with `time`, `lon`, `lat` and `radius95_m` that are no outliers.

    The work is bounded, since it rests on at most MOST_FIXES of them.
    """
    used = _thinned(positions["time"])
    times, lon, lat, radius_m = (positions[name][used] for name in ("time", "lon", "lat", "radius95_m"))
    if len(times) < LEAST_FIXES or times[-1] - times[0] < SHORTEST_TRACK:
        raise NoRangeError(f"too few fixes: a range needs {LEAST_FIXES}, over a day or more")
    origin = centre(lon, lat)
    seconds, metres = (times - times[0]) / SECOND, all_to_local(*origin, lon, lat)
    if np.linalg.eigvalsh(np.cov(metres.T))[0] <= (np.median(radius_m) / RADIUS95_IN_DEVIATIONS) ** 2:
        raise NoRangeError("its positions keep to a point or a line, within their error")
    if _seasonal_share(times, metres) < LEAST_SEASONAL_SHARE:
        raise NoRangeError("it moves between separate areas, as a migrant does; choose a period in one of them")
    model = fit_range_model(seconds, metres)
    if model.effective_fixes < LEAST_EFFECTIVE_FIXES:
        raise NoRangeError("it has not settled: it is migrating or drifting, or has yet to cross its range a few times")

    smoothing = choose_smoothing(seconds, model.process)
    density = Density(metres, smoothing.weights, smoothing.squared_bandwidth * model.covariance)
    contours = []
    for level in levels:
        area = density.area_m2(level) / smoothing.area_bias
        factor = _interval_factor(1 / model.effective_fixes + variance_from_shape(smoothing, level))
        parts = [enclosed(origin, ring) for ring in density.rings(area)] or [shapely.Polygon()]
        outline = shapely.orient_polygons(reduce(shapely.symmetric_difference, parts))
        contours.append(Contour(level, area, area / factor, area * factor, outline))
    return HomeRange(contours, model)


def variance_from_shape(smoothing: Smoothing, level: float) -> float:
    """Return what it adds to the variance of the log area that the range's shape is estimated too.

    For a Gaussian range, the share of fixes inside a contour is a series of Laguerre polynomials. Its first term is
    the doubt about the covariance, which the model has; the kernel damps term k by (1 + h²)⁻ᵏ.
    """
    from scipy.special import eval_genlaguerre

    sizes = eval_genlaguerre(HIGHER_ORDERS - 1, 1, -math.log1p(-level)) / HIGHER_ORDERS
    damped = sizes / (1 + smoothing.squared_bandwidth) ** HIGHER_ORDERS
    return float(damped**2 @ [smoothing.mean_correlation(2 * order) for order in HIGHER_ORDERS.tolist()])


def _interval_factor(variance: float) -> float:
    """Return the factor between an area and its 95% limits, from the variance of its log.

    That variance is estimated too, with the degrees of freedom of a χ² area. The quantiles of the χ² itself are too
    low, because a range that was seen too small also seems to have been crossed more often.
    """
    from scipy.special import stdtrit

    return math.exp(stdtrit(2 / variance, 0.975) * math.sqrt(variance))


def _thinned(times: Array) -> Array:
    """Choose the fixes to use. A burst counts once, and the stride is uneven so that it keeps to no time of day."""
    apart = np.flatnonzero(np.diff((times - times[:1]) // CLOSEST_FIXES, prepend=-1))
    apart = apart[np.diff(times[apart], prepend=times[:1] - CLOSEST_FIXES) >= CLOSEST_FIXES // 2]
    if len(apart) <= MOST_FIXES:
        return apart
    borders = np.arange(MOST_FIXES + 1) * len(apart) // MOST_FIXES
    chosen: Array = apart[borders[:-1] + (np.arange(MOST_FIXES) * GOLDEN_RATIO % 1 * np.diff(borders)).astype(int)]
    return chosen


def _seasonal_share(times: Array, metres: Array) -> float:
    """Return the variance of the positions within a typical month, as a share of the whole track's.

    Over many years a migrant crosses its flyway often enough to pass for a resident, but keeps to a speck of it at a
    time. A short track is cut into sixths.
    """
    season = min(SEASON, (times[-1] - times[0]) // LEAST_SEASONS + 1)
    _, seasons, counts = np.unique((times - times[0]) // season, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(seasons, axis) / counts for axis in metres.T])
    squares = np.bincount(seasons, ((metres - means[seasons]) ** 2).sum(axis=1))
    if not (several := counts > 1).any():
        return 1.0
    return float(np.median(squares[several] / (counts[several] - 1)) / metres.var(axis=0).sum())
