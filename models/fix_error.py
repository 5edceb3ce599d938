"""The error of one fix: Student-t along each of two axes at right angles, chosen from what the fix reports.

Each Student-t stands as a mixture of Gaussians whose variances rise fourfold, which keeps the filters linear.

The errors of the Argos classes are those of Jonsen, Flemming and Myers 2005.
"""

import math
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field

from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.parameters import Parameters, Positive

OBSERVATION_FIELDS = [
    ("raw_lon", "f8"),
    ("raw_lat", "f8"),
    ("error_scale_m", "f4", 2),
    ("error_bearing", "f4"),  # of the first axis, in radians clockwise from north
    ("error_kind", "u1"),
]
OBSERVATION = np.dtype([("animal", "i8"), ("time", "i8"), *OBSERVATION_FIELDS])

# Jonsen, Flemming and Myers 2005: scale east and north in metres, then degrees of freedom east and north.
ARGOS_CLASSES = {
    b"3": (290, 122, 3.07, 2.08),
    b"2": (312, 261, 1.22, 6.31),
    b"1": (902, 460, 2.30, 3.90),
    b"0": (2163, 1607, 0.91, 1.01),
    b"A": (507, 511, 0.79, 1.06),
    b"B": (4205, 3041, 1.08, 1.33),
}
# The values of `error_kind`. They are stored, so they must never change.
GPS, ARGOS_ELLIPSE, FIRST_ARGOS_CLASS = 0, 1, 2
ARGOS_CLASS_KINDS = {b"3": 2, b"2": 3, b"1": 4, b"0": 5, b"A": 6, b"B": 7}
GPS_FREEDOM, ELLIPSE_FREEDOM = 4.0, 3.0
SMALLEST_SCALE_M = 0.5

COMPONENTS = 8
VARIANCE_RATIOS = 0.5 * 4.0 ** np.arange(COMPONENTS)


class ErrorParameters(Parameters):
    """The `[smoother.errors]` section of a profile: how a fix's reported quality becomes an error scale."""

    gps_m: Positive = 5.0
    """Error along one axis of a GPS fix that reports neither accuracy nor HDOP."""
    gps_per_hdop_m: Positive = 4.0
    ellipse_floor_m: Annotated[float, Field(ge=0)] = 600.0
    """An error added in quadrature to both axes of an Argos ellipse, whose minor axis is reported far too small."""
    argos_class_factor: Positive = 1.0
    unrated_fixes_are_argos: bool = False
    """Whether a fix that reports no quality at all counts as Argos class B, or as GPS."""


def observations(fixes: Array, parameters: ErrorParameters) -> Array:
    """Give each fix its error: by its ellipse, else its Argos class, else its accuracy, else its HDOP."""
    rows = np.zeros(len(fixes), OBSERVATION)
    rows["animal"], rows["time"] = fixes["animal"], fixes["time"]
    rows["raw_lon"], rows["raw_lat"] = fixes["lon"], fixes["lat"]
    scale, kind = rows["error_scale_m"], rows["error_kind"]

    has_accuracy, has_hdop = fixes["accuracy_m"] > 0, fixes["hdop"] > 0
    gps_m = np.where(has_hdop, fixes["hdop"] * parameters.gps_per_hdop_m, parameters.gps_m)
    scale[:] = np.where(has_accuracy, fixes["accuracy_m"] / math.sqrt(2), gps_m)[:, None]
    rows["error_bearing"] = math.pi / 2

    classes = np.where(fixes["argos_class"] == b"Z", b"B", fixes["argos_class"])
    if parameters.unrated_fixes_are_argos:
        classes[(classes == b"") & ~has_accuracy & ~has_hdop & (fixes["satellites"] == 0)] = b"B"
    for name, (east_m, north_m, _, _) in ARGOS_CLASSES.items():
        scale[classes == name] = parameters.argos_class_factor * np.array([east_m, north_m])
        kind[classes == name] = ARGOS_CLASS_KINDS[name]

    ellipse = (fixes["semi_major_m"] > 0) & (fixes["semi_minor_m"] > 0) & ~np.isnan(fixes["orientation_deg"])
    axes = np.column_stack([fixes["semi_major_m"][ellipse], fixes["semi_minor_m"][ellipse]])
    scale[ellipse] = np.hypot(axes / math.sqrt(2), parameters.ellipse_floor_m)
    rows["error_bearing"][ellipse] = np.radians(fixes["orientation_deg"][ellipse])
    kind[ellipse] = ARGOS_ELLIPSE

    np.maximum(scale, SMALLEST_SCALE_M, out=scale)
    return rows


