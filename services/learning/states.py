"""Fits the tracker's model to a population."""

import json
from collections.abc import Mapping

from ethostream.models.parameters import DAY, HOUR
from ethostream.models.states.fitting.estimates import Fit, fit
from ethostream.models.states.fitting.tracks import StepGrid, lay_out
from ethostream.models.states.parameters import TrackerParameters
from ethostream.services.learning.learner import Training, is_outdated
from ethostream.services.learning.state_sample import Records, sample_records, sample_store
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.haulouts import SPELLS, HauloutStage
from ethostream.services.pipeline.names import CLASSIFIER, SMOOTHER, TRACKER
from ethostream.services.pipeline.plan import plan_for
from ethostream.services.pipeline.tracker import TrackerStage
from ethostream.services.profiles import Profile
from ethostream.services.results.provenance import records_hash
from ethostream.streams.core.records import FIXES, HAULOUTS
from ethostream.streams.core.rows import Rows
from ethostream.streams.core.stage import Population, run_whole
from ethostream.streams.store import catalogue, events
from ethostream.streams.store.database import Store

MEMO = "tracker fit"
GROWTH_FOR_AN_EARLY_FIT = 1.25


class StateLearner:
    stage = TRACKER
    every = HOUR

    def from_records(self, population: Population, records: Mapping[str, Rows]) -> Training:
        parameters = Profile.model_validate_json(population.profile).tracker
        if not parameters or not parameters.fit:
            return Training()
        found = fit_sample(population, sample_records(records, parameters.step), parameters)
        return Training(usable_model(found), [verdict(found)])

    def refresh(self, store: Store, population: int, now: int) -> None:
        """Fit again if the sample has changed: once a day, and sooner while it grows fast."""
        with store.reading() as db:
            known = catalogue.load_population(db, population)
            parameters = Profile.model_validate_json(known.profile).tracker
            if not parameters or not parameters.fit:
                return
            last = json.loads(catalogue.load_memo(db, population, MEMO) or "{}")
            sample = sample_store(db, population, parameters.step)
        size, hashes = sum(map(len, sample.values())), [records_hash(rows)[:16] for rows in sample.values()]
        if not len(sample[FIXES.name]) or hashes == last.get("hashes"):
            return
        if last and now < last["time"] + DAY and size < GROWTH_FOR_AN_EARLY_FIT * last["size"]:
            return
        found = fit_sample(known, sample, parameters)
        with store.writing() as db:
            if is_outdated(db, known):
                return
            catalogue.save_memo(db, population, MEMO, json.dumps({"time": now, "size": size, "hashes": hashes}))
            model = usable_model(found)
            version = catalogue.add_model_version(db, population, TRACKER, now, model) if model else None
            events.add(db, population, now, "states_fitted", {"version": version, "note": verdict(found)})


def fit_sample(population: Population, sample: Records, parameters: TrackerParameters) -> Fit:
    return fit(tracks_of(with_upstream(population, sample), parameters), parameters)


def with_upstream(population: Population, sample: Records) -> Records:
    """The sample, and what the smoother and the classifier make of it."""
    streams, stages = dict(sample), plan_for(population).stages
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
