"""Teaches the classifier from labels.

A model is always learned afresh from the labels that there are, so one that is taken back leaves no trace.
"""

import hashlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.classifier import UNTAUGHT, Classifier
from ethostream.models.behaviour.drift import Drift
from ethostream.models.behaviour.examples import Examples
from ethostream.models.behaviour.features import LOOK_AHEAD
from ethostream.models.behaviour.intervals import Intervals
from ethostream.models.behaviour.joining import joined
from ethostream.models.behaviour.learning import Learned, learn
from ethostream.models.behaviour.parameters import ClassifierParameters
from ethostream.models.behaviour.softmax import applies, knows_rate
from ethostream.models.behaviour.windows import SAMPLES
from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.base.clock import format_time
from ethostream.services.learning.behaviour_sample import (
    MOST_WATCHED_FIXES,
    MOST_WATCHED_WINDOWS,
    LabelledDay,
    watched_rows,
)
from ethostream.services.learning.examples import examples_in, examples_of, labelled_days_of, pooled
from ethostream.services.learning.history import is_dormant
from ethostream.services.learning.learner import Training, is_outdated
from ethostream.services.learning.sensor_windows import add_version
from ethostream.services.learning.tracks import TracksInMemory
from ethostream.services.pipeline.classifier import CLASSIFIER
from ethostream.services.pipeline.motion import MOTION_SENSOR, NO_WINDOWS, WINDOWS
from ethostream.services.pipeline.smoother import POSITIONS, SMOOTHER
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES, LABELS, usable_fixes
from ethostream.streams.core.rows import EARLIEST, Rows, Stream, join
from ethostream.streams.core.stage import run_whole
from ethostream.streams.runtime.provisional import provisional_rows
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore


class Watched(NamedTuple):
    """What the store holds of a day with labels."""

    day: LabelledDay
    positions: Rows
    windows: Rows
    final_until: int
    """The time of the last final position."""


class BehaviourLearner:
    stage, every = CLASSIFIER, 10 * SECOND

    def __init__(self) -> None:
        self._described: dict[int, dict[str, Examples]] = {}
        """For each population, the examples of each watch, by a digest of all that they were made from."""
        self._last_looks: dict[tuple[str, int], tuple[str, int]] = {}
        """For each store and population, a digest of the last day's labels, and the minute."""

    def from_records(self, config: PopulationConfig, records: Mapping[str, Rows]) -> Training:
        fixes, labels, windows = records[FIXES.name], records[LABELS.name], records.get(WINDOWS.name, NO_WINDOWS)
        parameters = Profile.model_validate_json(config.profile).classifier
        if not parameters:
            return Training()
        notes = list(_notes_on_rate(usable_fixes(fixes), windows, parameters))
        if not len(labels):
            if len(windows) and not parameters.model.sensor_layers:
                notes.append(
                    "Without labels, the motion sensor tells resting from active, and not walking from foraging."
                )
            if not parameters.checked_against_labels and not parameters.model.every_layer:
                notes.append("This profile's rule for behaviour has not yet been checked against labels.")
            return Training(notes=notes)
        watched = watched_rows(FIXES, TracksInMemory(fixes), labelled_days_of(labels, parameters))
        positions = run_whole(plan_for(config).stages[SMOOTHER], watched)
        learned = learn(examples_in(positions, windows, labels, parameters), Classifier(parameters))
        return Training(
            learned.model.model_dump_json() if learned.model.every_layer else None, [*notes, *describe(learned)]
        )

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
            watched = list(_watched(population, config, labelled_days_of(population.rows(LABELS), parameters)))
        self._last_looks[handle.store.url, handle.id] = look
        examples, digest = self._examples(handle.id, watched, parameters)
        if digest == last.sample_digest:
            return

        model, drift = learn(examples, Classifier(parameters))
        with handle.writing() as population:
            if is_outdated(population, config):
                return
            if model.model_dump_json() != (versions[-1].model if versions else UNTAUGHT.model_dump_json()):
                since = EARLIEST if is_dormant(population, now) else now
                add_version(population, self.stage, since, model.model_dump_json())
            # Further labels can move the estimate of one drift a little, which is no news.
            if drift and (last.drift_noticed is None or drift.since > last.drift_noticed):
                last = last._replace(drift_noticed=int(drift.noticed))
                population.events.add(
                    now, "drift", {"since": format_time(drift.since), "message": describe_drift(drift)}
                )
            population.models.note_fit(self.stage, last._replace(sample_digest=digest))

    def _examples(
        self, population: int, watched: list[Watched], parameters: ClassifierParameters
    ) -> tuple[Examples, str]:
        """Their digest changes when an example comes or goes, and once more when its features have settled."""
        earlier, described, unsettled = self._described.get(population, {}), {}, 0
        for watch, positions, windows, final_until in watched:
            key = _digest(
                f"{watch.day} {parameters!r}".encode(), *(each.tobytes() for each in (watch.labels, positions, windows))
            )
            if key not in earlier:
                earlier[key] = examples_of(watch, Intervals(parameters).of_whole_tracks(positions), windows)
            described[key] = earlier[key]
            unsettled += bool((described[key].intervals["end"] + LOOK_AHEAD > final_until).any())
        self._described[population] = described
        examples = pooled(list(described.values()))
        columns = (each[name].tobytes() for each in examples for name in ("animal", "time", "behaviour", "pure"))
        return examples, _digest(f"{unsettled} {parameters.model_dump_json()}".encode(), *columns)


