"""Rows that are not yet final: what each stage would give if the tracks ended now. Nothing is stored."""

from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection

from ethostream.streams.core.rows import LATEST, Column, Rows, Stream, in_order, join, spread, take
from ethostream.streams.core.stage import INTAKE, Batch, Plan, Stage
from ethostream.streams.runtime.faults import advance_past_faults
from ethostream.streams.store.checkpoints import Checkpoints
from ethostream.streams.store.progress import CLEAN, Progress
from ethostream.streams.store.series import Series

ANIMALS_A_CALL = 256


def provisional_rows(db: Connection, population: int, plan: Plan, animals: Column | None = None) -> dict[str, Rows]:
    """For each stage's output, the rows that follow the stored ones, for these animals or for all."""
    table = Progress(db, population, INTAKE)
    everyone = table.everyone()["animal"] if animals is None else animals
    found: dict[str, list[Rows]] = {stage.output.name: [] for stage in plan.stages.values()}
    for some in np.array_split(everyone, len(everyone) // ANIMALS_A_CALL + 1):
        extra: dict[str, Rows] = {}
        for name, stage in plan.stages.items():
            extra[stage.output.name] = _rest_of(db, population, name, stage, some, extra)
            found[stage.output.name].append(extra[stage.output.name])
    return {name: join(parts) for name, parts in found.items()}


def with_finality(stream: Stream, final: Rows, provisional: Rows) -> Rows:
    marked = Stream(stream.name, np.dtype([*stream.dtype.descr, ("final", "?")]))
    rows = marked.adopt(join([final, provisional]))
    rows["final"][: len(final)] = True
    return in_order(rows) if len(provisional) else rows


def _rest_of(
    db: Connection, population: int, name: str, stage: Stage, animals: Column, extra: Mapping[str, Rows]
) -> Rows:
    heads = Progress(db, population, name).load(animals)
    heads = heads[~heads["finished"] | (heads["dirty_from"] != CLEAN)]
    if not len(heads):
        return stage.output.blank()
    animals = heads["animal"].copy()
    states = Checkpoints(db, population, name, stage).newest(animals, heads["dirty_from"])
    forever = np.full(len(animals), LATEST)
    stored = Series(db, population, stage.source).read_each(animals, states.marks["cursor"] + 1, forever)
    pending = extra.get(stage.source.name, stage.source.blank())
    rows = in_order(join([stored, take(pending, np.isin(pending["animal"], animals))]))

    context = {
        stream.name: Series(db, population, stream).overlapping(animals, states.marks["released"], forever)
        for stream in stage.context
    }
    output = advance_past_faults(stage, states.parts, Batch(animals, rows, context, ends=True), lambda *_: None)
    return take(output, output["time"] > spread(heads["written"], animals, output))
