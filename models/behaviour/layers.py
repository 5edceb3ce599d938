"""A learned classifier as plain data: softmax layers, each of which corrects what the rule and earlier layers say."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.parameters import Parameters, Positive, Share

HINGES = (-1.0, 0.0, 1.0)
TERMS_A_FEATURE = 1 + len(HINGES)
TERMS = len(FEATURES) * TERMS_A_FEATURE + 1

Number = Annotated[float, Field(ge=-1e6, le=1e6)]


class Layer(Parameters):
    """One softmax regression, with the scaling of its features and the conditions under which it applies."""

    zone: str | None = None
    """The habitat in which the layer applies. An empty name means outside all habitats, and None everywhere."""
    trust: Share
    """The layer's weight in the blend with the rule and the layers under it."""
    examples: int
    usual_minutes: tuple[Positive, Positive]
    """The range of the times between fixes that the layer learned from."""
    means: tuple[Number, ...]
    scales: tuple[Positive, ...]
    weights: Annotated[dict[Literal["walking", "foraging", "resting"], tuple[Number, ...]], Field(min_length=2)]
    """The coefficients of each behaviour that had enough examples: for each feature and its hinges, then a constant."""


class BehaviourModel(Parameters):
    """A model version of the classifier: its layers in the order of use, and the features that they take."""

    features: tuple[str, ...] = FEATURES
    layers: tuple[Layer, ...] = ()

    @model_validator(mode="after")
    def _fits_the_features(self) -> Self:
        if self.features != FEATURES:
            raise ValueError("the model was learned from other features")
        for layer in self.layers:
            whole = all(len(weights) == TERMS for weights in layer.weights.values())
            if not whole or not len(layer.means) == len(layer.scales) == len(FEATURES):
                raise ValueError("a layer's numbers do not match the model's features")
        return self
