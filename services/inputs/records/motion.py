"""Our own JSON for a motion sensor: a sample, a burst of samples, or a count."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from ethostream.models.parameters import SECOND
from ethostream.streams.core.records import FIXES, MOTION, RecordStream
from ethostream.streams.core.rows import Rows, join
from ethostream.streams.core.samples import AXES, CELL, FASTEST_HZ, LARGEST_G, MILLISECOND, pack

COUNTS = ("activity_count", "activity_total")
Number = Annotated[float, Field(strict=True)]
Axis = Annotated[
    list[Annotated[Number, Field(ge=-LARGEST_G, le=LARGEST_G)]],
    BeforeValidator(
        lambda given: given if isinstance(given, list) else [given], json_schema_input_type=float | list[float]
    ),
    Field(min_length=1),
]


class MotionReadings(BaseModel):
    """A motion report's own keys. A burst starts at its `time`, and a count ends there."""

    x_g: Axis | None = None
    y_g: Axis | None = None
    z_g: Axis | None = None
    rate_hz: Annotated[float, Field(ge=1, le=FASTEST_HZ)] | None = None
    offsets_ms: list[Annotated[Number, Field(ge=0)]] | None = None
    activity_count: Number | None = None
    activity_total: Number | None = None
    period_s: float | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        lengths = {len(axis or ()) for axis in (self.x_g, self.y_g, self.z_g)}
        if (self.activity_count is not None) + (self.activity_total is not None) + (lengths != {0}) != 1:
            raise ValueError("it must have either x_g, y_g and z_g, or activity_count, or activity_total")
        if len(lengths | ({len(self.offsets_ms)} if self.offsets_ms is not None else set())) > 1:
            raise ValueError("x_g, y_g, z_g and any offsets_ms must have one number each for every sample")
        if max(lengths) > 1 and (self.rate_hz is None) == (self.offsets_ms is None):
            raise ValueError("a burst must have either rate_hz or offsets_ms")
        if max(self.offsets_ms or [0]) * MILLISECOND > max(lengths) * SECOND + CELL:
            raise ValueError("a burst must have a sample a second, or more")
        return self


def kind_of(item: object) -> RecordStream:
    """Tell a motion report from a fix, where both come by one way."""
    is_motion = isinstance(item, Mapping) and "lat" not in item and not item.keys().isdisjoint((*AXES, *COUNTS))
    return MOTION if is_motion else FIXES


def motion_records(items: Sequence[Mapping[str, Any]]) -> Rows:
    """Turn checked items, which have keys for their animals and devices, into records."""
    bursts, counts = ([item for item in items if bool(item["x_g"]) is sampled] for sampled in (True, False))
    rows = MOTION.blank(len(counts))
    for field in ("animal", "device", "time", *COUNTS, "period_s"):
        blank = np.nan if rows.dtype[field].kind == "f" else 0
        rows[field] = [blank if item[field] is None else item[field] for item in counts]
    if not bursts:
        return rows
    lengths = [len(item["x_g"]) for item in bursts]
    animals, devices, starts = (
        np.repeat([item[field] or 0 for item in bursts], lengths) for field in ("animal", "device", "time")
    )
    offsets_ms = np.concatenate(
        [item["offsets_ms"] or 1000 * np.arange(len(item["x_g"])) / (item["rate_hz"] or 1) for item in bursts]
    )
    values = np.column_stack([np.concatenate([item[axis] for item in bursts]) for axis in AXES])
    return join([rows, pack(animals, devices, starts + np.rint(MILLISECOND * offsets_ms).astype(np.int64), values)])