@cache
def mixture_weights(least_freedom: float = 0.0) -> Array:
    """Return the mixture's weights of VARIANCE_RATIOS, indexed by kind of error and axis."""
    by_kind = {GPS: (GPS_FREEDOM, GPS_FREEDOM), ARGOS_ELLIPSE: (ELLIPSE_FREEDOM, ELLIPSE_FREEDOM)}
    by_kind |= {kind: ARGOS_CLASSES[name][2:] for name, kind in ARGOS_CLASS_KINDS.items()}
    freedoms = [by_kind[kind] for kind in range(len(by_kind))]
    return np.array([[fit_mixture(max(freedom, least_freedom)) for freedom in pair] for pair in freedoms])


def fit_mixture(freedom: float) -> Array:
    """Fit the weights to a unit Student-t by expectation-maximisation on a grid."""
    grid = np.linspace(0.015, 6.3, 210)
    error = np.sinh(grid)
    mass = (1 + error**2 / freedom) ** (-(freedom + 1) / 2) * np.cosh(grid)
    mass /= mass.sum()
    density = np.exp(-(error[:, None] ** 2) / (2 * VARIANCE_RATIOS)) / np.sqrt(VARIANCE_RATIOS)
    weights: Array = np.exp(-freedom / (2 * VARIANCE_RATIOS)) * VARIANCE_RATIOS ** (-freedom / 2)
    for _ in range(40):
        shares = density * weights
        weights = (shares * (mass / shares.sum(axis=1))[:, None]).sum(axis=0)
    return weights


@lean_kernel
def copy_observation(target: Record, source: Record) -> None:
    """Copy the time and the OBSERVATION_FIELDS from one record to another."""
    target["time"], target["raw_lon"], target["raw_lat"] = source["time"], source["raw_lon"], source["raw_lat"]
    target["error_bearing"], target["error_kind"] = source["error_bearing"], source["error_kind"]
    for axis in range(2):
        target["error_scale_m"][axis] = source["error_scale_m"][axis]


@lean_kernel
def axis_direction(sin_bearing: float, cos_bearing: float, axis: int) -> tuple[float, float]:
    """Return the unit vector, east and north, of an error's first or second axis."""
    return (sin_bearing, cos_bearing) if axis == 0 else (-cos_bearing, sin_bearing)


@lean_kernel
def component_densities(residual: float, variance: float, scale_squared: float, weights: Array, out: Array) -> float:
    """Write each mixture component's weight times its likelihood to `out`, and return their sum.

    `residual` is the fix less its expectation, and `variance` is that expectation's.
    """
    total = 0.0
    for component in range(COMPONENTS):
        precision = 1.0 / (variance + scale_squared * VARIANCE_RATIOS[component])
        exponent = max(-0.5 * residual * residual * precision, -600.0)
        out[component] = weights[component] * math.sqrt(precision / (2 * math.pi)) * math.exp(exponent)
        total += out[component]
    return total


@lean_kernel
def equivalent_variance(
    residual: float, variance: float, scale_squared: float, weights: Array, work: Array
) -> tuple[float, float]:
    """Return the residual's likelihood, and the Gaussian error variance that moves the mean as the mixture does."""
    total = component_densities(residual, variance, scale_squared, weights, work)
    if total < 1e-200:
        return total, residual * residual
    gain = discounted = 0.0
    for component in range(COMPONENTS):
        error_variance = scale_squared * VARIANCE_RATIOS[component]
        share = work[component] / (variance + error_variance)
        gain += share
        discounted += share * error_variance
    return total, discounted / gain
