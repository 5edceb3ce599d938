"""The forward filter, which keeps the best history for each hypothesis about the newest fix (Viterbi's rule).

A history is a sequence of hypotheses, one a fix, with the Kalman belief that follows from it. A filter with one history
can lock itself out: once it rejects a few true fixes it rejects all that follow. Here a history in which the animal
jumped to the newest fix is always alive, and wins once later fixes agree with it.
"""

import math

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.fix_error import component_densities, equivalent_variance
from ethostream.models.smoothing import motion
from ethostream.models.smoothing.parameters import SmootherSettings
from ethostream.models.smoothing.pending import (
    HYPOTHESES,
    JUMP,
    WILD,
    axis_observation,
    gait_of,
    scale_squared,
    start_at,
)

HISTORY = np.dtype([("belief", kalman.BELIEF), ("score", "f8")])
"""A history's belief at the newest fix, and its log probability (`score`) relative to the best history."""

PRUNE_BELOW, ROUNDING = -50.0, 1e-9
LOG_RANGE_OF_WILD_DISTANCES = 10.0


@kernel
def best(histories: Array) -> int:
    """Return the hypothesis whose history is the most probable."""
    found = 0
    for hypothesis in range(HYPOTHESES):
        if histories[hypothesis]["score"] > histories[found]["score"]:
            found = hypothesis
    return found


@kernel
def begin(histories: Array, fix: Record, settings: SmootherSettings, work: Array) -> None:
    """Start a segment at this fix."""
    for hypothesis in range(HYPOTHESES):
        histories[hypothesis]["score"] = -math.inf
    _jump(histories[JUMP], fix, 0.0, settings, work)
    for axis in range(2):
        fix["error_variance"][axis] = scale_squared(fix, axis)


@kernel
def extend(
    histories: Array, fix: Record, seconds: float, settings: SmootherSettings, spare: Array, work: Array
) -> float:
    """Take in the next fix, and return what the best history's log probability gains by it.

    `spare` has room for HYPOTHESES + 1 histories.
    """
    trial = spare[HYPOTHESES]["belief"]
    leader = best(histories)
    kalman.assign(trial, histories[leader]["belief"])
    usual = motion.step(seconds, fix["speeds_m_s"][gait_of(leader)], settings.memories_s[gait_of(leader)])
    motion.predict(trial, usual, False)
    anywhere = _log_density_anywhere(trial, fix)
    persists = math.exp(-seconds / settings.bout_s)
    best_believing, ceiling = -math.inf, _highest_log_density(fix, settings, work)
    for hypothesis in range(HYPOTHESES):
        spare[hypothesis]["score"] = -math.inf

    for gait in range(len(settings.shares)):
        move = motion.step(seconds, fix["speeds_m_s"][gait], settings.memories_s[gait])
        for parent in range(HYPOTHESES):
            same = parent != JUMP and gait_of(parent) == gait
            chance = settings.shares[gait] * (1.0 if parent == JUMP else 1.0 - persists) + (persists if same else 0.0)
            score = histories[parent]["score"] + math.log(chance + 1e-300)
            as_wild, may_be_believed = (
                score + math.log(settings.wild_chance) + anywhere,
                score + ceiling > spare[gait]["score"],
            )
            if score < PRUNE_BELOW or not (may_be_believed or as_wild > spare[WILD + gait]["score"]):
                continue
            kalman.assign(trial, histories[parent]["belief"])
            motion.predict(trial, move, not same)
            _keep_if_better(spare, WILD + gait, trial, as_wild, fix, parent)
            if not may_be_believed:
                continue
            log_density, first, second = _update(trial, fix, settings, work)
            _keep_if_better(spare, gait, trial, score + log_density, fix, parent)
            if score + log_density > best_believing:
                best_believing = score + log_density
                fix["error_variance"][0], fix["error_variance"][1] = first, second

    _jump(spare[JUMP], fix, histories[leader]["score"] + math.log(settings.jump_chance) + anywhere, settings, work)
    fix["parents"][JUMP] = leader
    top: float = spare[best(spare)]["score"]
    for hypothesis in range(HYPOTHESES):
        histories[hypothesis]["score"] = spare[hypothesis]["score"] - top
        if spare[hypothesis]["score"] > -math.inf:
            kalman.assign(histories[hypothesis]["belief"], spare[hypothesis]["belief"])
    return top


@kernel
def _keep_if_better(histories: Array, hypothesis: int, belief: Record, score: float, fix: Record, parent: int) -> None:
    if score > histories[hypothesis]["score"]:
        histories[hypothesis]["score"] = score
        kalman.assign(histories[hypothesis]["belief"], belief)
        fix["parents"][hypothesis] = parent


@kernel
def _jump(history: Record, fix: Record, score: float, settings: SmootherSettings, work: Array) -> None:
    start_at(history["belief"], fix)
    _update(history["belief"], fix, settings, work)
    history["score"] = score


@kernel
def _update(belief: Record, fix: Record, settings: SmootherSettings, work: Array) -> tuple[float, float, float]:
    """Update the belief on the fix, weighted by its residual. Returns its log density and the error variances used."""
    log_density = first = second = 0.0
    for axis in range(2):
        observation_row, value = axis_observation(fix, axis)
        expected, variance = kalman.predict_observation(belief, observation_row)
        weights = settings.mixtures[fix["error_kind"], axis]
        density, error_variance = equivalent_variance(
            value - expected, variance, scale_squared(fix, axis), weights, work
        )
        kalman.update(belief, observation_row, value, error_variance)
        log_density += math.log(density)
        first, second = second, error_variance
    return log_density, first, second


@kernel
def _highest_log_density(fix: Record, settings: SmootherSettings, work: Array) -> float:
    """Return an upper bound on the fix's log density under any belief, so that most histories lose without a trial."""
    total = ROUNDING
    for axis in range(2):
        weights = settings.mixtures[fix["error_kind"], axis]
        total += math.log(component_densities(0.0, 0.0, scale_squared(fix, axis), weights, work))
    return total


@kernel
def _log_density_anywhere(belief: Record, fix: Record) -> float:
    """Return a wild fix's log density: its distance from the animal is as likely in one power of ten as another."""
    squared = (fix["east"] - belief["mean"][0]) ** 2 + (fix["north"] - belief["mean"][1]) ** 2
    floor = 25 * (scale_squared(fix, 0) + scale_squared(fix, 1)) + belief["cov"][0, 0] + belief["cov"][1, 1]
    return -math.log(2 * math.pi * LOG_RANGE_OF_WILD_DISTANCES * (squared + floor))
