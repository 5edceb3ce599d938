"""A motion sensor's windows as learners get them, and the model versions that its stage needs from them."""

from collections.abc import Mapping

from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.services.pipeline.classifier import CLASSIFIER
from ethostream.services.pipeline.motion import MOTION_SENSOR, WINDOWS, MotionStage, SensorModel
from ethostream.services.profiles import Profile
from ethostream.streams.core.records import MOTION
from ethostream.streams.core.rows import Rows
from ethostream.streams.core.stage import run_whole
from ethostream.streams.store.population import PopulationStore


def with_sensor_windows(profile: Profile, records: Mapping[str, Rows]) -> dict[str, Rows]:
    """The records, with the windows of any motion reports among them."""
    if WINDOWS.name in records or not len(records.get(MOTION.name, ())):
        return {WINDOWS.name: WINDOWS.blank(), **records}
    return {**records, WINDOWS.name: run_whole(MotionStage(profile.classifier), records[MOTION.name])}


def add_version(population: PopulationStore, stage: str, applies_from: int, model: str) -> None:
    """Store a stage's model. The motion stage gets its part of the classifier's, once that has had one."""
    number = population.models.add(stage, applies_from, model)
    if stage == CLASSIFIER:
        own = SensorModel.of(number, BehaviourModel.model_validate_json(model))
        if own.model.sensor_layers or population.models.versions([MOTION_SENSOR]):
            population.models.add(MOTION_SENSOR, applies_from, own.model_dump_json())
