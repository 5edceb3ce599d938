"""The forward filter, which keeps the best history for each hypothesis about the newest fix (Viterbi's rule).

A history is a sequence of hypotheses, one a fix, with the Kalman belief that follows from it. A filter with one history
can lock itself out: once it rejects a few true fixes it rejects all that follow. Here a history in which the animal
jumped to the newest fix is alive wherever such a jump is possible, and wins once later fixes agree with it.
"""

import math

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.fix_error import GPS, component_densities, equivalent_variance
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import motion, wild_fixes
from ethostream.models.smoothing.parameters import SmootherSettings
from ethostream.models.smoothing.pending import (
    HYPOTHESES,
    JUMP,
    WILD,
    axis_observation,
    gait_of,
    is_wild,
    scale_squared,
    start_at,
)

HISTORY = np.dtype([("belief", kalman.BELIEF), ("score", "f8")])
"""A history's belief at the newest fix, and its log probability (`score`) relative to the best history."""

PRUNE_BELOW, ROUNDING = -50.0, 1e-9
LOG_RANGE_OF_WILD_DISTANCES = 10.0
WILD_AGAIN_CHANCE = 0.1
"""That a wild GPS fix is followed by another beside it. Three such fixes cost less than a jump there and back."""
LONGEST_WILD_RUN = 6.5
"""In intervals. Fixes that agree for longer are no longer wild together, or the jump to them would never win."""
STILL_CARRIED_CHANCE = 0.3
# The filter's footing. A LONE fix proves nothing against the next. An impossible fix is taken for a placeholder if it
# comes again, and is no place to jump to if the filter is SURE.
LONE, UNSURE, SURE = 0, 1, 2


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
    """Start a track at this fix."""
    _jump(histories[JUMP], fix, 0.0, settings, work)
    keep_only_jump(histories)
    for axis in range(2):
        fix["error_variance"][axis] = scale_squared(fix, axis)


@kernel
def keep_only_jump(histories: Array) -> None:
    for hypothesis in range(HYPOTHESES):
        histories[hypothesis]["score"] = 0.0 if hypothesis == JUMP else -math.inf


@kernel
def extend(
    histories: Array,
    suspicion: Record,
    fix: Record,
    seconds: float,
    footing: int,
    settings: SmootherSettings,
    spare: Array,
    work: Array,
) -> float:
    """Take in the next fix, and return what the best history's log probability gains by it.

    `spare` has room for HYPOTHESES + 1 histories.
    """
    trial = spare[HYPOTHESES]["belief"]
    leader = best(histories)
    kalman.assign(trial, histories[leader]["belief"])
    usual = motion.step(seconds, fix["speeds_m_s"][gait_of(leader)], settings.memories_s[gait_of(leader)])
    motion.predict(trial, usual, False)
    anywhere, own_reach_m = _log_density_anywhere(trial, fix), wild_fixes.own_reach_m(seconds, fix, settings)
    persists, as_first_wild = math.exp(-seconds / settings.bout_s), math.log(settings.wild_chance) + anywhere
    made_up = wild_fixes.is_placeholder(suspicion, fix)
    best_believing, ceiling = -math.inf, -math.inf if made_up else _highest_log_density(fix, settings, work)
    for hypothesis in range(HYPOTHESES):
        spare[hypothesis]["score"] = -math.inf

    for gait in range(len(settings.shares)):
        move = motion.step(seconds, fix["speeds_m_s"][gait], settings.memories_s[gait])
        for parent in range(HYPOTHESES):
            same = parent != JUMP and gait_of(parent) == gait
            chance = settings.shares[gait] * (1.0 if parent == JUMP else 1.0 - persists) + (persists if same else 0.0)
            score = histories[parent]["score"] + math.log(chance + 1e-300)
            if score < PRUNE_BELOW:
                continue
            as_wild = score + as_first_wild
            in_a_run = is_wild(parent) and wild_fixes.unseen_s(suspicion, parent) < LONGEST_WILD_RUN * seconds
            if in_a_run and wild_fixes.metres_from(histories[parent]["belief"], fix) > own_reach_m:
                as_wild = max(as_wild, score + _log_density_wild_again(histories[JUMP]["belief"], fix, move))
            may_be_believed = score + ceiling > spare[gait]["score"]
            if not (may_be_believed or as_wild > spare[WILD + gait]["score"]):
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

    log_chance = _best_jump(histories, suspicion, fix, seconds, footing, own_reach_m, settings)
    _jump(spare[JUMP], fix, log_chance + anywhere, settings, work)
    _count_unseen(suspicion, fix, seconds)
    top: float = spare[best(spare)]["score"]
    for hypothesis in range(HYPOTHESES):
        histories[hypothesis]["score"] = spare[hypothesis]["score"] - top
        # Even a jump that is ruled out keeps its belief, which tells the next fix where this one lay.
        if spare[hypothesis]["score"] > -math.inf or hypothesis == JUMP:
            kalman.assign(histories[hypothesis]["belief"], spare[hypothesis]["belief"])
    return top


