"""A learned classifier as plain data: softmax layers, each of which corrects what the rule and earlier layers say."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.windows import MOTION_FEATURES
from ethostream.models.parameters import Parameters, Positive, Share

HINGES = (-1.0, 0.0, 1.0)
TERMS_A_FEATURE = 1 + len(HINGES)

Number = Annotated[float, Field(ge=-1e6, le=1e6)]


def terms_for(features: int) -> int:
    return features * TERMS_A_FEATURE + 1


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

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of its features."""
        return FEATURES


class SensorLayer(Layer):
    """A layer for the windows of a motion sensor. One with features of positions too applies only between fixes."""

    usual_minutes: tuple[Positive, Positive] | None = None  # type: ignore[assignment]
    sensor: Literal["samples", "counts"]
    usual_seconds: tuple[Positive, Positive]
    """The range of the times between the sensor's readings that the layer learned from."""
    features: tuple[str, ...]

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.features


class BehaviourModel(Parameters):
    """A model version of the classifier: its layers in the order of use, and the features that they take."""

    features: tuple[str, ...] = FEATURES
    layers: tuple[Layer, ...] = ()
    sensor_layers: tuple[SensorLayer, ...] = ()

    @property
    def every_layer(self) -> tuple[Layer, ...]:
        return self.layers + self.sensor_layers

    @model_serializer(mode="wrap")
    def _without_absent_sensor(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # Stored profiles and versions are compared as JSON, so one without a sensor must read as it always has.
        return {key: value for key, value in dump(self).items() if value or key != "sensor_layers"}

    @model_validator(mode="after")
    def _fits_the_features(self) -> Self:
        taken = {name for layer in self.sensor_layers for name in layer.features}
        if self.features != FEATURES or not taken <= {*FEATURES, *MOTION_FEATURES}:
            raise ValueError("the model was learned from other features")
        for layer in self.every_layer:
            whole = all(len(weights) == terms_for(len(layer.inputs)) for weights in layer.weights.values())
            if not whole or not len(layer.means) == len(layer.scales) == len(layer.inputs):
                raise ValueError("a layer's numbers do not match the model's features")
        return self
