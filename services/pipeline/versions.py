"""A stage's model versions. They pile up over months, so each is parsed only when a row needs it."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np

from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.rows import Column

Model = TypeVar("Model")
MODELS_KEPT_PARSED = 16


class Versions(Generic[Model]):
    """The models of one stage, by the times to which they apply."""

    def __init__(self, versions: Sequence[ModelVersion], parse: Callable[[str], Model], initial: Model) -> None:
        """Take the stored versions. `initial` is version 0, which applies where no other does."""
        self.versions, self.parse, self.initial = versions, lru_cache(MODELS_KEPT_PARSED)(parse), initial
        # A version takes the place of all before it, also of those that apply from a later time.
        starts = np.array([version.applies_from for version in versions], np.int64)
        self.borders = np.minimum.accumulate(starts[::-1])[::-1]

    @property
    def newest(self) -> Model:
        return self.parse(self.versions[-1].model) if self.versions else self.initial

    def at(self, times: Column) -> Iterator[tuple[Column, int, Model]]:
        """Give for each version in use which of the times it applies to, its number and its model."""
        places = np.searchsorted(self.borders, times, "right")
        for place in np.unique(places).tolist():
            if place:
                version = self.versions[place - 1]
                yield places == place, version.number, self.parse(version.model)
            else:
                yield places == 0, 0, self.initial
