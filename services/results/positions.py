"""One row a fix."""

from collections.abc import Mapping

import polars as pl

from ethostream.services.base.tables import frame_of, rounded, times
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.profiles import Profile
from ethostream.services.results.columns import place
from ethostream.services.results.source import Files, Results
from ethostream.streams.core.rows import Rows

FILES = ("positions.csv",)


def files(source: Results) -> Files:
    return {"positions.csv": frame(source.rows(POSITIONS), source.names, source.profile)}


def frame(rows: Rows, names: Mapping[int, str], profile: Profile) -> pl.DataFrame:
    quality = {"radius95_m": rounded(rows["radius95_m"], 1), "outlier": rows["outlier"]}
    columns = {**place(rows), **quality, **place(rows, "raw_"), "model_version": rows["version"]}
    return frame_of(rows, names, time=times(rows["time"]), **columns)
