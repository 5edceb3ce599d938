"""Simulated seals taken through the fit and the tracker, in memory."""

import numpy as np

from ethostream.models.states.parameters import STATES
from ethostream.services.learning.states import with_spells, with_upstream
from ethostream.services.pipeline.tracker import TrackerStage
from ethostream.services.profiles import load_profile
from ethostream.services.results.budget_totals import Totals
from ethostream.services.simulation.seals import Seals, simulate_seals
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.records import ACTIVITY
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.core.stage import run_whole
from tests.support.tracks import changed, true_activity


def colony(seed, animals=6, days=60, **kind):
    """A simulation, its streams up to the tracker, and the parameters of a built-in profile for its formulation."""
    seals = Seals(**kind)
    profile = load_profile("seal-activity" if seals.formulation == "activity" else "seal-haulout")
    simulation = simulate_seals(animals, days, np.random.default_rng(seed), seals=seals)
    records = simulation.records | {ACTIVITY.name: ACTIVITY.blank()}
    streams = with_upstream(PopulationConfig(1, "seals", profile.model_dump_json(), {}), records)
    return simulation, streams, changed(profile.tracker, formulation=seals.formulation)


def filtered(streams, parameters, model=None):
    stage = TrackerStage(parameters, False, [ModelVersion(1, EARLIEST, model.model_dump_json())] if model else [])
    return stage, run_whole(stage, streams["positions"], with_spells(streams, parameters))


def budgets_and_truth(simulation, stage, steps):
    """All budgets, each beside the share of its time that was truly spent in the state."""
    true_steps = steps.copy()
    true_steps["chances"] = true_activity(simulation, steps)[:, None] == np.array(STATES)
    found, truth = (
        Totals(STATES, simulation.names).add(rows, stage.posterior(rows)).table() for rows in (steps, true_steps)
    )
    return found.with_columns(truth=truth["share"])
