"""One row an animal and episode."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from ethostream.services.populations import alerts
from ethostream.services.results.source import Files, StoredResults

FILES = ("alerts.csv",)
SCHEMA = dict.fromkeys(("animal", "kind", "opened", "closed", "reason"), pl.String) | {
    "urgent": pl.Boolean,
    "lon": pl.Float64,
    "lat": pl.Float64,
}


def files(source: StoredResults) -> Files:
    if not source.profile.alerts:
        return {}
    return {"alerts.csv": alert_frame(alerts.listed(source.population, only_open=False))}


def alert_frame(found: Iterable[dict[str, Any]], **more: type[pl.DataType]) -> pl.DataFrame:
    """Alerts in the API's JSON as a table, with any further columns of these types."""
    # Outages are the service's own log, and no result of the records.
    table = pl.DataFrame([each for each in found if each["animal"]], SCHEMA | more)
    times = pl.col("opened", "closed").str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC")
    return table.with_columns(times, pl.col("lon", "lat").round(7)).sort("opened", "animal", "kind")
