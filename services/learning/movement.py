"""Teaches the smoother how fast the population moves, and the finder of stays how far."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ethostream.models.parameters import HOUR, MINUTE
from ethostream.models.patterns.stay_radius import fit_radius
from ethostream.models.smoothing.speeds import LEAST_FIXES, fit_speeds
from ethostream.services.learning import history
from ethostream.services.learning.learner import Training, is_outdated
from ethostream.services.learning.speed_sample import stretches
from ethostream.services.learning.tracks import TracksInMemory
from ethostream.services.pipeline.smoother import SMOOTHER, SmootherStage
from ethostream.services.pipeline.spots import SPOT_FINDER, SpotsStage
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, Rows
from ethostream.streams.core.stage import INTAKE, run_whole
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.models import LastFit

BETWEEN_FITS = 6 * HOUR
LEAST_CHANGE_OF_RADIUS = 1.25


class StretchLearner(ABC):
    """A learner that fits a stage to stretches of smoothed track."""

    stage: str
    every = MINUTE

    @abstractmethod
    def is_wanted(self, profile: Profile) -> bool: ...

    @abstractmethod
    def fit(self, profile: Profile, config: PopulationConfig, positions: list[Rows]) -> Training:
        """Give a model only if it differs enough from the population's newest."""

    def from_records(self, config: PopulationConfig, records: Mapping[str, Rows]) -> Training:
        fixes = records[FIXES.name]
        return self._train(config, stretches(TracksInMemory(fixes), np.unique(fixes["animal"])))

    def refresh(self, handle: PopulationHandle, now: int) -> None:
        with handle.reading() as population:
            last = population.models.last_fit(self.stage)
            imported = history.has_arrived(population, last)
            if last.time is not None and now - last.time < BETWEEN_FITS and not imported:
                return
            if not self.is_wanted(Profile.model_validate_json(population.profile)):
                return
            config, animals = population.config(), population.progress(INTAKE).everyone()["animal"]
            sample = list(stretches(population.series(FIXES), animals))
        if sum(map(len, sample)) < LEAST_FIXES:
            return
        # History is fitted as `run` would, whatever was fitted to the part of it that came first.
        model = self._train(replace(config, versions={}) if imported else config, sample).model
        with handle.writing() as population:
            if is_outdated(population, config):
                return
            since, known = history.applies_from(population, self.stage, last, now), config.versions.get(self.stage)
            population.models.note_fit(self.stage, LastFit(now))
            if model and not (known and (known[-1].model, known[-1].applies_from) == (model, EARLIEST)):
                population.models.add(self.stage, since, model)

    def _train(self, config: PopulationConfig, sample: Iterable[Rows]) -> Training:
        profile = Profile.model_validate_json(config.profile)
        if not self.is_wanted(profile):
            return Training()
        # Positions carry their device's learned noise. The profile's speeds are used for that, lest fits feed on fits.
        unlearned = SmootherStage(profile.smoother)
        return self.fit(profile, config, [run_whole(unlearned, run) for run in sample if len(run)])


class MovementLearner(StretchLearner):
    """The learner of the gaits' speeds. It comes first, so it also keeps the watch for history."""

    stage = SMOOTHER

    def is_wanted(self, profile: Profile) -> bool:
        return profile.smoother.learn_speeds

    def refresh(self, handle: PopulationHandle, now: int) -> None:
        history.watch(handle, now)
        super().refresh(handle, now)

    def fit(self, profile: Profile, config: PopulationConfig, positions: list[Rows]) -> Training:
        current = SmootherStage(profile.smoother, config.versions.get(SMOOTHER, ())).versions.newest
        if not (model := fit_speeds(positions, profile.smoother, current)):
            return Training()
        speeds = ", ".join(f"{speed:g}" for speed in model.speeds_m_s)
        return Training(model.model_dump_json(), [f"The gaits' speeds were fitted to these tracks: {speeds} m/s."])


class StayLearner(StretchLearner):
    """The learner of the radius of a stay."""

    stage = SPOT_FINDER

    def is_wanted(self, profile: Profile) -> bool:
        return bool(profile.spots and profile.spots.learn_radius)

    def fit(self, profile: Profile, config: PopulationConfig, positions: list[Rows]) -> Training:
        assert profile.spots
        known = config.versions.get(SPOT_FINDER, ())
        if not (model := fit_radius(positions)):
            return Training()
        change = model.stay_radius_m / SpotsStage(profile.spots, known).versions.newest.stay_radius_m
        if known and max(change, 1 / change) < LEAST_CHANGE_OF_RADIUS:
            return Training()
        note = f"The radius of a stay was fitted to these tracks: {model.stay_radius_m:g} m."
        return Training(model.model_dump_json(), [note])
