"""`ethostream fit`: the estimates for files or for a stored population, as tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl
from rich import box
from rich.table import Table

from ethostream.models.states.fitting.estimates import Fit
from ethostream.models.states.parameters import TrackerParameters
from ethostream.services.base.errors import InputError
from ethostream.services.base.settings import changing, viewing
from ethostream.services.base.tables import write_csv
from ethostream.services.inputs.files.reader import Input
from ethostream.services.learning.learner import is_outdated
from ethostream.services.learning.learners import learned_before
from ethostream.services.learning.sensor_windows import with_sensor_windows
from ethostream.services.learning.state_sample import Records, sample_records, sample_store
from ethostream.services.learning.states import fit_sample, verdict, with_upstream
from ethostream.services.offline.formulations import compare
from ethostream.services.pipeline.tracker import TRACKER
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES, usable_fixes

TITLES = {
    "estimates": "Estimates, with 95% intervals",
    "scores": "Scores: the lowest delta_aic fits the fixes best",
    "budgets": "Budgets",
    "moves": "Step lengths and turning angles, by likeliest state",
    "agreement": "Steps by what the sensor says and by likeliest state",
}


class FitInput(NamedTuple):
    population: PopulationConfig
    parameters: TrackerParameters
    sample: Records
    names: Mapping[int, str]


class FitReport(NamedTuple):
    fit: Fit
    """Of the profile's own formulation."""
    tables: dict[str, pl.DataFrame]
    notes: list[str]


def study_of_files(given: Input, profile: Profile) -> FitInput:
    """After the learners that `run` calls first, so that both give the same fit."""
    parameters = _tracker_of(profile)
    if not len(usable_fixes(given.records[FIXES.name])):
        raise InputError("none of the files holds a fix with a position")
    records = with_sensor_windows(profile, given.records)
    return FitInput(
        learned_before(TRACKER, profile, records), parameters, sample_records(records, parameters), given.names
    )


def study_of_stored(name: str) -> FitInput:
    with viewing(name) as population:
        parameters = _tracker_of(Profile.model_validate_json(population.profile))
        sample = sample_store(population, parameters)
        if not len(sample[FIXES.name]):
            raise InputError(f"{name} has no fix yet")
        return FitInput(population.config(), parameters, sample, population.names.of())


def report(study: FitInput, comparing: bool) -> FitReport:
    own: str = study.parameters.formulation
    fits: dict[str, Fit] = {}
    tables: dict[str, pl.DataFrame] = {}
    if comparing:
        fits, tables = compare(with_upstream(study.population, study.sample), study.parameters, study.names)
    if own not in fits:
        fits[own] = fit_sample(study.population, study.sample, study.parameters)
    rows = [
        {"formulation": name, **estimate._asdict(), "animal": estimate.animal and study.names[estimate.animal]}
        for name, found in fits.items()
        for estimate in found.estimates
    ]
    if rows:
        tables = {"estimates": pl.DataFrame(rows, infer_schema_length=None)} | tables
    others = [f"{name}: {found.problem}." for name, found in fits.items() if found.problem and name != own]
    rounded = {name: table.with_columns(_rounded(table)) for name, table in tables.items()}
    return FitReport(fits[own], rounded, [*others, verdict(fits[own])])


def apply(study: FitInput, found: Fit, since: int, now: int) -> int:
    """Store the fit as a model version, and give its number."""
    if found.problem or not found.model:
        raise InputError(f"the fit was not applied, as {found.problem}")
    with changing(study.population.name) as population:
        if is_outdated(population, study.population):
            raise InputError("the fit was not applied, as the population's profile has changed meanwhile; fit again")
        version = population.models.add(TRACKER, since, found.model.model_dump_json())
        population.events.add(now, "states_fitted", {"version": version, "note": verdict(found)})
    return version


def shown(found: FitReport, formulation: str) -> Iterator[Table]:
    """Of the estimates, only those of this formulation."""
    for name, frame in found.tables.items():
        if name == "estimates":
            frame = frame.filter(pl.col("formulation") == formulation).drop("formulation")
        table = Table(title=TITLES[name], title_justify="left", box=box.SIMPLE_HEAD, collapse_padding=True)
        for column, dtype in frame.schema.items():
            table.add_column(column, justify="right" if dtype.is_numeric() else "left", overflow="fold")
        for row in frame.iter_rows():
            table.add_row(*map(_cell, row))
        yield table


def write(found: FitReport, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in TITLES:
        if name in found.tables:
            write_csv(found.tables[name], folder / f"fit-{name}.csv")
        else:
            (folder / f"fit-{name}.csv").unlink(missing_ok=True)


def _tracker_of(profile: Profile) -> TrackerParameters:
    if not profile.tracker:
        raise InputError("the profile turns the tracker off, so there is nothing to fit")
    return profile.tracker


def _rounded(table: pl.DataFrame) -> list[pl.Expr]:
    floats = [name for name, dtype in table.schema.items() if dtype.is_float()]
    return [pl.col(name).round(1) if name == "log_likelihood" else pl.col(name).round_sig_figs(4) for name in floats]


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 1 else f"{value:.3f}"
    return "" if value is None else str(value)
