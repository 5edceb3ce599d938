"""One row an interval."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.services.base.tables import frame_of, rounded
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.profiles import Profile
from ethostream.services.results.columns import span, verdict
from ethostream.services.results.source import Files, Results
from ethostream.streams.core.rows import LATEST, Column, Rows, take

FILES = ("behaviour.csv",)


def files(source: Results) -> Files:
    if not source.profile.classifier:
        return {}
    return {"behaviour.csv": frame(source.rows(BEHAVIOUR), source.names, source.profile)}


def frame(rows: Rows, names: Mapping[int, str], profile: Profile) -> pl.DataFrame:
    rows = take(rows, rows["end"] > rows["time"])
    more = {
        "model_version": rows["version"],
        "distance_m": rounded(rows["distance_m"], 1),
        "coarse": is_coarse(rows, profile),
    }
    return frame_of(rows, names, **span(rows), **verdict(rows, "behaviour", BEHAVIOURS), **more)


def is_coarse(rows: Rows, profile: Profile) -> Column:
    """Observed, but too long to tell walking from foraging."""
    longest = profile.classifier.coarse_beyond if profile.classifier else LATEST
    coarse: Column = (rows["end"] - rows["time"] > longest) & ~np.isnan(rows["distance_m"])
    return coarse
