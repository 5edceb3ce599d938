"""Keeps one record that breaks a stage from stopping the other animals."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ethostream.streams.core.rows import Column, Rows, cut_between_times, join, opaque, take
from ethostream.streams.core.stage import Batch, Stage

SetAside = Callable[[int, str, Exception], None]
"""A callback that is told the animal, which of its rows, and what went wrong."""
Original = Callable[[], Sequence[Rows]]
"""Gives a state as it was before the batch. A caller that can do so spares a copy."""


def advance_past_faults(
    stage: Stage, state: Sequence[Rows], batch: Batch, set_aside: SetAside, original: Original | None = None
) -> Rows:
    """Advance a stage, halving a batch that fails until the rows at fault stand alone and can be left out.

    A stage is deterministic, so the same rows are set aside however they were batched.
    """
    before = [] if original else [opaque(part).copy() for part in state]
    try:
        return stage.advance(state, batch)
    except (MemoryError, OSError):
        raise
    except Exception as error:
        fault = error
    for part, saved in zip(state, original() if original else before, strict=True):
        opaque(part)[:] = opaque(saved)

    if len(batch.animals) > 1:
        middle = len(batch.animals) // 2
        halves = [([part[half] for part in state], _of(batch, half)) for half in (slice(middle), slice(middle, None))]
    else:
        pieces = cut_between_times(batch.rows, max(len(batch.rows) // 2, 1)) if len(batch.rows) else []
        halves = [(list(state), replace(batch, rows=rows, ends=False)) for rows in pieces]
        if batch.ends:
            halves.append((list(state), replace(batch, rows=batch.rows[:0])))
    if len(halves) > 1:
        return join([advance_past_faults(stage, *half, set_aside) for half in halves])

    time = np.datetime64(int(batch.rows["time"][0]), "us") if len(batch.rows) else None
    set_aside(int(batch.animals[0]), f"the {stage.source.name} at {time}Z" if time else "the end of the track", fault)
    return stage.output.blank()


def latest_past_faults(stage: Stage, state: Sequence[Rows], animals: Column, set_aside: SetAside) -> Rows:
    """Give a stage's provisional rows, but for those of animals whose state breaks it."""
    try:
        return stage.latest(state, animals)
    except (MemoryError, OSError):
        raise
    except Exception as error:
        if len(animals) <= 1:
            for animal in animals.tolist():
                set_aside(animal, "the provisional estimate", error)
            return stage.output.blank()
    halves = slice(len(animals) // 2), slice(len(animals) // 2, None)
    return join(
        [latest_past_faults(stage, [part[half] for part in state], animals[half], set_aside) for half in halves]
    )


def _of(batch: Batch, which: slice) -> Batch:
    animals = batch.animals[which]
    rows, *context = (take(rows, np.isin(rows["animal"], animals)) for rows in (batch.rows, *batch.context.values()))
    return Batch(animals, rows, dict(zip(batch.context, context, strict=True)), batch.ends)
