"""Rows that are not yet final: what each stage would give if the tracks ended now. Nothing is stored."""

from collections.abc import Mapping

import numpy as np

from ethostream.streams.core.rows import LATEST, Column, Rows, in_order, join, spread, take
from ethostream.streams.core.stage import INTAKE, Stage
from ethostream.streams.runtime.plan import Plan
from ethostream.streams.runtime.replay import replay
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.progress import CLEAN

ANIMALS_A_CALL = 256


def provisional_rows(population: PopulationStore, plan: Plan, animals: Column | None = None) -> dict[str, Rows]:
    """The rows that follow the stored ones in each stage's output, for these animals or for all."""
    everyone = population.progress(INTAKE).everyone()["animal"] if animals is None else animals
    found: dict[str, list[Rows]] = {stage.output.name: [] for stage in plan.stages.values()}
    for some in np.array_split(everyone, len(everyone) // ANIMALS_A_CALL + 1):
        upstream: dict[str, Rows] = {}
        for name, stage in plan.stages.items():
            upstream[stage.output.name] = _rest_of(population, name, stage, some, upstream)
            found[stage.output.name].append(upstream[stage.output.name])
    return {name: join(parts) for name, parts in found.items()}


def _rest_of(
    population: PopulationStore, name: str, stage: Stage, animals: Column, upstream: Mapping[str, Rows]
) -> Rows:
    progress = population.progress(name).load(animals)
    progress = progress[~progress["finished"] | (progress["dirty_from"] != CLEAN)]
    if not len(progress):
        return stage.output.blank()
    animals = progress["animal"].copy()
    states = population.checkpoints(name, stage).newest(animals, progress["dirty_from"])
    forever = np.full(len(animals), LATEST)
    stored = population.series(stage.source).read_each(animals, states.marks["cursor"] + 1, forever)
    pending = upstream.get(stage.source.name, stage.source.blank())
    rows = in_order(join([stored, take(pending, np.isin(pending["animal"], animals))]))
    output = replay(population, stage, states, rows, ends=True)
    return take(output, output["time"] > spread(progress["written"], animals, output))
