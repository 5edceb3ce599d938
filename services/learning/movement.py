"""Teaches the smoother how fast the population moves."""

from collections.abc import Iterable, Mapping

import numpy as np

from ethostream.models.parameters import HOUR, MINUTE
from ethostream.models.smoothing.parameters import MovementModel
from ethostream.models.smoothing.speeds import LEAST_FIXES, fit_speeds
from ethostream.services.learning.learner import Training, is_outdated
from ethostream.services.learning.speed_sample import stretches
from ethostream.services.learning.tracks import TracksInMemory
from ethostream.services.pipeline.smoother import SMOOTHER, SmootherStage
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import Rows
from ethostream.streams.core.stage import INTAKE, run_whole
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.models import LastFit

BETWEEN_FITS = 6 * HOUR


class MovementLearner:
    stage, every = SMOOTHER, MINUTE

    def from_records(self, config: PopulationConfig, records: Mapping[str, Rows]) -> Training:
        fixes = records[FIXES.name]
        model = _fit(config, stretches(TracksInMemory(fixes), np.unique(fixes["animal"])))
        if not model:
            return Training()
        speeds = ", ".join(f"{speed:g}" for speed in model.speeds_m_s)
        return Training(model.model_dump_json(), [f"The gaits' speeds were fitted to these tracks: {speeds} m/s."])

    def refresh(self, handle: PopulationHandle, now: int) -> None:
        with handle.reading() as population:
            last = population.models.last_fit(self.stage)
            if last.time is not None and now - last.time < BETWEEN_FITS:
                return
            config, animals = population.config(), population.progress(INTAKE).everyone()["animal"]
            sample = list(stretches(population.series(FIXES), animals))
        if sum(map(len, sample)) < LEAST_FIXES:
            return
        model = _fit(config, sample)
        with handle.writing() as population:
            if is_outdated(population, config):
                return
            population.models.note_fit(self.stage, LastFit(now))
            if model:
                population.models.add(self.stage, now, model.model_dump_json())


def _fit(config: PopulationConfig, sample: Iterable[Rows]) -> MovementModel | None:
    parameters = Profile.model_validate_json(config.profile).smoother
    if not parameters.learn_speeds:
        return None
    # Positions carry their device's learned noise. The profile's speeds are used for that, lest fits feed on fits.
    unlearned, current = SmootherStage(parameters), SmootherStage(parameters, config.versions.get(SMOOTHER, ()))
    return fit_speeds([run_whole(unlearned, run) for run in sample if len(run)], parameters, current.versions.newest)
