"""The few lines that `run` prints."""

import json
from collections.abc import Iterator, Sequence

import polars as pl

from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.states.parameters import STATES
from ethostream.services.base.wording import counted, titled
from ethostream.services.inputs.files.reader import TableSummary
from ethostream.services.offline.pattern_summary import summarise_patterns
from ethostream.services.results.budgets import in_words
from ethostream.services.results.source import Files


def summarise(results: Files, read: Sequence[TableSummary], notes: Sequence[str]) -> Iterator[str]:
    tables = {name: table for name, table in results.items() if not isinstance(table, str)}
    for file in read:
        rejected = f", {file.rejected:,} listed in rejected.csv" if file.rejected else ""
        yield titled("Read", f"{file.source} as {file.layout}: {counted(file.rows, 'row')}{rejected}")

    positions = tables["positions.csv"]
    animals, outliers = (
        counted(positions["animal"].n_unique(), "animal"),
        counted(int(positions["outlier"].sum()), "outlier"),
    )
    if len(positions) or "windows.csv" not in tables:
        yield f"{'Positions':<10} {len(positions):,} of {animals}, with {outliers}"
    if (windows := tables.get("windows.csv")) is not None:
        judged = windows.filter(pl.col("behaviour") != "unknown")
        hours = (judged["end"] - judged["start"]).dt.total_seconds(fractional=True).to_numpy() / 3600
        resting = hours @ judged["p_resting"].to_numpy() / hours.sum() if len(judged) else None
        said = f", resting for {resting:.0%} of their {hours.sum():,.1f} h" if len(judged) else ", none of them judged"
        yield titled(
            "Motion", f"{counted(len(windows), 'window')} of {counted(windows['animal'].n_unique(), 'animal')}{said}"
        )
    if "budgets.csv" in tables:
        whole = tables["budgets.csv"].filter(
            pl.all_horizontal(pl.col("animal", "group", "start", "daylight").is_null())
        )
        for title, categories in (("Behaviour", BEHAVIOURS), ("States", STATES)):
            if len(own := whole.filter(pl.col("category").is_in(categories))):
                covered = own.select("observed_h", "unknown_share").row(0)
                yield titled(title, in_words(categories, own["share"].to_list(), *covered))
    if isinstance(geojson := results.get("patterns.geojson"), str):
        found = json.loads(geojson)
        patterns = len({feature["properties"]["pattern"] for feature in found["features"]})
        yield f"{'Patterns':<10} {patterns:,} from {counted(len(tables['spots.csv']), 'stay')}"
        yield from summarise_patterns(geojson)
    if "alerts.csv" in tables:
        kinds = tables["alerts.csv"]["kind"].value_counts().sort("count", "kind", descending=[True, False])
        yield titled("Alerts", ", ".join(f"{count:,} {kind}" for kind, count in kinds.iter_rows()) or "none")
    yield from (titled("Note", note) for note in notes)


def summarise_ranges(ranges: pl.DataFrame) -> str:
    widest = ranges.filter(pl.col("level") == pl.col("level").max())
    areas, lacking = widest["area_km2"].drop_nulls().sort(), widest["area_km2"].null_count()
    extent = " to ".join(dict.fromkeys(f"{area:,g}" for area in areas.gather([0, -1]))) if len(areas) else ""
    found = f"{counted(len(areas), 'animal')}, of {extent} km² at {widest['level'][0]:.0%}" if len(areas) else ""
    missing = f"none for {counted(lacking, 'animal')}, and ranges.geojson says why" if lacking else ""
    return titled("Ranges", "; ".join(filter(None, [found, missing])))
