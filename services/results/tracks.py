"""A population's smoothed tracks, from which ranges, lines and regular tracks are made when they are asked for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ethostream.models.fix_rate import gaps_of
from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import listed
from ethostream.services.pipeline.smoother import POSITIONS, SMOOTHER
from ethostream.services.profiles import Profile
from ethostream.services.results.source import StoredResults
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, bounds_of, take


@dataclass(frozen=True)
class Tracks:
    """The positions of all animals, with what made them. It outlasts the store that it was read from."""

    positions: Rows
    names: Mapping[int, str]
    profile: Profile
    versions: Sequence[ModelVersion]
    """The smoother's."""

    @classmethod
    def of(cls, source: StoredResults) -> Self:
        return cls(source.rows(POSITIONS), source.names, source.profile, source.config.versions.get(SMOOTHER, ()))

    def each(
        self, animals: Collection[str] | None = None, since: int = EARLIEST, until: int = LATEST
    ) -> Iterator[tuple[str, Rows]]:
        """Give each animal's name, in order, with its positions from `since` up to `until` that are no outliers."""
        keys = np.unique(self.positions["animal"])
        bounds = bounds_of(self.positions, keys)
        places = {self.names[key]: slice(*bounds[index : index + 2]) for index, key in enumerate(keys.tolist())}
        if strangers := set(animals or ()) - places.keys():
            raise InputError(f"there are no positions of {listed(map(str, strangers))}")
        for name in sorted(places if animals is None else set(animals)):
            own = self.positions[places[name]]
            yield name, take(own, ~own["outlier"] & (own["time"] >= since) & (own["time"] < until))

    def gaps(self, track: Rows, longest: int | None = None) -> Column:
        """Say for each interval of a track whether the animal's way is unknown. By default a gap is the states'."""
        if longest is not None:
            silent = np.diff(track["time"]) > longest
        else:
            stage = self.profile.tracker or self.profile.spots or self.profile.smoother
            silent = gaps_of(track["time"].copy(), stage.longest_gap)
        unknown: Column = silent | track["carried"][1:]
        return unknown
