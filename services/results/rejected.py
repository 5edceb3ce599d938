"""What was left out, and why."""

from collections.abc import Iterable

import polars as pl

from ethostream.services.base.formats import to_json_lines
from ethostream.services.results.records import record_frame
from ethostream.services.results.source import Files, StoredResults
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import take

FILES = ("rejected.csv",)
UNUSED = {
    "undeployed": "it is from outside its device's deployments, or from after its animal's fate",
    "superseded": "a higher revision has replaced it",
}


def files(source: StoredResults) -> Files:
    rejected = list(source.population.rejections.all())
    fixes = source.population.rows(FIXES)
    for flag, reason in UNUSED.items():
        unused = record_frame(FIXES, take(fixes, fixes[flag]), source.names).select("animal", "time", "lon", "lat")
        rejected += [Rejection(FIXES.name, 0, reason, line) for line in to_json_lines(unused)]
    return {"rejected.csv": rejection_frame(rejected)}


def rejection_frame(rejections: Iterable[Rejection]) -> pl.DataFrame:
    schema = {"source": pl.String, "row": pl.Int64, "reason": pl.String, "content": pl.String}
    return pl.DataFrame([each[:4] for each in rejections], schema, orient="row")
