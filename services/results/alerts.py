"""One row an animal and episode."""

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
    # Outages are the service's own log, and no result of the records.
    table = pl.DataFrame([each for each in alerts.listed(source.population, only_open=False) if each["animal"]], SCHEMA)
    times = pl.col("opened", "closed").str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC")
    return {"alerts.csv": table.with_columns(times, pl.col("lon", "lat").round(7)).sort("opened", "animal", "kind")}
