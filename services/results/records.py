"""Records as they came in, in the columns that they can be sent in."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ethostream.services.base.columns import Cells, span
from ethostream.services.base.tables import frame_of, times
from ethostream.streams.core.records import MOTION, RecordStream
from ethostream.streams.core.rows import Rows, Stream, in_order, join, take
from ethostream.streams.core.samples import AXES, is_count, unpack

_OF_A_COUNT = [each for each in MOTION.dtype.descr[2:] if each[0] != "samples"]
READINGS = Stream("readings", np.dtype([*MOTION.dtype.descr[:2], *((axis, "f8") for axis in AXES), *_OF_A_COUNT]))


def _one_by_one(records: Rows) -> Rows:
    """A row for each sample and each count."""
    samples, plain = unpack(records), READINGS.adopt(records)
    rows = take(plain, samples["record"])
    rows["time"] = samples["time"]
    for axis, values in zip(AXES, samples["milli_g"].T, strict=True):
        rows[axis] = values / 1000
    return in_order(join([rows, take(plain, is_count(records))]))


def record_frame(stream: RecordStream, rows: Rows, names: Mapping[int, str]) -> pl.DataFrame:
    rows = _one_by_one(rows) if stream is MOTION else rows
    fields = rows.dtype.names or ()
    columns: dict[str, Cells | pl.Series] = {**span(rows)} if "end" in fields else {"time": times(rows["time"])}
    for field in (field for field in fields if field not in ("animal", "time", "end", "claimed", "imports")):
        values = np.ascontiguousarray(rows[field])
        if field == "received":
            columns[field] = times(values)
        elif field == "device":
            columns[field] = pl.Series([names.get(key) for key in values.tolist()], dtype=pl.String)
        elif field in ("location_id", "satellites"):
            known = pl.Series(values).replace(0, None)
            columns[field] = known.cast(pl.String) if field == "location_id" else known
        else:
            columns[field] = values.astype(str) if values.dtype.kind == "S" else values
    return frame_of(rows, names, **columns)
