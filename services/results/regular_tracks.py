"""Tracks at a regular step, and draws from their posterior."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from ethostream.models.parameters import format_duration
from ethostream.models.smoothing.parameters import MOST_GAITS
from ethostream.models.smoothing.regular_track import posteriors
from ethostream.models.smoothing.track_posterior import TrackPosterior
from ethostream.services.base.columns import rounded
from ethostream.services.base.errors import InputError
from ethostream.services.base.tables import times
from ethostream.services.pipeline.smoother import SmootherStage
from ethostream.services.results.tracks import Tracks
from ethostream.streams.core.rows import Column, key_of

MOST_ROWS, MOST_TIMES_AN_ANIMAL = 50_000_000, 1_000_000
"""A mistyped step would else take hours, or all the memory there is."""
PLACES = pl.Schema(
    {
        "animal": pl.String(),
        "segment": pl.Int64(),
        "time": pl.Datetime("us", "UTC"),
        "lon": pl.Float64(),
        "lat": pl.Float64(),
    }
)


class RegularTracks:
    """Some animals' tracks at the multiples of a step. `segment` counts an animal's stretches between gaps."""

    def __init__(self, tracks: Tracks, step: int, animals: Collection[str] | None, longest_gap: int | None) -> None:
        self.step, self.smoother = step, SmootherStage(tracks.profile.smoother, tracks.versions)
        self.tracks = [(name, own, tracks.gaps(own, longest_gap)) for name, own in tracks.each(animals) if len(own)]

    def means(self) -> pl.DataFrame:
        parts = [
            _frame(name, segment, posterior.times, posterior.places()).with_columns(
                radius95_m=rounded(np.hypot(*posterior.radii95_m()), 1)
            )
            for name, segment, posterior in self._posteriors(1)
        ]
        return pl.concat([pl.DataFrame(schema=PLACES | {"radius95_m": pl.Float64()}), *parts])

    def draws(self, count: int, seed: int) -> pl.DataFrame:
        """A draw depends on its number, the seed and its animal's track, and not on what else is drawn."""
        parts = [pl.DataFrame(schema=PLACES | {"draw": pl.Int64()})]
        for name, segment, posterior in self._posteriors(count):
            numbers = np.arange(1, count + 1)
            paths = posterior.draws(
                [np.random.default_rng([seed, key_of(name), segment, each]) for each in numbers.tolist()]
            )
            frame = _frame(name, segment, np.tile(posterior.times, count), paths.reshape(-1, 2))
            parts.append(frame.with_columns(draw=numbers.repeat(len(posterior.times))))
        return pl.concat(parts).select("draw", *PLACES).sort("draw", maintain_order=True)

    def _posteriors(self, copies: int) -> Iterator[tuple[str, int, TrackPosterior]]:
        counts = [int(np.diff(own["time"])[~gaps].sum()) // self.step for _, own, gaps in self.tracks]
        if copies * sum(counts) > MOST_ROWS or max(counts, default=0) > MOST_TIMES_AN_ANIMAL:
            raise InputError(
                f"a step of {format_duration(self.step)} would give {copies * sum(counts):,} rows, and the limits are "
                f"{MOST_ROWS:,} in all and {MOST_TIMES_AN_ANIMAL:,} times an animal; take a longer step"
            )
        for name, track, gaps in self.tracks:
            speeds = np.zeros((len(track), MOST_GAITS))
            for own, _, movement in self.smoother.versions.at(track["time"]):
                speeds[own] = movement.for_every_gait()
            stretches = posteriors(track, speeds, gaps, self.smoother.model.settings, self.step)
            yield from ((name, segment, posterior) for segment, posterior in enumerate(stretches, 1))


def _frame(name: str, segment: int, instants: Column, places: Column) -> pl.DataFrame:
    located = pl.DataFrame({"time": times(instants), "lon": rounded(places[:, 0]), "lat": rounded(places[:, 1])})
    return located.select(pl.lit(name).alias("animal"), pl.lit(segment, pl.Int64).alias("segment"), pl.all())
