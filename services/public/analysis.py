"""`run` and `load`: the two ways to a population's results."""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from ethostream.services.base import clock
from ethostream.services.base.errors import InputError
from ethostream.services.base.settings import find_population, open_store
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.zones import ZoneFile, read_zones
from ethostream.services.offline import run as offline
from ethostream.services.offline.inspection.suggestion import suggested_profile
from ethostream.services.profiles import Profile
from ethostream.services.public.arguments import Data, PathName, Reading, read_options, tables_of
from ethostream.services.public.profiles import as_profile
from ethostream.services.public.results import Results
from ethostream.services.views.export import PARTIAL, PARTIAL_FILE, current_results
from ethostream.streams.store.database import Store


def run(
    data: Data,
    profile: Profile | PathName | None = None,
    *,
    fences: PathName | None = None,
    kafka: str | None = None,
    progress: Callable[[int, int], None] = lambda sent, total: None,
    **reading: Unpack[Reading],
) -> Results:
    """Analyse files, folders or data frames: one, or a list of them.

    Without a profile it takes the one that suits the data, and the summary says which. `fences` is a file of zones,
    and `kafka` a broker on which to run the stages. `progress` is told how many fixes are done, and of how many.

    >>> import polars as pl
    >>> times = [f"2026-05-04 {hour:02}:00" for hour in range(6)]
    >>> fixes = pl.DataFrame({"animal": "elk", "time": times, "lon": -96.6, "lat": [49.2, 49.201] * 3, "temp": 11.5})
    >>> run(fixes, "mammal").positions.select("animal", "outlier", "temp").row(0)
    ('elk', False, 11.5)
    """
    now, options = clock.now(), read_options(reading)
    with tables_of(data) as tables:
        suggestion = None
        if profile is None:
            profile, reason = suggested_profile(tables.blocks(now, options))
            suggestion = f"{profile}, because {reason}. Name a profile to choose another."
        settings = as_profile(profile)
        zones = fences_for(settings, fences, options)
        blocks = tables.blocks(now, replace(options, other_columns=True))
        outcome = offline.run(blocks, settings, now, _engine(kafka), progress, zones.zones)
    inputs = [*tables.paths, *([Path(fences).expanduser()] if fences else [])]
    return Results(outcome.results, [*outcome.notes, *zones.notes], outcome.given.tables, inputs, suggestion)


def load(population: str, store: PathName | None = None, *, wait_s: float = 10) -> Results:
    """Read a population's results from a store, which a running service may be using.

    `store` is a URL or the path of a SQLite file. By default it is the one that the commands use. If the stages
    have not worked through all that was accepted after `wait_s`, a note says that the results are partial.
    """
    if store is not None and "://" not in os.fspath(store) and not Path(store).expanduser().is_file():
        raise InputError(f"there is no store at {store}")
    with closing(open_store() if store is None else store_at(store)) as opened:
        with opened.reading() as db:
            handle = opened.handle(find_population(db, population).id)
        export = current_results(handle, dict, wait_s)
    return Results(export, [PARTIAL] if PARTIAL_FILE in export else [])


def store_at(place: PathName) -> Store:
    return Store(url if "://" in (url := os.fspath(place)) else f"sqlite:///{Path(url).expanduser()}")


def fences_for(profile: Profile, path: PathName | None, options: ReadOptions) -> ZoneFile:
    zones = read_zones(Path(path).expanduser(), options) if path else ZoneFile([], [])
    if zones.zones and not (profile.alerts and profile.alerts.fence):
        raise InputError(f"--fences has no effect, as the profile {profile.name} turns fence alerts off")
    return zones


def _engine(kafka: str | None) -> offline.EngineStarter:
    if not kafka:
        return offline.temporary_engine
    from ethostream.services.server.temporary_cluster import temporary_cluster  # Slow to import.

    return partial(temporary_cluster, kafka)
