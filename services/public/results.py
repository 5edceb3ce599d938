"""A population's results, as Polars tables."""

import json
from collections.abc import Collection, Sequence
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import polars as pl

from ethostream.models.ranges.home_range import LEVELS
from ethostream.services.base.choices import Format
from ethostream.services.base.errors import InputError
from ethostream.services.base.formats import from_geojson
from ethostream.services.base.wording import titled
from ethostream.services.inputs.files.reader import TableSummary
from ethostream.services.offline.summary import summarise
from ethostream.services.profiles import Profile
from ethostream.services.public.arguments import PathName, Span, Time, duration, instant, whole_number
from ethostream.services.public.notebook import summary_and_map
from ethostream.services.results import ranges, track_lines
from ethostream.services.results.regular_tracks import RegularTracks
from ethostream.services.views import export, report
from ethostream.streams.core.rows import EARLIEST, LATEST

Animals = str | Collection[str] | None
LOWEST_LEVEL, HIGHEST_LEVEL = 0.05, 0.99


class Results:
    """What `run` and `load` give: an attribute for each table that the profile makes, named as its file is.

    Times are in UTC, and a column `geometry` holds WKB in WGS84.
    """

    positions: pl.DataFrame
    behaviour: pl.DataFrame
    windows: pl.DataFrame
    states: pl.DataFrame
    daily: pl.DataFrame
    zone_use: pl.DataFrame
    budgets: pl.DataFrame
    spots: pl.DataFrame
    patterns: pl.DataFrame
    alerts: pl.DataFrame
    rejected: pl.DataFrame

    def __init__(
        self,
        files: export.Export,
        notes: Sequence[str] = (),
        read: Sequence[TableSummary] = (),
        inputs: Sequence[Path] = (),
        suggestion: str | None = None,
    ) -> None:
        self._export, self._read, self._suggestion = files, read, suggestion
        self._inputs = [path.resolve() for path in inputs]
        self.notes = list(notes)
        """What you should know about how the input was used."""

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._files:
            raise AttributeError(f"there is no table {name}; with this profile there are {', '.join(self.tables)}")
        content = self._export[self._files[name]]
        return from_geojson(content) if isinstance(content, str) else content

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._files]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return summary_and_map(self.summary(), self.tables, self._export.tracks)

    @cached_property
    def _files(self) -> dict[str, str]:
        return {Path(name).stem: name for name in self._export if name.endswith((".csv", ".geojson"))}

    @property
    def tables(self) -> list[str]:
        """The names of the attributes that are tables."""
        return [*self._files, "tracks", "ranges"]

    @property
    def profile(self) -> Profile:
        return self._export.tracks.profile

    @property
    def provenance(self) -> dict[str, Any]:
        """The software, the input's hash, the settings and the models that made these results."""
        return dict(json.loads(str(self._export["provenance.json"])))

    @property
    def report(self) -> str:
        """The text of report.html."""
        return str(self._export[report.FILE])

    @property
    def tracks(self) -> pl.DataFrame:
        """A line for each stretch of an animal's track between gaps."""
        return track_lines.table(self._export.tracks)

    @property
    def ranges(self) -> pl.DataFrame:
        """Each animal's 50% and 95% home range over its whole track. They are computed when first asked for."""
        return self._export.ranges

    def home_ranges(
        self,
        since: Time | None = None,
        until: Time | None = None,
        *,
        animals: Animals = None,
        levels: float | Sequence[float] = LEVELS,
    ) -> pl.DataFrame:
        """Estimate home ranges from the fixes from `since` up to `until`. A level is a share of the animal's time."""
        period = instant("since", since, EARLIEST), instant("until", until, LATEST)
        if period[0] >= period[1]:
            raise InputError("since must be before until")
        shares = list(levels) if isinstance(levels, Collection) else [levels]
        if not shares or not all(isinstance(each, Real) and LOWEST_LEVEL <= each <= HIGHEST_LEVEL for each in shares):
            raise InputError(f"levels are shares from {LOWEST_LEVEL} to {HIGHEST_LEVEL}, not {levels!r}")
        return ranges.table(self._export.tracks.each(_named(animals), *period), shares)

    def regular_track(self, step: Span, *, animals: Animals = None, longest_gap: Span | None = None) -> pl.DataFrame:
        """Estimate where each animal was at every multiple of the step, with a 95% radius.

        Times in a gap have no row, and a new `segment` starts after it. By default a gap is what it is for `states`.
        """
        return self._regular(step, animals, longest_gap).means()

    def track_draws(
        self, step: Span, draws: int = 20, *, seed: int = 0, animals: Animals = None, longest_gap: Span | None = None
    ) -> pl.DataFrame:
        """Draw whole paths from the posterior of `regular_track`, for multiple imputation."""
        count, seed = whole_number("draws", draws, 1), whole_number("seed", seed, 0)
        return self._regular(step, animals, longest_gap).draws(count, seed)

    def summary(self) -> str:
        """Return the lines that the command `run` prints."""
        chosen = [titled("Profile", self._suggestion)] if self._suggestion else []
        return "\n".join([*chosen, *summarise(self._export, self._read, self.notes)])

    def write(self, folder: PathName, format: Literal["csv", "parquet", "geojson"] | Format = "csv") -> None:
        """Write the files of the command `run`. They replace earlier results in the folder."""
        if format not in list(Format):
            raise InputError(f"format is one of {', '.join(Format)}, not {format!r}")
        export.check_folder(path := Path(folder).expanduser(), self._inputs, Format(format))
        export.write_results(self._export, path, Format(format))

    def _regular(self, step: Span, animals: Animals, longest_gap: Span | None) -> RegularTracks:
        limit = None if longest_gap is None else duration("longest_gap", longest_gap)
        return RegularTracks(self._export.tracks, duration("step", step), _named(animals), limit)


def _named(animals: Animals) -> list[str] | None:
    if animals is None:
        return None
    return [str(animals)] if isinstance(animals, str | int) else list(map(str, animals))
