"""Writes a population's results from the store to files."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from ethostream.services.base.choices import Format
from ethostream.services.base.errors import InputError
from ethostream.services.base.formats import to_geojson, write_table
from ethostream.services.base.shelf import LongTable, pieces_of
from ethostream.services.pipeline.topology import STAGES, plan_for
from ethostream.services.results import (
    alerts,
    budgets,
    daily,
    patterns,
    provenance,
    ranges,
    rejected,
    stage_tables,
    track_lines,
    zone_use,
)
from ethostream.services.results.gatherers import Gatherer
from ethostream.services.results.source import StoredResults
from ethostream.services.results.tracks import Tracks
from ethostream.services.views import report
from ethostream.streams.runtime.barrier import Ends, wait_for_results
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore

GATHERED = (stage_tables, budgets, daily, zone_use, rejected, provenance)
"""The modules whose files are made from a population's parts in turn."""
PARTIAL_FILE = "PARTIAL.txt"
PARTIAL = "These results are partial: the stages have not yet worked through all that was accepted. Export again later."
FILES = [file for module in (*GATHERED, patterns, alerts) for file in module.FILES] + [
    ranges.FILE,
    report.FILE,
    PARTIAL_FILE,
]
LONGEST_IDLE_S = 20
"""Longer than a job rests, and than the time between ticks."""


class Export(Mapping[str, pl.DataFrame | str]):
    """A population's files, by name. A long table is in memory only once it has been asked for by its name.

    Ranges and lines are made from the tracks only when they are asked for.
    """

    def __init__(self, files: dict[str, pl.DataFrame | LongTable | str], tracks: Tracks) -> None:
        self.files, self.tracks = files, tracks

    def __getitem__(self, name: str) -> pl.DataFrame | str:
        if isinstance(content := self.files[name], LongTable):
            content = self.files[name] = content.whole()
        return content

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def pieces(self, name: str) -> Iterator[pl.DataFrame]:
        table = self.files[name]
        assert not isinstance(table, str)
        return pieces_of(table)

    @cached_property
    def ranges(self) -> pl.DataFrame:
        return ranges.table(self.tracks.each())


def load_results(population: PopulationStore, only_report: bool = False) -> Export:
    """With `only_report`, the files that the report does not draw on are left out, and so are the tracks."""
    source = StoredResults(population)
    survey, tracks = report.Survey(), Tracks(source)
    gatherers: list[Gatherer] = [
        module.gatherer(source) for module in ((budgets, rejected) if only_report else GATHERED)
    ]
    for part in source.parts():
        for each in gatherers:
            each.add(part)
        survey.add(part)
        if not only_report:
            tracks.add(part)
    made = [*(each.files() for each in gatherers), patterns.files(source, not only_report), alerts.files(source)]
    results = Export({name: content for files in made for name, content in files.items()}, tracks)
    results.files[report.FILE] = report.page(source, results, survey)
    return results


def current_results(handle: PopulationHandle, ends: Ends, longest_s: float, only_report: bool = False) -> Export:
    """Load the results once all that has been accepted is in them. If that takes too long, they say so."""
    with handle.reading() as population:
        jobs = plan_for(population.config(versions_of=())).job_names
    complete = wait_for_results(handle.store, STAGES, jobs, handle.id, ends, longest_s, LONGEST_IDLE_S)
    with handle.reading() as population:
        results = load_results(population, only_report)
    if not complete:
        results.files[PARTIAL_FILE] = PARTIAL
    return results


def check_folder(folder: Path, inputs: Sequence[Path], file_format: Format = Format.CSV) -> None:
    """Refuse at the start what would fail, or do harm, at the end."""
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write to {folder}: {existing} is not a folder that you may write in")
    names = {*FILES, *(file.replace(".csv", f".{file_format}") for file in FILES)}
    names |= {track_lines.FILE} if file_format is Format.GEOJSON else set()
    for path in inputs:
        if path.resolve() == folder.resolve():
            raise InputError(
                f"the results would be read as input next time; choose another folder than {folder} for --out"
            )
        if any(path.resolve() == (folder / name).resolve() for name in names):
            raise InputError(f"the results would replace the input {path}; choose another folder for --out")


def write_results(export: Export, folder: Path, file_format: Format = Format.CSV) -> None:
    """No earlier file is touched until all new ones are whole. Those of stages that are now off are removed."""
    results = export.files | {ranges.FILE: to_geojson(export.ranges)}
    if file_format is Format.GEOJSON:
        results[track_lines.FILE] = to_geojson(track_lines.table(export.tracks))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as staging:
        for file, content in results.items():
            if isinstance(content, str):
                Path(staging, file).write_text(content + "\n", encoding="utf-8")
            else:
                write_table(content, Path(staging, file), file_format)
        for path in Path(staging).iterdir():
            path.replace(folder / path.name)
    for file in set(FILES) - results.keys():
        (folder / file).unlink(missing_ok=True)
        if file.endswith(".csv"):
            (folder / file).with_suffix(f".{file_format}").unlink(missing_ok=True)
