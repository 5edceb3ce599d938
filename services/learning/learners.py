"""The learners, in the order of their stages."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

from sqlalchemy import Connection

from ethostream.services.learning import movement, states
from ethostream.services.learning.behaviour import BehaviourLearner
from ethostream.services.learning.learner import Learner
from ethostream.services.learning.movement import MovementLearner
from ethostream.services.learning.states import StateLearner
from ethostream.services.pipeline.names import SMOOTHER, TRACKER
from ethostream.services.pipeline.plan import plan_for
from ethostream.services.profiles import Profile
from ethostream.streams.core.rows import EARLIEST, Rows
from ethostream.streams.core.stage import ModelVersion, Population
from ethostream.streams.runtime import history
from ethostream.streams.store import catalogue
from ethostream.streams.store.database import Store

LEARNERS: tuple[Learner, ...] = (MovementLearner(), BehaviourLearner(), StateLearner())


def learn_for_all_time(store: Store, population: int, records: Mapping[str, Rows]) -> list[str]:
    """Gives the learners' notes."""
    notes: list[str] = []
    for learner in LEARNERS:
        with store.reading() as db:
            known = catalogue.load_population(db, population)
        lesson = learner.from_records(known, records)
        notes += lesson.notes
        if lesson.model:
            with store.writing() as db:
                catalogue.add_model_version(db, population, learner.stage, EARLIEST, lesson.model)
    return notes


def learned_before(stage: str, profile: Profile, records: Mapping[str, Rows]) -> Population:
    """One that is in no store, with the models that `run` would learn for the stages before this one."""
    population = Population(0, "files", profile.model_dump_json(), {})
    for learner in takewhile(lambda learner: learner.stage != stage, LEARNERS):
        if model := learner.from_records(population, records).model:
            versions = {**population.versions, learner.stage: [ModelVersion(1, EARLIEST, model)]}
            population = replace(population, versions=versions)
    return population


def reprocess(db: Connection, population: int, profile: Profile | None) -> None:
    """Apply each stage's newest model to all history. A fit made under other settings would overrule the new ones."""
    old = Profile.model_validate_json(catalogue.load_population(db, population).profile)
    new = profile or old
    if new.smoother != old.smoother:
        catalogue.forget_models(db, population, SMOOTHER, movement.LAST_FIT)
    if new.tracker != old.tracker:
        catalogue.forget_models(db, population, TRACKER, states.MEMO)
    history.reprocess(db, population, new.model_dump_json())
    history.drop_alerts(db, population, keep=plan_for(catalogue.load_population(db, population)).table_jobs)
    for stage, versions in catalogue.load_population(db, population).versions.items():
        if versions[-1].applies_from > EARLIEST:
            catalogue.add_model_version(db, population, stage, EARLIEST, versions[-1].model)
