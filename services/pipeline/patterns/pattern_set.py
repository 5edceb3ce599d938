"""A population's patterns, as the store keeps them."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from ethostream.models.patterns.spots import SPOT
from ethostream.streams.core.rows import Rows

STAY = np.dtype([*SPOT.descr, ("final", "?")])


class PatternStage(BaseModel):
    stays: list[int]
    properties: dict[str, Any]
    hull: dict[str, Any]


class Pattern(BaseModel):
    id: int
    """The one thing that depends on earlier findings."""
    group: str | None
    stages: list[int]
    properties: dict[str, Any]


class Window(BaseModel):
    """The time that the mined stays cover."""

    start: str
    end: str


class PatternSet(BaseModel):
    """Patterns overlap, so each stay and each stage is listed once and referred to by its index."""

    columns: dict[str, list[Any]] = {name: [] for name in STAY.names or ()}
    """Of the stays that are in a pattern."""
    stages: list[PatternStage] = []
    patterns: list[Pattern] = []
    """Group by group, in the order of their rank."""
    capped: bool = False
    last_id: int = 0
    window: Window | None = None

    @cached_property
    def stays(self) -> Rows:
        rows = np.zeros(len(self.columns["animal"]), STAY)
        for name, column in self.columns.items():
            rows[name] = column
        return rows

    def stages_of(self, pattern: Pattern) -> list[PatternStage]:
        return [self.stages[stage] for stage in pattern.stages]


def parse(stored: str | None) -> PatternSet:
    return PatternSet.model_validate_json(stored) if stored else PatternSet()
