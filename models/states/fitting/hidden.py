"""Draws each hidden part of the tracks given the others: the path, the states, and each error's variance.

Positions and moves are complex numbers of metres, so that γ · R(θ) is one number, the `carry`.
"""

import math

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.fix_error import COMPONENTS, VARIANCE_RATIOS
from ethostream.models.states.motion import switch_chances

BAND = 6
"""The bandwidth of the path's precision matrix: a move and the one before it tie three nodes, of two numbers each."""

MOVES = np.dtype([("count", "f8"), ("squares", "f8"), ("previous_squares", "f8"), ("products", "c16")])
"""Sums over the moves of one state. `products` is of each move and the conjugate of the one before."""


@kernel
def path_equations(
    steps: Array,
    states: Array,
    carry: Array,
    process_variance: Array,
    vague_variance: float,
    readings: Array,
    error_precisions: Array,
) -> tuple[Array, Array]:
    """Return the path's precision matrix Q, as `band[i, d]` = Q[i, i − d], and the information vector Q · mean."""
    size = 2 * (steps[-1]["node"] + 2)
    band, information = np.zeros((size, BAND)), np.zeros(size)
    for index in range(len(steps)):
        at = 2 * steps[index]["node"]
        if steps[index]["first"]:
            _add_square(band, at, (-1.0, 0.0, 1.0, 0.0), 1 / vague_variance)
            _add_square(band, at, (0.0, -1.0, 0.0, 1.0), 1 / vague_variance)
        else:
            carried = carry[states[index]] * _growth(steps, index)
            cos, sin = carried.real, carried.imag
            weight = 1 / (process_variance[states[index]] * steps[index]["stretch"] ** 2)
            _add_square(band, at - 2, (cos, -sin, -1 - cos, sin, 1.0, 0.0), weight)
            _add_square(band, at - 2, (sin, cos, -sin, -1 - cos, 0.0, 1.0), weight)
    for index in range(len(readings)):
        reading = readings[index]
        east, north, late = reading["east"], reading["north"], reading["fraction"]
        observation_row = ((1 - late) * east, (1 - late) * north, late * east, late * north)
        _add_square(band, 2 * reading["node"], observation_row, error_precisions[index])
        for k in range(4):
            information[2 * reading["node"] + k] += error_precisions[index] * reading["value"] * observation_row[k]
    return band, information


@kernel
def _growth(steps: Array, index: int) -> float:
    return float(steps[index]["stretch"] / steps[index - 1]["stretch"])


@kernel
def _moves(steps: Array, index: int, path: Array) -> tuple[complex, complex]:
    """Return a step's move and the one before, each as it would be in a step of the grid."""
    node = steps[index]["node"]
    move, previous = path[node + 1] - path[node], path[node] - path[node - 1]
    return move * (1 / steps[index]["stretch"]), previous * (1 / steps[index - 1]["stretch"])


@kernel
def _add_square(band: Array, at: int, factors: tuple[float, ...], weight: float) -> None:
    for row in range(len(factors)):
        for column in range(row + 1):
            band[at + row, row - column] += weight * factors[row] * factors[column]


@kernel
def draw_path(band: Array, information: Array, normals: Array) -> Array:
    """Draw the path x by solving Lᵀ x = L⁻¹ information + normals, where L Lᵀ = Q.

    Both arguments from `path_equations` are overwritten.

    At this bandwidth LAPACK spends most of its time on calls.
    """
    for row in range(len(information)):
        reach = min(row, BAND - 1)
        diagonal = band[row, 0]
        for back in range(reach, 0, -1):
            rest = band[row, back]
            for further in range(back + 1, reach + 1):
                rest -= band[row, further] * band[row - back, further - back]
            band[row, back] = rest * band[row - back, 0]
            diagonal -= band[row, back] ** 2
            information[row] -= band[row, back] * information[row - back]
        band[row, 0] = 1 / math.sqrt(max(diagonal, 1e-13 * band[row, 0]))
        information[row] *= band[row, 0]
    for row in range(len(information) - 1, -1, -1):
        rest = information[row] + normals[row]
        for ahead in range(1, min(len(information) - row, BAND)):
            rest -= band[row + ahead, ahead] * information[row + ahead]
        information[row] = rest * band[row, 0]
    return information


