"""Runs the chains until they agree, and turns their draws into estimates and a model version."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.parameters import HOUR
from ethostream.models.states.fitting.chain import GibbsChain
from ethostream.models.states.fitting.tracks import StepGrid
from ethostream.models.states.motion import StateModel
from ethostream.models.states.parameters import DIRECTED, INACTIVE, RESIDENT, STATES, Movement, TrackerParameters

LEAST_MOVES = 150
LEAST_SPAN = 20 * HOUR
LEAST_STEPS_IN_A_STATE = 15
LARGEST_R_HAT = 1.1
DOUBLINGS = 2

# Chains that differ by much less than this agree, however narrow each is.
NEGLIGIBLE = {"carry": 0.08, "chance": 0.04, "log_scale": 0.12, "share": 0.01}


class Estimate(NamedTuple):
    """A parameter's posterior estimate and 95% interval, for one state, one animal or (with neither) the population."""

    parameter: str
    state: str | None
    animal: int | None
    value: float
    low95: float
    high95: float


@dataclass(frozen=True)
class Fit:
    """The result of fitting the state model, from `moves` pairs of neighbouring steps with fixes."""

    moves: int
    problem: str | None = None
    """Why the model should not be used, or None."""
    model: StateModel | None = None
    estimates: Sequence[Estimate] = ()
    sweeps: int = 0
    r_hat: float = math.nan
    rivals: Sequence[StateModel] = ()
    """Each chain's own model, where they disagree: their mean may then be one that neither would accept."""


def fit(tracks: StepGrid, parameters: TrackerParameters, starts: Sequence[Movement] = ()) -> Fit:
    """Fit the state model, with one chain from each start.

    By default there are two starts, far apart, and scaled by the tracks alone.
    """
    moves = len(tracks.moves_m)
    if moves < LEAST_MOVES:
        return Fit(moves, f"there is too little data: {moves} of the {LEAST_MOVES} pairs of steps with fixes it needs")
    if np.ptp(tracks.steps["time"]) < min(LEAST_SPAN, 80 * parameters.step):
        return Fit(moves, "there is too little data: a few hours do not show all that the animals do")
    chains = [
        GibbsChain(tracks, parameters, start, np.random.default_rng([parameters.seed, number]))
        for number, start in enumerate(starts or _starts(tracks, parameters.shares_process))
    ]
    history = np.stack([chain.run(parameters.sweeps) for chain in chains])
    for doubling in range(DOUBLINGS + 1):
        draws = history[:, history.shape[1] // 4 :]
        seen = draws["shares"].mean(axis=(0, 1)) * len(tracks.steps) >= LEAST_STEPS_IN_A_STATE
        features = _features(draws, seen, parameters.formulation == "three-state")
        r_hat = float(split_r_hat(np.dstack([features, draws["shares"] / NEGLIGIBLE["share"]]), floor=1.0).max())
        if r_hat <= LARGEST_R_HAT or doubling == DOUBLINGS:
            break
        history = np.hstack([history, np.stack([chain.run(history.shape[1]) for chain in chains])])

    visits = np.sum([chain.visits for chain in chains], axis=0)
    doubt = _doubt(np.concatenate(features), np.concatenate(draws["shares"]), visits / visits.sum(axis=1)[:, None])
    model = _model(draws.ravel(), seen, doubt, tracks.animals, parameters)
    estimates, sweeps = list(_estimates(draws.ravel(), seen, tracks.animals, parameters)), history.shape[1]
    if r_hat > LARGEST_R_HAT:
        rivals = [_model(own, seen, doubt, tracks.animals, parameters) for own in draws]
        unsettled = f"the fit has not converged: R-hat is {r_hat:.2f} after {sweeps:,} sweeps"
        return Fit(moves, unsettled, model, estimates, sweeps, r_hat, rivals)
    problem = (
        None if _states_are_distinct(model, seen, tracks) else "the tracks show no distinct directed and resident moves"
    )
    return Fit(moves, problem, model, estimates, sweeps, r_hat)


def split_r_hat(draws: Array, floor: float = 0.0) -> Array:
    """Return Gelman and Rubin's R-hat over the halves of each chain, for draws by chain, sweep and quantity.

    `floor` is a standard deviation that is added to that within each half.
    """
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0) + floor**2
    ratio: Array = np.sqrt((half - 1) / half + halves.mean(axis=1).var(axis=0, ddof=1) / within)
    return ratio


def _starts(tracks: StepGrid, shares_process: bool) -> list[Movement]:
    scales = np.quantile(tracks.moves_m, [0.5] * 3 if shares_process else [0.95, 0.6, 0.2]) + 1
    return [
        Movement(persistence=(0.9, 0.5, 0.3), process_m=tuple(scales * 1.5)),
        Movement(
            persistence=(0.5, 0.1, 0.05),
            turn_rad=(0, 0, 0),
            process_m=tuple(scales / 1.5),
            directed_chance=(0.5, 0.5, 0.5),
            error_precision=0.2,
        ),
    ]


