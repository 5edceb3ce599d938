"""The tables. Each is written by one module of the store, and a change here needs a migration."""

from ethostream.streams.store.schema import alerts, arrivals, feeds, populations, rows, service
from ethostream.streams.store.schema.columns import metadata

__all__ = ["alerts", "arrivals", "feeds", "metadata", "populations", "rows", "service"]
