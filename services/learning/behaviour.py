"""Teaches the classifier from labels.

A model is always learned afresh from the labels that there are, so one that is taken back leaves no trace.
"""

import hashlib
from collections.abc import Iterator, Mapping

import numpy as np

from ethostream.models.behaviour.classifier import UNTAUGHT, Classifier
from ethostream.models.behaviour.drift import Drift
from ethostream.models.behaviour.features import LOOK_AHEAD
from ethostream.models.behaviour.intervals import Intervals
from ethostream.models.behaviour.learning import Learned, learn
from ethostream.models.behaviour.parameters import ClassifierParameters
from ethostream.models.behaviour.softmax import knows_rate
from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.base.clock import format_time
from ethostream.services.learning.behaviour_sample import MOST_WATCHED_FIXES, LabelledDay, watched_fixes
from ethostream.services.learning.examples import examples_in, examples_of, labelled_days_of, pooled
from ethostream.services.learning.history import is_dormant
from ethostream.services.learning.learner import Training, is_outdated
from ethostream.services.learning.tracks import TracksInMemory
from ethostream.services.pipeline.classifier import CLASSIFIER
from ethostream.services.pipeline.smoother import POSITIONS, SMOOTHER
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES, LABELS, usable_fixes
from ethostream.streams.core.rows import EARLIEST, Rows, join
from ethostream.streams.core.stage import run_whole
from ethostream.streams.runtime.provisional import provisional_rows
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore


class BehaviourLearner:
    stage, every = CLASSIFIER, 10 * SECOND

    def __init__(self) -> None:
        self._described: dict[int, dict[str, Rows]] = {}
        """For each population, the examples of each watch, by a digest of all that they were made from."""
        self._last_looks: dict[tuple[str, int], tuple[str, int]] = {}
        """For each store and population, a digest of the last day's labels, and the minute."""

    def from_records(self, config: PopulationConfig, records: Mapping[str, Rows]) -> Training:
        fixes, labels = records[FIXES.name], records[LABELS.name]
        parameters = Profile.model_validate_json(config.profile).classifier
        if not parameters:
            return Training()
        notes = list(_notes_on_rate(usable_fixes(fixes), parameters))
        if not len(labels):
            if not parameters.checked_against_labels and not parameters.model.layers:
                notes.append("This profile's rule for behaviour has not yet been checked against labels.")
            return Training(notes=notes)
        watched = watched_fixes(TracksInMemory(fixes), labelled_days_of(labels, parameters))
        positions = run_whole(plan_for(config).stages[SMOOTHER], watched)
        learned = learn(examples_in(positions, labels, parameters), Classifier(parameters))
        return Training(learned.model.model_dump_json() if learned.model.layers else None, [*notes, *describe(learned)])

    def refresh(self, handle: PopulationHandle, now: int) -> None:
        with handle.reading() as population:
            if not (parameters := Profile.model_validate_json(population.profile).classifier):
                return
            # Someone may be waiting for today's labels to count. Older ones, and fixes, can wait a minute.
            look = _digest(population.rows(LABELS, after=now - DAY).tobytes()), now // MINUTE
            if look == self._last_looks.get((handle.store.url, handle.id)):
                return
            config = population.config()
            versions = config.versions.get(self.stage, ())
            if versions and now - versions[-1].applies_from < MINUTE:
                return
            last = population.models.last_fit(self.stage)
            watched = list(
                _watched_positions(population, config, labelled_days_of(population.rows(LABELS), parameters))
            )
        self._last_looks[handle.store.url, handle.id] = look
        examples, digest = self._examples(handle.id, watched, parameters)
        if digest == last.sample_digest:
            return

        model, drift = learn(examples, Classifier(parameters))
        with handle.writing() as population:
            if is_outdated(population, config):
                return
            if model.model_dump_json() != (versions[-1].model if versions else UNTAUGHT.model_dump_json()):
                population.models.add(
                    self.stage, EARLIEST if is_dormant(population, now) else now, model.model_dump_json()
                )
            # Further labels can move the estimate of one drift a little, which is no news.
            if drift and (last.drift_noticed is None or drift.since > last.drift_noticed):
                last = last._replace(drift_noticed=int(drift.noticed))
                population.events.add(
                    now, "drift", {"since": format_time(drift.since), "message": describe_drift(drift)}
                )
            population.models.note_fit(self.stage, last._replace(sample_digest=digest))

    def _examples(
        self, population: int, watched: list[tuple[LabelledDay, Rows, int]], parameters: ClassifierParameters
    ) -> tuple[Rows, str]:
        """Their digest changes when an example comes or goes, and once more when its features have settled."""
        earlier, described, unsettled = self._described.get(population, {}), {}, 0
        for watch, positions, final_until in watched:
            key = _digest(f"{watch.day} {parameters!r}".encode(), watch.labels.tobytes(), positions.tobytes())
            if key not in earlier:
                earlier[key] = examples_of(watch, Intervals(parameters).of_whole_tracks(positions))
            described[key] = earlier[key]
            unsettled += bool((described[key]["end"] + LOOK_AHEAD > final_until).any())
        self._described[population] = described
        examples = pooled(list(described.values()))
        columns = (examples[name].tobytes() for name in ("animal", "time", "behaviour", "pure"))
        return examples, _digest(f"{unsettled} {parameters.model_dump_json()}".encode(), *columns)