def _features(draws: Array, seen: Array, three_state: bool) -> Array:
    """Return the parameters that the data inform, free of wrapping angles and in units of what is negligible."""
    carry = (draws["persistence"] * np.exp(1j * draws["turn_rad"]))[..., seen] / NEGLIGIBLE["carry"]
    chances = [draws[name][..., seen] / NEGLIGIBLE["chance"] for name in _chances(three_state)]
    scales = np.dstack([draws["process_m"][..., seen], np.sqrt(draws["animal_precision"].mean(axis=-1))])
    return np.dstack([carry.real, carry.imag, *chances, np.log(scales) / NEGLIGIBLE["log_scale"]])


def _chances(three_state: bool) -> list[str]:
    return ["directed_chance", "inactive_chance"] if three_state else ["directed_chance"]


def _doubt(features: Array, shares: Array, chances: Array) -> Array:
    """Return the part of each share's spread that goes with the parameters, as a shift in every step's log-odds."""
    centred = features - features.mean(axis=0)
    explained = centred @ np.linalg.lstsq(centred, shares - shares.mean(axis=0), rcond=1e-8)[0]
    doubt: Array = explained.std(axis=0) / np.maximum((chances * (1 - chances)).mean(axis=0), 1e-4)
    return doubt


def _model(draws: Array, seen: Array, doubt: Array, animals: Array, profile: TrackerParameters) -> StateModel:
    """Summarise draws as a model version. A state that hardly occurs keeps the profile's values."""
    triples = {name: draws[name].mean(axis=0) for name in ("persistence", "process_m", *_chances(True))}
    triples["turn_rad"] = _mean_angle(draws["turn_rad"])
    for name, values in triples.items():
        if not (name == "process_m" and profile.shares_process):
            values[~seen] = np.array(getattr(profile, name))[~seen]
    if profile.formulation != "three-state":
        triples["inactive_chance"] = np.array(profile.inactive_chance)
    for name in _chances(True):
        triples[name] = np.clip(triples[name], 1e-4, 1 - 1e-4)
    precisions = _rounded(draws["animal_precision"].mean(axis=0))
    return StateModel.model_validate(
        {name: _rounded(values) for name, values in triples.items()}
        | {"error_precision": _rounded(np.median(draws["error_precision"], keepdims=True))[0], "doubt": _rounded(doubt)}
        | {"animal_precision": dict(zip(animals.tolist(), precisions, strict=True))}
    )


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def _mean_angle(angles: Array) -> Array:
    """Return the circular mean, from −π/2 to 3π/2, so that neither straight ahead nor a reversal lies on the seam."""
    mean: Array = (np.angle(np.exp(1j * angles).mean(axis=0)) + math.pi / 2) % math.tau - math.pi / 2
    return mean


def _states_are_distinct(model: StateModel, seen: Array, tracks: StepGrid) -> bool:
    """Say whether directed and resident moves really differ. Any tracks can be split in two, even from a shelf."""
    forward = np.array(model.persistence) * np.cos(model.turn_rad)
    differ = forward[DIRECTED] > forward[RESIDENT] + 0.25 or model.process_m[DIRECTED] > 2 * model.process_m[RESIDENT]
    move_variance = model.process_m[DIRECTED] ** 2 / (1 - model.persistence[DIRECTED] ** 2)
    error_variance = np.quantile(tracks.readings["scale_squared"], 0.25) / min(model.error_precision, 1.0)
    return bool(seen[:INACTIVE].all() and differ and move_variance > 9 * error_variance)


def _estimates(draws: Array, seen: Array, animals: Array, parameters: TrackerParameters) -> Iterator[Estimate]:
    for name in ("persistence", "turn_rad", "process_m", *_chances(parameters.formulation == "three-state")):
        if name == "process_m" and parameters.shares_process:
            yield Estimate(name, None, None, *_summary(draws[name][:, 0]))
            continue
        for state in np.flatnonzero(seen & (np.ptp(draws[name], axis=0) > 0)):
            summary = _angle_summary if name == "turn_rad" else _summary
            yield Estimate(name, STATES[state], None, *summary(draws[name][:, state]))
    precisions = draws["error_precision"]
    yield Estimate("error_precision", None, None, float(np.median(precisions)), *_summary(precisions)[1:])
    for animal, own in zip(animals.tolist(), draws["animal_precision"].T, strict=True):
        yield Estimate("error_precision", None, animal, *_summary(own))


def _summary(values: Array) -> tuple[float, float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(values.mean()), float(low), float(high)


def _angle_summary(angles: Array) -> tuple[float, float, float]:
    mean = float(_mean_angle(angles))
    return mean, *_summary(mean + np.angle(np.exp(1j * (angles - mean))))[1:]
