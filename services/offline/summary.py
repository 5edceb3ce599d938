"""The few lines that `run` prints."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.states.parameters import STATES
from ethostream.services.base.wording import counted, titled
from ethostream.services.offline.pattern_summary import summarise_patterns
from ethostream.services.offline.run import RunResult
from ethostream.services.results.budgets import in_words


def summarise(outcome: RunResult, folder: Path) -> Iterator[str]:
    tables = {name: table for name, table in outcome.results.items() if not isinstance(table, str)}
    for file in outcome.given.tables:
        rejected = f", {file.rejected:,} listed in rejected.csv" if file.rejected else ""
        yield titled("Read", f"{file.source} as {file.layout}: {counted(file.rows, 'row')}{rejected}")

    positions = tables["positions.csv"]
    animals, outliers = (
        counted(positions["animal"].n_unique(), "animal"),
        counted(int(positions["outlier"].sum()), "outlier"),
    )
    yield f"{'Positions':<10} {len(positions):,} of {animals}, with {outliers}"
    if "budgets.csv" in tables:
        whole = tables["budgets.csv"].filter(
            pl.all_horizontal(pl.col("animal", "group", "start", "daylight").is_null())
        )
        for title, categories in (("Behaviour", BEHAVIOURS), ("States", STATES)):
            if len(own := whole.filter(pl.col("category").is_in(categories))):
                covered = own.select("observed_h", "unknown_share").row(0)
                yield titled(title, in_words(categories, own["share"].to_list(), *covered))
    if isinstance(geojson := outcome.results.get("patterns.geojson"), str):
        found = json.loads(geojson)
        patterns = len({feature["properties"]["pattern"] for feature in found["features"]})
        yield f"{'Patterns':<10} {patterns:,} from {counted(len(tables['spots.csv']), 'stay')}"
        yield from summarise_patterns(geojson)
    if "alerts.csv" in tables:
        kinds = tables["alerts.csv"]["kind"].value_counts().sort("count", "kind", descending=[True, False])
        yield titled("Alerts", ", ".join(f"{count:,} {kind}" for kind, count in kinds.iter_rows()) or "none")
    yield from (titled("Note", note) for note in outcome.notes)
    yield f"{'Written':<10} {folder}"
