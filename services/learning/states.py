"""Fits the tracker's model to a population."""

from collections.abc import Mapping

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.models.states.fitting.estimates import Fit, fit
from ethostream.models.states.fitting.tracks import StepGrid, lay_out
from ethostream.models.states.parameters import TrackerParameters
from ethostream.services.learning import history
from ethostream.services.learning.learner import Training, is_outdated
from ethostream.services.learning.state_sample import Records, sample_records, sample_store
from ethostream.services.pipeline.classifier import BEHAVIOUR, CLASSIFIER
from ethostream.services.pipeline.haulouts import SPELLS, HauloutStage
from ethostream.services.pipeline.smoother import SMOOTHER
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.pipeline.tracker import TRACKER, TrackerStage
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES, HAULOUTS, records_hash
from ethostream.streams.core.rows import Rows
from ethostream.streams.core.stage import run_whole
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.models import LastFit
from ethostream.streams.store.population import PopulationStore

GROWTH_FOR_AN_EARLY_FIT = 1.25


class StateLearner:
    stage = TRACKER
    every = MINUTE

    def __init__(self) -> None:
        self._looks: dict[tuple[str, int], int] = {}
        """For each store and population, when the sample was last read."""

    def from_records(self, config: PopulationConfig, records: Mapping[str, Rows]) -> Training:
        parameters = Profile.model_validate_json(config.profile).tracker
        if not parameters or not parameters.fit:
            return Training()
        if not len((sample := sample_records(records, parameters))[FIXES.name]):
            return Training()
        found = fit_sample(config, sample, parameters)
        return Training(usable_model(found), [verdict(found)])

    def refresh(self, handle: PopulationHandle, now: int) -> None:
        """Fit again if the sample has changed: once a day, sooner while it grows fast, and at once for history."""
        with handle.reading() as population:
            last, looked = population.models.last_fit(TRACKER), self._looks.get((handle.store.url, handle.id))
            # The smoother's speeds come first, as they do in `run`.
            imported = history.has_arrived(population, last) and not _awaits_speeds(population)
            if looked is not None and 0 <= now - looked < HOUR and not imported:
                return
            parameters = Profile.model_validate_json(population.profile).tracker
            if not parameters or not parameters.fit:
                return
            self._looks[handle.store.url, handle.id], config = now, population.config()
            sample = sample_store(population, parameters)
        size, digest = sum(map(len, sample.values())), " ".join(records_hash(rows)[:16] for rows in sample.values())
        early = (
            last.time is not None and now < last.time + DAY and size < GROWTH_FOR_AN_EARLY_FIT * (last.sample_size or 0)
        )
        if not len(sample[FIXES.name]) or ((early or digest == last.sample_digest) and not imported):
            return
        found = fit_sample(config, sample, parameters)
        with handle.writing() as population:
            if is_outdated(population, config):
                return
            population.models.note_fit(TRACKER, LastFit(now, size, digest))
            model, since = usable_model(found), history.applies_from(population, TRACKER, last, now)
            version = population.models.add(TRACKER, since, model) if model else None
            population.events.add(now, "states_fitted", {"version": version, "note": verdict(found)})


def _awaits_speeds(population: PopulationStore) -> bool:
    learned = Profile.model_validate_json(population.profile).smoother.learn_speeds
    return learned and history.has_arrived(population, population.models.last_fit(SMOOTHER))


def fit_sample(config: PopulationConfig, sample: Records, parameters: TrackerParameters) -> Fit:
    return fit(tracks_of(with_upstream(config, sample), parameters), parameters)


def with_upstream(config: PopulationConfig, sample: Records) -> Records:
    """The sample, and what the smoother and the classifier make of it."""
    streams, stages = dict(sample), plan_for(config).stages
    for stage in (stages[name] for name in (SMOOTHER, CLASSIFIER) if name in stages):
        streams[stage.output.name] = run_whole(stage, streams[stage.source.name], streams)
    return streams


def with_spells(streams: Records, parameters: TrackerParameters) -> Records:
    return streams | {SPELLS.name: run_whole(HauloutStage(parameters), streams[HAULOUTS.name])}


def tracks_of(streams: Records, parameters: TrackerParameters) -> StepGrid:
    stage = TrackerStage(parameters, after_classifier=BEHAVIOUR.name in streams)
    sightings = stage.sightings(streams[stage.source.name])
    return lay_out(sightings, stage.reports(with_spells(streams, parameters)), parameters)


def usable_model(found: Fit) -> str | None:
    return found.model.model_dump_json() if found.model and not found.problem else None


def verdict(found: Fit) -> str:
    if found.problem or not found.model:
        return f"The state model keeps its values, as {found.problem}."
    animals = len(found.model.animal_precision)
    return f"The state model was fitted to {found.moves:,} moves of {animals:,} animal{'s' * (animals != 1)}."
