"""The behaviour classifier: a rule, corrected by the profile's layers and then by those learned from the population."""

import numpy as np

from ethostream.models.behaviour.habitats import HabitatMap
from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.models.behaviour.parameters import RESTING, ClassifierParameters
from ethostream.models.behaviour.rule import rule_chances
from ethostream.models.behaviour.softmax import apply_layer
from ethostream.models.compiled import Array

UNTAUGHT = BehaviourModel()
SURELY_ACTIVE, DOUBTFUL = 0.1, 0.5  # chances of resting


class Classifier:
    """Gives intervals their behaviour probabilities, under one profile's parameters."""

    def __init__(self, parameters: ClassifierParameters) -> None:
        self.parameters, self.zone_map = parameters, HabitatMap(parameters.zones)

    def zones(self, intervals: Array) -> Array:
        """Name the habitat in which each interval starts; the name is empty outside all habitats."""
        return self.zone_map.names_at(intervals["raw_lon"], intervals["raw_lat"])

    def whole(self, learned: BehaviourModel) -> BehaviourModel:
        """Stack the learned layers on the profile's, as one model."""
        return BehaviourModel(layers=self.parameters.model.layers + learned.layers)

    def chances(self, intervals: Array, learned: BehaviourModel = UNTAUGHT) -> Array:
        """Return the probabilities of walking, foraging and resting for each observed interval."""
        features, zones = intervals["features"], self.zones(intervals)
        chances = rule_chances(features, self.parameters)
        for layer in self.parameters.model.layers + learned.layers:
            own = slice(None) if layer.zone is None else zones == layer.zone
            chances[own] = apply_layer(layer, features[own], chances[own])
        return chances


def distances_m(intervals: Array, chances: Array) -> Array:
    """Return the distance covered in each interval.

    Smoothing leaves some jitter, so a step counts only as far as the animal was surely active.
    """
    distances: Array = intervals["step_m"] * np.interp(chances[:, RESTING], (SURELY_ACTIVE, DOUBTFUL), (1, 0))
    return distances
