"""Stored rows name the layout that they were written in, so that they still open when a stream gains a field."""

import zlib
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from ethostream.streams.core.rows import Rows, Stream, describe_layout, parse_layout
from ethostream.streams.store import schema
from ethostream.streams.store.upsert import upsert


@cache
def _describe(dtype: np.dtype[Any]) -> tuple[int, str]:
    fields = describe_layout(dtype)
    return zlib.crc32(fields.encode()), fields


def register(db: Connection, stream: Stream) -> int:
    """Store the stream's present layout, and give its id."""
    layout, fields = _describe(stream.dtype)
    upsert(db, schema.rows.layouts, {"id": layout, "fields": fields}, replace=False)
    return layout


def dtype_of(db: Connection, stream: Stream, layout: int) -> np.dtype[Any]:
    return stream.dtype if layout == _describe(stream.dtype)[0] else stored_dtype(db, layout)


def stored_dtype(db: Connection, layout: int) -> np.dtype[Any]:
    fields = db.execute(select(schema.rows.layouts.c.fields).where(schema.rows.layouts.c.id == layout)).scalar_one()
    return parse_layout(fields)


def to_rows(db: Connection, stream: Stream, layout: int, data: bytes) -> Rows:
    return stream.adopt(np.frombuffer(data, dtype_of(db, stream, layout)))
