"""Teaches the smoother how fast the population moves."""

from collections.abc import Iterable, Mapping

import numpy as np

from ethostream.models.parameters import HOUR, MINUTE
from ethostream.models.smoothing.parameters import MovementModel
from ethostream.models.smoothing.speeds import LEAST_FIXES, fit_speeds
from ethostream.services.learning.learner import Training, is_outdated
from ethostream.services.learning.speed_sample import stretches
from ethostream.services.learning.tracks import TracksInMemory
from ethostream.services.pipeline.names import SMOOTHER
from ethostream.services.pipeline.smoother import SmootherStage
from ethostream.services.profiles import Profile
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import Rows
from ethostream.streams.core.stage import INTAKE, Population, run_whole
from ethostream.streams.store import catalogue
from ethostream.streams.store.database import Store
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.series import Series

BETWEEN_FITS = 6 * HOUR
LAST_FIT = "time of the last fit of speeds"


class MovementLearner:
    stage, every = SMOOTHER, MINUTE

    def from_records(self, population: Population, records: Mapping[str, Rows]) -> Training:
        fixes = records[FIXES.name]
        model = _fit(population, stretches(TracksInMemory(fixes), np.unique(fixes["animal"])))
        if not model:
            return Training()
        speeds = ", ".join(f"{speed:g}" for speed in model.speeds_m_s)
        return Training(model.model_dump_json(), [f"The gaits' speeds were fitted to these tracks: {speeds} m/s."])

    def refresh(self, store: Store, population: int, now: int) -> None:
        with store.reading() as db:
            last_fit = catalogue.load_memo(db, population, LAST_FIT)
            if last_fit and now - int(last_fit) < BETWEEN_FITS:
                return
            known, animals = catalogue.load_population(db, population), Progress(db, population, INTAKE).everyone()
            sample = list(stretches(Series(db, population, FIXES), animals["animal"]))
        if sum(map(len, sample)) < LEAST_FIXES:
            return
        model = _fit(known, sample)
        with store.writing() as db:
            if is_outdated(db, known):
                return
            catalogue.save_memo(db, population, LAST_FIT, str(now))
            if model:
                catalogue.add_model_version(db, population, self.stage, now, model.model_dump_json())


def _fit(population: Population, sample: Iterable[Rows]) -> MovementModel | None:
    parameters = Profile.model_validate_json(population.profile).smoother
    if not parameters.learn_speeds:
        return None
    # Positions carry their device's learned noise. The profile's speeds are used for that, lest fits feed on fits.
    unlearned, current = SmootherStage(parameters), SmootherStage(parameters, population.versions.get(SMOOTHER, ()))
    return fit_speeds([run_whole(unlearned, run) for run in sample if len(run)], parameters, current.versions.newest)
