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
from ethostream.services.views.export import Export


def summarise(results: Export, read: Sequence[TableSummary], notes: Sequence[str]) -> Iterator[str]:
    tables = {
        name: pl.concat(results.pieces(name)) for name in ("budgets.csv", "spots.csv", "alerts.csv") if name in results
    }
    for file in read:
        rejected = f", {file.rejected:,} listed in rejected.csv" if file.rejected else ""
        yield titled("Read", f"{file.source} as {file.layout}: {counted(file.rows, 'row')}{rejected}")

    counts = pl.len(), pl.col("animal").n_unique(), pl.col("outlier").sum()
    fixes, animals, outliers = pl.concat(each.select(counts) for each in results.pieces("positions.csv")).sum().row(0)
    if fixes or "windows.csv" not in results:
        yield f"{'Positions':<10} {fixes:,} of {counted(animals, 'animal')}, with {counted(outliers, 'outlier')}"
    if "windows.csv" in results:
        yield titled("Motion", _of_windows(results.pieces("windows.csv")))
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


def _of_windows(pieces: Iterator[pl.DataFrame]) -> str:
    hours = (
        (pl.col("end") - pl.col("start")).dt.total_seconds(fractional=True) / 3600 * (pl.col("behaviour") != "unknown")
    )
    sums = pl.len(), pl.col("animal").n_unique(), hours.sum(), (pl.col("p_resting") * hours).sum()
    windows, animals, judged_h, resting_h = pl.concat(each.select(sums) for each in pieces).sum().row(0)
    said = f"resting for {resting_h / judged_h:.0%} of their {judged_h:,.1f} h" if judged_h else "none of them judged"
    return f"{counted(windows, 'window')} of {counted(animals, 'animal')}, {said}"


def summarise_ranges(ranges: pl.DataFrame) -> str:
    widest = ranges.filter(pl.col("level") == pl.col("level").max())
    areas, lacking = widest["area_km2"].drop_nulls().sort(), widest["area_km2"].null_count()
    extent = " to ".join(dict.fromkeys(f"{area:,g}" for area in areas.gather([0, -1]))) if len(areas) else ""
    found = f"{counted(len(areas), 'animal')}, of {extent} km² at {widest['level'][0]:.0%}" if len(areas) else ""
    missing = f"none for {counted(lacking, 'animal')}, and ranges.geojson says why" if lacking else ""
    return titled("Ranges", "; ".join(filter(None, [found, missing])))
