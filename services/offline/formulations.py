"""Fits each formulation to the same tracks and sets them side by side, as Bestley et al. 2016 do."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ethostream.models.states.fitting.estimates import Fit, fit
from ethostream.models.states.geometry import lengths_and_turns
from ethostream.models.states.motion import StateModel
from ethostream.models.states.parameters import FORMULATIONS, STATES, Formulation, TrackerParameters
from ethostream.services.learning.state_sample import Records
from ethostream.services.learning.states import tracks_of, with_spells
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.services.pipeline.tracker import CONTEXT, TrackerStage
from ethostream.services.results.budget_totals import Totals
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.records import HAULOUTS
from ethostream.streams.core.rows import EARLIEST, Column, Rows
from ethostream.streams.core.stage import run_whole

SCORING_RUNS = 3
UNREPORTED_INACTIVE = {"haulout": 0.0, "activity": 0.5}


class Candidate(NamedTuple):
    fit: Fit
    stage: TrackerStage
    steps: Rows
    log_likelihoods: list[float]


class Comparison(NamedTuple):
    fits: dict[str, Fit]
    tables: dict[str, pl.DataFrame]
    """By title. There are none if there is too little data."""


def compare(streams: Records, profile: TrackerParameters, names: Mapping[int, str]) -> Comparison:
    """A formulation that needs a sensor is left out if the streams have none for it."""
    variants = {name: _variant(profile, name, streams) for name in FORMULATIONS if _has_input(name, streams)}
    fits = {str(name): fit(tracks_of(streams, variant), variant) for name, variant in variants.items()}
    candidates = {str(name): _candidate(streams, variants[name], fits[name]) for name in variants if fits[name].model}
    if not candidates:
        return Comparison(fits, {})
    tables = {
        "scores": _scores(candidates),
        "budgets": pl.concat(_budget(name, each, names) for name, each in candidates.items()),
        "moves": pl.DataFrame([row for name, each in candidates.items() for row in _moves(name, each.steps)]),
    }
    sensed = [variant for name, variant in variants.items() if CONTEXT[name]]
    if sensed:
        inactive = _known_inactive(streams, sensed[0])
        known = "hauled out" if len(streams[HAULOUTS.name]) else "inactive"
        rows = [row for name, each in candidates.items() for row in _against(name, each.steps, inactive, known)]
        tables["agreement"] = pl.DataFrame(rows)
    return Comparison(fits, tables)


def _has_input(formulation: Formulation, streams: Records) -> bool:
    sensors = CONTEXT[formulation]
    return (
        not sensors
        or BEHAVIOUR.name in streams
        or WINDOWS.name in streams
        or any(len(streams.get(each.name, ())) for each in sensors)
    )


def _variant(profile: TrackerParameters, formulation: Formulation, streams: Records) -> TrackerParameters:
    if formulation == profile.formulation or BEHAVIOUR.name in streams:
        return profile.model_copy(update={"formulation": formulation})
    unreported = UNREPORTED_INACTIVE.get(formulation, 0.0)
    return profile.model_copy(update={"formulation": formulation, "unreported_inactive": unreported})


def _candidate(streams: Records, parameters: TrackerParameters, found: Fit) -> Candidate:
    """Of chains that disagree, the likelier speaks."""
    assert found.model
    scored = (_scored(streams, parameters, found, model) for model in found.rivals or [found.model])
    return max(scored, key=lambda candidate: sum(candidate.log_likelihoods))


def _scored(streams: Records, parameters: TrackerParameters, found: Fit, model: StateModel) -> Candidate:
    versions, context = [ModelVersion(1, EARLIEST, model.model_dump_json())], with_spells(streams, parameters)
    seeds = [parameters.seed ^ run for run in range(SCORING_RUNS)]
    stages = [
        TrackerStage(parameters.model_copy(update={"seed": seed}), BEHAVIOUR.name in streams, versions)
        for seed in seeds
    ]
    runs = [run_whole(stage, streams[stage.source.name], context) for stage in stages]
    return Candidate(found, stages[0], runs[0], [np.nansum(steps["log_likelihood"], dtype=float) for steps in runs])


def _scores(candidates: Mapping[str, Candidate]) -> pl.DataFrame:
    rows = [
        {
            "formulation": name,
            "usable": not each.fit.problem,
            "r_hat": each.fit.r_hat,
            "parameters": sum(estimate.animal is None for estimate in each.fit.estimates),
            "log_likelihood": np.mean(each.log_likelihoods),
            "noise": np.std(each.log_likelihoods, ddof=1) / SCORING_RUNS**0.5,
        }
        for name, each in candidates.items()
    ]
    aic = 2 * (pl.col("parameters") - pl.col("log_likelihood"))
    return pl.DataFrame(rows).with_columns(delta_aic=aic - aic.min())


def _budget(name: str, candidate: Candidate, names: Mapping[int, str]) -> pl.DataFrame:
    totals = Totals(STATES, names, by_daylight=False).add(candidate.steps, candidate.stage.posterior(candidate.steps))
    population = totals.table().filter(pl.col("animal").is_null())
    return population.select(pl.lit(name).alias("formulation"), pl.col("category").alias("state"), "^(share|.*95.*)$")


def _likeliest(steps: Rows) -> Column:
    return np.where(np.isnan(steps["chances"][:, 0]), -1, steps["chances"].argmax(axis=1))


def _moves(name: str, steps: Rows) -> Iterator[dict[str, Any]]:
    (lengths, turns), states = lengths_and_turns(steps), _likeliest(steps)
    for number, state in enumerate(STATES):
        own = (states == number) & ~np.isnan(turns)
        if own.any():
            heading = np.exp(1j * turns[own]).mean()
            yield {
                "formulation": name,
                "state": state,
                "steps": int(own.sum()),
                "mean_length_m": lengths[own].mean(),
                "sd_length_m": lengths[own].std(),
                "mean_turn_rad": np.angle(heading),
                "turn_concentration": abs(heading),
            }


def _known_inactive(streams: Records, parameters: TrackerParameters) -> Column:
    """Whether records say that more than half of a step was inactive. Holes say nothing."""
    reader = parameters.model_copy(update={"particles": 8, "unreported_inactive": 0.0})
    stage = TrackerStage(reader, BEHAVIOUR.name in streams)
    inactive: Column = run_whole(stage, streams[stage.source.name], streams)["ancillary"] > 0.5
    return inactive


def _against(name: str, steps: Rows, inactive: Column, known: str) -> Iterator[dict[str, Any]]:
    states = _likeliest(steps)
    for label, own in ((known, inactive), ("other", ~inactive)):
        counts = {state: int(np.sum(own & (states == number))) for number, state in enumerate(STATES)}
        yield {"formulation": name, "sensor": label, **counts}
