"""The behaviours, and the `[classifier]` section of a profile."""

from typing import Annotated

from pydantic import Field

from ethostream.models.behaviour.habitats import Habitat
from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.models.parameters import MINUTE, SECOND, Duration, Parameters, Positive

BEHAVIOURS = ("walking", "foraging", "resting")
# They index the stored `chances`, so they must never change.
WALKING, FORAGING, RESTING = 0, 1, 2
RESTING_G = 0.1


class ClassifierParameters(Parameters):
    """The settings of the behaviour classifier."""

    shortest_interval: Annotated[Duration, Field(ge=2 * SECOND)]
    """Faster fixes are pooled into intervals of at least this length."""
    shortest_gap: Duration
    """A silence is a gap when it lasts this long and six of the device's usual intervals."""
    longest_gap: Duration
    """A longer silence is a gap..."""
    gaps_follow_fix_rate: bool = False
    """...unless this is set and the device's fix rate or schedule explains it."""
    walking_m_per_min: Positive
    """Without labels, an animal that gains ground faster than this is walking."""
    resting_noise_ratio: Positive = 1.0
    """Without labels, an animal is resting when it shifts less than this many times what a still device would."""
    resting_g: Positive = RESTING_G
    """Without labels, an animal with an accelerometer is resting when its mean dynamic acceleration is lower."""
    coarse_beyond: Duration = 10 * MINUTE
    """A walk is lost in a longer interval, which therefore tells only active from resting."""
    checked_against_labels: bool = True
    """Whether the rule was validated for this animal. If not, a run without labels or a model says so."""
    zones: tuple[Habitat, ...] = Field(default=(), repr=False)
    """Habitats that get a model of their own. Where they overlap, the first counts."""
    model: BehaviourModel = Field(default=BehaviourModel(), repr=False)
    """A model learned elsewhere. It corrects the rule, and is corrected by the population's own labels."""