@kernel
def draw_states(
    steps: Array,
    path: Array,
    carry: Array,
    process_variance: Array,
    formulation: int,
    directed_chance: Array,
    inactive_chance: Array,
    uniforms: Array,
) -> Array:
    """Draw every step's state by forward filtering and backward sampling. Before a segment, all states are alike."""
    joint, filtered = np.empty((len(steps), 3, 3)), np.ones(3)
    likelihoods = np.ones(3)
    for index in range(len(steps)):
        step, total = steps[index], 0.0
        move, previous_move = (0j, 0j) if step["first"] else _moves(steps, index, path)
        for state in range(3):
            if step["first"]:
                filtered[state] = likelihoods[state] = 1.0
            else:
                new = move - carry[state] * previous_move
                exponent = (new.real**2 + new.imag**2) / (2 * process_variance[state])
                likelihoods[state] = math.exp(-min(exponent, 500.0)) / process_variance[state]
        for previous in range(3):
            chances = switch_chances(
                formulation, directed_chance[previous], inactive_chance[previous], step["ancillary"]
            )
            for state in range(3):
                joint[index, state, previous] = filtered[previous] * chances[state] * likelihoods[state]
                total += joint[index, state, previous]
        for state in range(3):
            filtered[state] = (joint[index, state, 0] + joint[index, state, 1] + joint[index, state, 2]) / total

    states = np.empty(len(steps), np.int64)
    for index in range(len(steps) - 1, -1, -1):
        last = index == len(steps) - 1 or steps[index + 1]["first"]
        for state in range(3):
            if last:
                filtered[state] = joint[index, state, 0] + joint[index, state, 1] + joint[index, state, 2]
            else:
                filtered[state] = joint[index + 1, states[index + 1], state]
        states[index] = _pick(filtered, uniforms[index])
    return states


@kernel
def _pick(weights: Array, uniform: float) -> int:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    picked, passed = 0, 0.0
    for index in range(len(weights) - 1):
        passed += weights[index]
        picked += passed <= uniform * total
    return picked


@kernel
def count_moves(steps: Array, states: Array, path: Array, moves: Array, switches: Array) -> None:
    """Add to each state's MOVES, and to the count of switches from each state to each."""
    for index in range(len(steps)):
        if not steps[index]["first"]:
            sums, (move, previous) = moves[states[index]], _moves(steps, index, path)
            sums["count"] += 1
            sums["squares"] += move.real**2 + move.imag**2
            sums["previous_squares"] += previous.real**2 + previous.imag**2
            sums["products"] += move * previous.conjugate()
            switches[states[index - 1], states[index]] += 1


@kernel
def draw_errors(
    readings: Array, path: Array, precisions: Array, mixtures: Array, uniforms: Array, squares: Array
) -> Array:
    """Draw each reading's precision, before its animal's factor.

    The squared residuals, so weighted, add to `squares`.
    """
    drawn, weights, heights = np.empty(len(readings)), np.empty(COMPONENTS), mixtures / np.sqrt(VARIANCE_RATIOS)
    for index in range(len(readings)):
        reading = readings[index]
        place = path[reading["node"]] + reading["fraction"] * (path[reading["node"] + 1] - path[reading["node"]])
        square = (reading["value"] - reading["east"] * place.real - reading["north"] * place.imag) ** 2
        exponent = precisions[reading["animal"]] * square / (2 * reading["scale_squared"] * VARIANCE_RATIOS[-1])
        # The variances rise fourfold, so one exponential serves all components.
        bell = math.exp(-min(exponent, 100.0))
        for component in range(COMPONENTS - 1, -1, -1):
            weights[component] = heights[reading["mixture"], component] * bell
            bell = (bell * bell) * (bell * bell) if bell > 1e-50 else 0.0
        drawn[index] = 1 / (reading["scale_squared"] * VARIANCE_RATIOS[_pick(weights, uniforms[index])])
        squares[reading["animal"]] += square * drawn[index]
    return drawn
