"""One row a step."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ethostream.models.states.parameters import STATES as STATE_NAMES
from ethostream.services.base.tables import frame_of, rounded
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.profiles import Profile
from ethostream.services.results.columns import CHANCE_DECIMALS, place, span, verdict
from ethostream.services.results.source import Files, Results
from ethostream.streams.core.rows import Rows, take

FILES = ("states.csv",)


def files(source: Results) -> Files:
    if not source.profile.tracker:
        return {}
    steps = _one_row_a_step(source.rows(STATES), source.profile.tracker.step)
    return {"states.csv": frame(steps, source.names, source.profile)}


def frame(rows: Rows, names: Mapping[int, str], profile: Profile) -> pl.DataFrame:
    """A long silence is one row."""
    ancillary = rounded(rows["ancillary"], CHANCE_DECIMALS)
    columns = {**span(rows), **verdict(rows, "state", STATE_NAMES), **place(rows)}
    return frame_of(rows, names, **columns, ancillary=ancillary, model_version=rows["version"])


def _one_row_a_step(rows: Rows, step: int) -> Rows:
    counts = (rows["end"] - rows["time"]) // step
    steps = take(rows, np.repeat(np.arange(len(rows)), counts))
    steps["time"] += step * (np.arange(len(steps)) - np.repeat(np.cumsum(counts) - counts, counts))
    steps["end"] = steps["time"] + step
    return steps
