"""Names a stage for what its animals mostly did there.

This is looked up when patterns are read, so that it follows a new model version and the job need not read behaviour.
"""

import numpy as np

from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.states.parameters import STATES as STATE_NAMES
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.patterns.pattern_set import PatternSet
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.results.source import StoredResults
from ethostream.streams.core.rows import Column, Rows, take

ANIMALS_A_STAGE = 12
"""Keys are hashes, so the first few are a fair sample, and mostly the same one in every stage."""


def dominant_activities(source: StoredResults, finding: PatternSet) -> list[str | None]:
    """For each stage: a behaviour, or without a classifier a hidden state. None if nothing was observed."""
    if not finding.stages or not (source.profile.classifier or source.profile.tracker):
        return [None] * len(finding.stages)
    stream, names = (BEHAVIOUR, BEHAVIOURS) if source.profile.classifier else (STATES, STATE_NAMES)
    animals, series = finding.stays["animal"], source.population.series(stream)
    sampled = [np.unique(animals[stage.stays])[:ANIMALS_A_STAGE] for stage in finding.stages]
    spent = np.zeros((len(animals), len(names)))
    for animal in np.unique(np.concatenate(sampled)).tolist():
        own = slice(*np.searchsorted(animals, [animal, animal + 1]))
        stays = finding.stays[own]
        spent[own] = _time_spent(series.read(animal, int(stays["time"][0]), int(stays["end"][-1])), stays)
    totals = (
        spent[stage.stays][animals[stage.stays] <= sample[-1]].sum(axis=0)
        for stage, sample in zip(finding.stages, sampled, strict=True)
    )
    return [names[total.argmax()] if total.any() else None for total in totals]


def _time_spent(rows: Rows, stays: Rows) -> Column:
    """For each of one animal's stays, the expected time in each category, from the rows that start within it."""
    rows = take(rows, ~np.isnan(rows["chances"][:, 0]))
    weighted = rows["chances"] * (rows["end"] - rows["time"])[:, None]
    before = np.vstack([np.zeros(weighted.shape[1]), np.cumsum(weighted, axis=0)])
    spent: Column = (
        before[np.searchsorted(rows["time"], stays["end"])] - before[np.searchsorted(rows["time"], stays["time"])]
    )
    return spent
