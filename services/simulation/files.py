"""Writes a simulation in the columns that `run` reads. The truth goes in a folder of its own."""

from pathlib import Path

import numpy as np
import polars as pl

from ethostream.services.base.columns import rounded
from ethostream.services.base.tables import frame_of, times, write_csv
from ethostream.services.simulation.tracks import Simulation, Visit
from ethostream.streams.core.rows import Column, Rows
from ethostream.streams.core.samples import AXES, unpack

COLUMNS = ("lon", "lat", "hdop", "argos_class", "dive_fraction", "behaviour", "activity")


def write_simulation(simulation: Simulation, folder: Path) -> list[Path]:
    """Write a CSV file for each kind of record and for the truth, and return their paths."""
    tables = {f"{stream}.csv": _table(rows, simulation) for stream, rows in simulation.records.items()}
    tables["truth/positions.csv"] = _table(simulation.positions, simulation)
    tables["truth/activities.csv"] = _table(simulation.activities, simulation)
    if simulation.routes:
        followers = pl.DataFrame([{"animal": track.name, "route": track.route} for track in simulation.tracks])
        visits = pl.DataFrame(simulation.routes, Visit._fields, orient="row").with_columns(pl.col(pl.Float64).round(6))
        tables["truth/routes.csv"] = followers.join(visits, on="route").sort("animal", "stage")
    (folder / "truth").mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_csv(table, folder / name)
    return [folder / name for name in tables]


def _table(rows: Rows, simulation: Simulation) -> pl.DataFrame:
    fields = rows.dtype.names or ()
    if "samples" in fields:
        samples = unpack(rows)
        axes = dict(zip(AXES, samples["milli_g"].T / 1000, strict=True))
        return frame_of(rows[["animal"]][samples["record"]], simulation.names, time=times(samples["time"]), **axes)
    columns: dict[str, Column | pl.Series] = {"time": times(rows["time"])}
    if "end" in fields:
        columns = {"start": times(rows["time"]), "end": times(rows["end"])}
    for name in (name for name in COLUMNS if name in fields):
        values = rows[name]
        if values.dtype.kind == "S" and not (values == b"G").all():
            columns[name] = values.astype(str)
        elif values.dtype.kind == "f" and not np.isnan(values).all():
            columns[name] = rounded(values, 7 if name in ("lon", "lat") else 3)
    return frame_of(rows, simulation.names, **columns)