def _watched(
    population: PopulationStore, config: PopulationConfig, newest_first: list[LabelledDay]
) -> Iterator[Watched]:
    """Provisional rows follow the final ones, so that a label of this minute counts."""
    plan, sensed = plan_for(config), set(population.progress(MOTION_SENSOR).everyone()["animal"].tolist())

    def read(stream: Stream, watch: LabelledDay) -> tuple[Rows, int]:
        series = population.series(stream)
        rows, final_until = series.read(watch.animal, watch.since, watch.until), series.last_time(watch.animal)
        if final_until < watch.until:
            rest = provisional_rows(population, plan.leading_to(stream), np.array([watch.animal]))[stream.name]
            rows = join([rows, TracksInMemory(rest).read(watch.animal, watch.since, watch.until)])
        return rows, final_until

    fixes = windows = 0
    for watch in newest_first:
        positions, final_until = read(POSITIONS, watch)
        own = read(WINDOWS, watch)[0] if watch.animal in sensed else NO_WINDOWS
        yield Watched(watch, positions, own, final_until)
        fixes, windows = fixes + len(positions), windows + len(own)
        if fixes >= MOST_WATCHED_FIXES or windows >= MOST_WATCHED_WINDOWS:
            return


def describe(learned: Learned) -> Iterator[str]:
    if not learned.model.every_layer:
        yield "The labels were too few, or did no better than the classifier without them, which was kept."
    if learned.drift:
        yield describe_drift(learned.drift)
    for layer in learned.model.layers:
        where = {None: "", "": " outside the zones"}.get(layer.zone, f" in {layer.zone}")
        yield f"The model learned from {layer.examples:,} labelled intervals{where} has {layer.trust:.0%} of the say."
    for layer in learned.model.sensor_layers:
        source = f"labelled windows of {layer.sensor}{' and the fixes around them' if layer.usual_minutes else ''}"
        between = "" if len(layer.weights) > 2 else f" between {' and '.join(layer.weights)}"
        yield f"The model learned from {layer.examples:,} {source} has {layer.trust:.0%} of the say{between}."


def describe_drift(drift: Drift) -> str:
    return (
        f"Drift: from {format_time(drift.since)}, labels agreed with what earlier ones taught "
        f"{drift.accuracy_after:.0%} of the time, down from {drift.accuracy_before:.0%}. "
        "Look for a change of pasture, collars or labelling."
    )


def _notes_on_rate(fixes: Rows, windows: Rows, parameters: ClassifierParameters) -> Iterator[str]:
    sensor_layers, some = parameters.model.sensor_layers, joined(windows[:: len(windows) // 1000 + 1])
    if sensor_layers and len(some) and not any(applies(layer, some).any() for layer in sensor_layers):
        yield "The profile's model was learned from another kind of motion sensor, so the rule takes its place."
    steps = np.diff(fixes["time"])[fixes["animal"][1:] == fixes["animal"][:-1]]
    if not len(steps):
        return
    usual = float(np.median(steps))
    if parameters.model.layers and not any(
        knows_rate(layer.usual_minutes, np.array(usual / MINUTE)) for layer in parameters.model.layers
    ):
        yield "The profile's model was learned at another fix rate, so the built-in rule takes its place."
    if (
        usual > parameters.coarse_beyond
        and not np.isin(fixes["animal"], windows["animal"][windows["sensor"] == SAMPLES]).all()
    ):
        yield (
            f"With a fix every {usual / MINUTE:.0f} minutes, walking cannot be told from foraging: read both as "
            "active. Distances are lower bounds."
        )


def _digest(*parts: bytes) -> str:
    return hashlib.sha1(b"".join(parts), usedforsecurity=False).hexdigest()
