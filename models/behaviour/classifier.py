"""The behaviour classifier: a rule, corrected by the profile's layers and then by those learned from the population."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.examples import are_windows
from ethostream.models.behaviour.habitats import HabitatMap
from ethostream.models.behaviour.joining import joined, overlaps
from ethostream.models.behaviour.layers import BehaviourModel, SensorLayer
from ethostream.models.behaviour.parameters import BEHAVIOURS, RESTING, ClassifierParameters
from ethostream.models.behaviour.rule import rule_chances, sensor_chances
from ethostream.models.behaviour.softmax import applies, apply_layer
from ethostream.models.behaviour.windows import SAMPLES
from ethostream.models.compiled import Array

UNTAUGHT = BehaviourModel()
BY_POSITIONS, BY_SENSOR = (0.15, 0.45), (0.75, 0.95)
"""The chances of resting up to which a step counts in full, and from which not at all, as smoothing leaves jitter.

By positions that is a doubt of the whole interval, and by a sensor a share of its time."""
WINDOWS_AT_ONCE = 50_000


class Verdicts(NamedTuple):
    """What the classifier says of intervals."""

    chances: Array
    distance_m: Array
    by_gait: Array
    """Whether an accelerometer has told walking from foraging."""


class Classifier:
    """Gives intervals their behaviour probabilities, under one profile's parameters."""

    def __init__(self, parameters: ClassifierParameters) -> None:
        self.parameters, self.zone_map = parameters, HabitatMap(parameters.zones)

    def zones(self, intervals: Array) -> Array:
        """Name the habitat in which each interval starts; the name is empty outside all habitats."""
        return self.zone_map.names_at(intervals["raw_lon"], intervals["raw_lat"])

    def whole(self, learned: BehaviourModel) -> BehaviourModel:
        """Stack the learned layers on the profile's, as one model."""
        own = self.parameters.model
        return BehaviourModel(
            layers=own.layers + learned.layers, sensor_layers=own.sensor_layers + learned.sensor_layers
        )

    def chances(self, rows: Array, learned: BehaviourModel = UNTAUGHT) -> Array:
        """Return the probabilities of walking, foraging and resting for observed intervals, or for joined windows."""
        if not are_windows(rows):
            return self._by_positions(rows, learned)
        by_positions = np.full((len(rows), len(BEHAVIOURS)), np.nan)
        by_positions[rows["observed"]] = self._by_positions(rows[rows["observed"]], learned)
        return window_chances(rows, by_positions, self.sensor_layers(learned))[0]

    def sensor_layers(self, learned: BehaviourModel) -> tuple[SensorLayer, ...]:
        return self.parameters.model.sensor_layers + learned.sensor_layers

    def verdicts(self, intervals: Array, windows: Array, learned: BehaviourModel) -> Verdicts:
        """Classify observed intervals. As far as a sensor's windows cover one, it gets their shares."""
        chances = self._by_positions(intervals, learned)
        counted, by_gait = np.interp(chances[:, RESTING], BY_POSITIONS, (1, 0)), np.zeros(len(intervals), bool)
        if len(windows):
            sensed, covered, told = self._shares(intervals, windows, chances, self.sensor_layers(learned))
            chances = sensed + (1 - covered[:, None]) * chances
            counted = np.where(covered > 0.5, np.interp(chances[:, RESTING], BY_SENSOR, (1, 0)), counted)
            by_gait = told > 0.5
        return Verdicts(chances, intervals["step_m"] * counted, by_gait)

    def _shares(
        self, intervals: Array, windows: Array, by_positions: Array, layers: Sequence[SensorLayer]
    ) -> tuple[Array, Array, Array]:
        """The share of each interval that windows give to each behaviour, that they cover, and whose gait they tell."""
        sums, pairs = np.zeros((len(intervals), len(BEHAVIOURS) + 2)), overlaps(intervals, windows)
        for start in range(0, len(pairs), WINDOWS_AT_ONCE):
            interval, window, shared = pairs[start : start + WINDOWS_AT_ONCE].T
            chances, told = window_chances(joined(windows[window], intervals, interval), by_positions[interval], layers)
            share = shared / (intervals["end"] - intervals["time"])[interval]
            np.add.at(sums, interval, share[:, None] * np.column_stack([chances, np.ones(len(told)), told]))
        return sums[:, :-2], np.minimum(sums[:, -2], 1), sums[:, -1]

    def _by_positions(self, intervals: Array, learned: BehaviourModel) -> Array:
        zones, chances = self.zones(intervals), rule_chances(intervals["features"], self.parameters)
        for layer in self.parameters.model.layers + learned.layers:
            own = slice(None) if layer.zone is None else zones == layer.zone
            chances[own] = apply_layer(layer, intervals[own], chances[own])
        return chances


def window_chances(windows: Array, by_positions: Array, layers: Sequence[SensorLayer]) -> tuple[Array, Array]:
    """Return the probabilities for windows, and which of them a layer that knows the gait of walking has judged."""
    chances, by_gait = sensor_chances(windows, by_positions), np.zeros(len(windows), bool)
    for layer in layers:
        # The features of a collar that lies still describe its noise.
        stirring = windows["moved"] | (windows["sensor"] != SAMPLES)
        chances = np.where(stirring[:, None], apply_layer(layer, windows, chances), chances)
        if layer.sensor == "samples" and {"walking", "foraging"} <= layer.weights.keys():
            by_gait |= applies(layer, windows)
    return chances, by_gait
