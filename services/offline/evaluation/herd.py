"""A bounded sample of one population, from files or from the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ethostream.models.behaviour.classifier import Classifier
from ethostream.models.behaviour.examples import Examples
from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.models.behaviour.learning import learn
from ethostream.models.behaviour.parameters import ClassifierParameters
from ethostream.services.base.errors import InputError
from ethostream.services.base.settings import viewing
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.learning.behaviour_sample import newest_rows, watched_rows
from ethostream.services.learning.examples import examples_in, labelled_days_of
from ethostream.services.learning.learners import learned_before
from ethostream.services.learning.sensor_windows import with_sensor_windows
from ethostream.services.learning.tracks import Tracks, TracksInMemory
from ethostream.services.offline.inspection.omissions import read_and_report
from ethostream.services.pipeline.classifier import CLASSIFIER, ClassifierStage
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.services.pipeline.smoother import SMOOTHER, SmootherStage
from ethostream.services.profiles import Profile, load_profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES, LABELS, usable_fixes
from ethostream.streams.core.rows import Column, Rows
from ethostream.streams.core.stage import INTAKE, run_whole


@dataclass
class Herd:
    profile: Profile
    fixes: Rows
    """Those around the labels, or the newest if there are no labels."""
    labels: Rows
    stored: PopulationConfig | None = None
    windows: Rows = field(default_factory=WINDOWS.blank)
    """A motion sensor's, chosen as the fixes are."""

    @property
    def parameters(self) -> ClassifierParameters:
        return _classifier_of(self.profile)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.parameters)

    @cached_property
    def positions(self) -> Rows:
        population = self.stored or learned_before(CLASSIFIER, self.profile, {FIXES.name: self.fixes})
        return run_whole(SmootherStage(self.profile.smoother, population.versions.get(SMOOTHER, ())), self.fixes)

    @cached_property
    def examples(self) -> Examples:
        return examples_in(self.positions, self.windows, self.labels, self.parameters)

    @cached_property
    def model(self) -> BehaviourModel:
        """The one in use, or the one that these labels teach."""
        if self.stored:
            return ClassifierStage(self.parameters, self.stored.versions.get(CLASSIFIER, ())).versions.newest
        return learn(self.examples, self.classifier).model


def herd_in_files(files: Sequence[Path], profile_name: str, options: ReadOptions) -> Herd:
    profile = load_profile(profile_name)
    _classifier_of(profile)
    records = with_sensor_windows(profile, read_and_report(files, options).records)
    fixes, windows = TracksInMemory(records[FIXES.name]), TracksInMemory(records[WINDOWS.name])
    return _sampled(profile, fixes, windows, np.union1d(fixes.animals, windows.animals), records[LABELS.name])


def stored_herd(name: str) -> Herd:
    with viewing(name) as population:
        config, labels = population.config(), population.rows(LABELS)
        profile, animals = Profile.model_validate_json(config.profile), population.progress(INTAKE).everyone()["animal"]
        return _sampled(profile, population.series(FIXES), population.series(WINDOWS), animals, labels, config)


def _classifier_of(profile: Profile) -> ClassifierParameters:
    if not profile.classifier:
        raise InputError("this profile has no classifier; cattle and sheep have one")
    return profile.classifier


def _sampled(
    profile: Profile,
    fixes: Tracks,
    windows: Tracks,
    animals: Column,
    labels: Rows,
    stored: PopulationConfig | None = None,
) -> Herd:
    days = labelled_days_of(labels, _classifier_of(profile))
    placed, sensed = usable_fixes(watched_rows(FIXES, fixes, days)), watched_rows(WINDOWS, windows, days)
    if not len(placed) and not len(sensed):
        placed, sensed = usable_fixes(newest_rows(FIXES, fixes, animals)), newest_rows(WINDOWS, windows, animals)
    if not len(placed) and not len(sensed):
        raise InputError("there is no fix with a position, and no motion sensor")
    return Herd(profile, placed, labels, stored, sensed)
