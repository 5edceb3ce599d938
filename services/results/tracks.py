"""A population's smoothed tracks, from which ranges, lines and regular tracks are made when they are asked for."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ethostream.models.fix_rate import gaps_of
from ethostream.services.base.errors import InputError
from ethostream.services.base.shelf import Place, Shelf
from ethostream.services.base.wording import listed
from ethostream.services.pipeline.smoother import POSITIONS, SMOOTHER
from ethostream.services.results.source import Part, StoredResults
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, opaque, take


class Tracks:
    """The positions of all animals, with what made them. It outlasts the store that it was read from."""

    def __init__(self, source: StoredResults) -> None:
        self.names, self.profile = source.names, source.profile
        self.versions: Sequence[ModelVersion] = source.config.versions.get(SMOOTHER, ())
        """The smoother's."""
        self._shelf, self._places = Shelf(), dict[str, Place]()

    def add(self, part: Part) -> None:
        positions = part.rows(POSITIONS)
        self._dtype = positions.dtype
        for name, extent in part.extents(POSITIONS):
            self._places[name] = self._shelf.put(opaque(positions[extent]).tobytes())

    def each(
        self, animals: Collection[str] | None = None, since: int = EARLIEST, until: int = LATEST
    ) -> Iterator[tuple[str, Rows]]:
        """Give each animal's name, in order, with its positions from `since` up to `until` that are no outliers."""
        if strangers := set(animals or ()) - self._places.keys():
            raise InputError(f"there are no positions of {listed(map(str, strangers))}")
        for name in sorted(self._places if animals is None else set(animals)):
            own = np.frombuffer(self._shelf.read(self._places[name]), self._dtype)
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