@kernel
def _best_jump(
    histories: Array,
    suspicion: Record,
    fix: Record,
    seconds: float,
    footing: int,
    own_reach_m: float,
    settings: SmootherSettings,
) -> float:
    """Choose the history that a jump to the fix follows. Return their log probability, less the fix's density."""
    leader = best(histories)
    fix["parents"][JUMP] = leader
    metres = wild_fixes.metres_from(histories[leader]["belief"], fix)
    impossible = wild_fixes.is_impossible(metres, seconds + wild_fixes.unseen_s(suspicion, leader), fix, settings)
    blank, made_up = wild_fixes.is_blank(fix), wild_fixes.is_placeholder(suspicion, fix)
    suspect = impossible and not blank and footing != LONE
    if made_up or (suspect and _is_beyond_all(histories, suspicion, fix, seconds, own_reach_m, settings)):
        wild_fixes.vote(suspicion, fix)
    if blank or made_up:
        return -math.inf

    # After a gap, a fix within the animal's own reach is more likely true than wild. One beyond it needs a second.
    has_roamed = seconds * SECOND > settings.longest_gap and metres <= own_reach_m
    chance = 3 * settings.wild_chance if has_roamed else settings.jump_chance
    score: float = -math.inf if impossible and footing == SURE else histories[leader]["score"] + math.log(chance)
    onward = wild_fixes.metres_from(histories[JUMP]["belief"], fix)
    if onward > own_reach_m and not wild_fixes.is_impossible(onward, seconds, fix, settings):
        still_carried: float = histories[JUMP]["score"] + math.log(STILL_CARRIED_CHANCE)
        if still_carried > score:
            fix["parents"][JUMP] = JUMP
            return still_carried
    return score


@kernel
def _is_beyond_all(
    histories: Array, suspicion: Record, fix: Record, seconds: float, own_reach_m: float, settings: SmootherSettings
) -> bool:
    """Say whether no living history could reach the fix. The leader alone may have just believed a wild one."""
    for hypothesis in range(HYPOTHESES):
        if histories[hypothesis]["score"] > PRUNE_BELOW:
            metres = wild_fixes.metres_from(histories[hypothesis]["belief"], fix)
            since_s = seconds + wild_fixes.unseen_s(suspicion, hypothesis)
            if metres <= own_reach_m or not wild_fixes.is_impossible(metres, since_s, fix, settings):
                return False
    return True


@kernel
def _count_unseen(suspicion: Record, fix: Record, seconds: float) -> None:
    parents = fix["parents"]
    before = (
        wild_fixes.unseen_s(suspicion, parents[WILD]),
        wild_fixes.unseen_s(suspicion, parents[WILD + 1]),
        wild_fixes.unseen_s(suspicion, parents[WILD + 2]),
    )
    for gait in range(len(before)):
        suspicion["unseen_s"][gait] = before[gait] + seconds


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
def _log_density_wild_again(previous: Record, fix: Record, move: motion.Step) -> float:
    """Return the log density of a wild fix that has the same offset as the one before, whose belief is `previous`."""
    if fix["error_kind"] != GPS:
        return -math.inf
    variance = motion.travel_variance(move) + previous["cov"][0, 0] + scale_squared(fix, 0)
    squared = wild_fixes.metres_from(previous, fix) ** 2
    return float(math.log(WILD_AGAIN_CHANCE / (2 * math.pi * variance)) - 3 * math.log1p(squared / (4 * variance)))


@kernel
def _log_density_anywhere(belief: Record, fix: Record) -> float:
    """Return a wild fix's log density: its distance from the animal is as likely in one power of ten as another."""
    squared = (fix["east"] - belief["mean"][0]) ** 2 + (fix["north"] - belief["mean"][1]) ** 2
    floor = 25 * (scale_squared(fix, 0) + scale_squared(fix, 1)) + belief["cov"][0, 0] + belief["cov"][1, 1]
    return -math.log(2 * math.pi * LOG_RANGE_OF_WILD_DISTANCES * (squared + floor))