def _watched_positions(
    population: PopulationStore, config: PopulationConfig, newest_first: list[LabelledDay]
) -> Iterator[tuple[LabelledDay, Rows, int]]:
    """With the time until which they are final. Provisional ones follow, so that a label of this minute counts."""
    series, smoothing, count = population.series(POSITIONS), plan_for(config).leading_to(POSITIONS), 0
    for watch in newest_first:
        positions, final_until = series.read(watch.animal, watch.since, watch.until), series.last_time(watch.animal)
        if final_until < watch.until:
            rest = provisional_rows(population, smoothing, np.array([watch.animal]))[POSITIONS.name]
            positions = join([positions, TracksInMemory(rest).read(watch.animal, watch.since, watch.until)])
        yield watch, positions, final_until
        count += len(positions)
        if count >= MOST_WATCHED_FIXES:
            return


def describe(learned: Learned) -> Iterator[str]:
    if not learned.model.layers:
        yield "The labels were too few, or did no better than the classifier without them, which was kept."
    if learned.drift:
        yield describe_drift(learned.drift)
    for layer in learned.model.layers:
        where = {None: "", "": " outside the zones"}.get(layer.zone, f" in {layer.zone}")
        yield f"The model learned from {layer.examples:,} labelled intervals{where} has {layer.trust:.0%} of the say."


def describe_drift(drift: Drift) -> str:
    return (
        f"Drift: from {format_time(drift.since)}, labels agreed with what earlier ones taught "
        f"{drift.accuracy_after:.0%} of the time, down from {drift.accuracy_before:.0%}. "
        "Look for a change of pasture, collars or labelling."
    )


def _notes_on_rate(fixes: Rows, parameters: ClassifierParameters) -> Iterator[str]:
    steps = np.diff(fixes["time"])[fixes["animal"][1:] == fixes["animal"][:-1]]
    if not len(steps):
        return
    usual = float(np.median(steps))
    if parameters.model.layers and not any(
        knows_rate(layer, np.array(usual / MINUTE)) for layer in parameters.model.layers
    ):
        yield "The profile's model was learned at another fix rate, so the built-in rule takes its place."
    if usual > parameters.coarse_beyond:
        yield (
            f"With a fix every {usual / MINUTE:.0f} minutes, walking cannot be told from foraging: read both as "
            "active. Distances are lower bounds."
        )


def _digest(*parts: bytes) -> str:
    return hashlib.sha1(b"".join(parts), usedforsecurity=False).hexdigest()
