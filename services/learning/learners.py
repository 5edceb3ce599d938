"""The learners, in the order of their stages."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import takewhile

from ethostream.services.learning.behaviour import BehaviourLearner
from ethostream.services.learning.learner import Learner
from ethostream.services.learning.movement import MovementLearner, StayLearner
from ethostream.services.learning.sensor_windows import add_version
from ethostream.services.learning.states import StateLearner
from ethostream.services.pipeline.motion import MOTION_SENSOR
from ethostream.services.pipeline.smoother import SMOOTHER
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.pipeline.tracker import TRACKER
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.rows import EARLIEST, Rows
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore

LEARNERS: tuple[Learner, ...] = (MovementLearner(), BehaviourLearner(), StateLearner(), StayLearner())


def learn_for_all_time(handle: PopulationHandle, records: Mapping[str, Rows]) -> list[str]:
    """Learn each stage's model from these records, apply it to all time, and give the learners' notes."""
    notes: list[str] = []
    for learner in LEARNERS:
        with handle.reading() as population:
            config = population.config()
        training = learner.from_records(config, records)
        notes += training.notes
        if training.model:
            with handle.writing() as population:
                add_version(population, learner.stage, EARLIEST, training.model)
    return notes


def learned_before(stage: str, profile: Profile, records: Mapping[str, Rows]) -> PopulationConfig:
    """A population that is in no store, with the models that `run` would learn for the stages before this one."""
    return learned_for(list(takewhile(stage.__ne__, (learner.stage for learner in LEARNERS))), profile, records)


def learned_for(stages: Collection[str], profile: Profile, records: Mapping[str, Rows]) -> PopulationConfig:
    """A population that is in no store, with the models that `run` would learn for these stages."""
    config = PopulationConfig(0, "files", profile.model_dump_json(), {})
    for learner in (each for each in LEARNERS if each.stage in stages):
        if model := learner.from_records(config, records).model:
            config = replace(config, versions={**config.versions, learner.stage: [ModelVersion(1, EARLIEST, model)]})
    return config


def reprocess(population: PopulationStore, profile: Profile | None) -> None:
    """Compute all history again with each stage's newest model, but for one that was fitted under other settings."""
    old = Profile.model_validate_json(population.profile)
    new = profile or old
    if new.smoother != old.smoother:
        population.models.forget(SMOOTHER)
    if new.tracker != old.tracker:
        population.models.forget(TRACKER)
    config = replace(population.config(), profile=new.model_dump_json())
    plan = plan_for(config)
    population.reprocess(config.profile, plan.outputs)
    population.alerts.keep_only_of(plan.table_jobs)
    for stage, versions in config.versions.items():
        if versions[-1].applies_from > EARLIEST and stage != MOTION_SENSOR:
            add_version(population, stage, EARLIEST, versions[-1].model)
