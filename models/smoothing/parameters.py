"""The `[smoother]` section of a profile, and the model that is learned from it."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ethostream.models.compiled import Array
from ethostream.models.fix_error import ErrorParameters, mixture_weights
from ethostream.models.parameters import SECOND, Chance, Duration, Parameters, Positive, Share

MOST_GAITS = 3
LORRY_M_S, SPRINT_RATIO = 40.0, 5.0


class Gait(Parameters):
    """One way of moving: a velocity that wanders around zero."""

    speed_m_s: Annotated[float, Field(ge=1e-4, le=1000)]
    """The standard deviation of the velocity along one axis."""
    memory: Duration
    """The time over which the velocity loses its autocorrelation [τ]."""
    share: Positive = 1.0
    """How much of its time the animal spends in this gait, relative to the others."""


class SmootherParameters(Parameters):
    """The settings of the smoother."""

    gaits: Annotated[tuple[Gait, ...], Field(min_length=1, max_length=MOST_GAITS)]
    bout: Duration
    """The time for which a gait tends to last."""
    lag: Duration
    """An estimate is final once three later fixes span this long, or once `lag_fixes` have followed it."""
    lag_fixes: Annotated[int, Field(ge=3, le=64)] = 6
    longest_gap: Duration
    wild_chance: Chance = 1e-3
    """The chance that a fix says nothing about where the animal is."""
    jump_chance: Chance = 1e-6
    """The chance that the animal has been carried off between two fixes."""
    top_speed_m_s: Positive | None = None
    """No jump is faster. By default a lorry's speed, or five times the fastest gait's if that is more."""
    lasting_error: Share = 0.5
    """The part of the error's scale that neighbouring fixes share, so that averaging does not remove it."""
    learn_speeds: bool = True
    """Whether the gaits' speeds are fitted to the population, with those given here as the prior."""
    errors: ErrorParameters = ErrorParameters()

    @model_validator(mode="after")
    def _jumps_are_rarer(self) -> Self:
        if self.jump_chance >= self.wild_chance:
            raise ValueError("jump_chance must be smaller than wild_chance")
        return self

    @property
    def speeds_m_s(self) -> tuple[float, ...]:
        return tuple(gait.speed_m_s for gait in self.gaits)

    def settings(self) -> "SmootherSettings":
        shares = np.array([gait.share for gait in self.gaits])
        return SmootherSettings(
            speeds_m_s=np.array(self.speeds_m_s),
            memories_s=np.array([gait.memory / SECOND for gait in self.gaits]),
            shares=shares / shares.sum(),
            bout_s=self.bout / SECOND,
            lag=self.lag,
            longest_gap=self.longest_gap,
            wild_chance=self.wild_chance,
            jump_chance=self.jump_chance,
            top_speed_m_s=self.top_speed_m_s or max(LORRY_M_S, SPRINT_RATIO * max(self.speeds_m_s)),
            lasting_error=self.lasting_error,
            mixtures=mixture_weights(),
        )


class SmootherSettings(NamedTuple):
    """SmootherParameters in the form that the kernels take."""

    speeds_m_s: Array
    memories_s: Array
    shares: Array
    bout_s: float
    lag: int
    longest_gap: int
    wild_chance: float
    jump_chance: float
    top_speed_m_s: float
    lasting_error: float
    mixtures: Array


class MovementModel(Parameters):
    """A model version of the smoother: the gaits' speeds, as fitted to a population."""

    speeds_m_s: Annotated[tuple[Positive, ...], Field(min_length=1, max_length=MOST_GAITS)]
    prior_m_s: tuple[Positive, ...]
    """The profile's speeds, from which it was fitted."""
    fixes: int
    """How many fixes the model was fitted to."""

    @classmethod
    def unlearned(cls, parameters: SmootherParameters) -> Self:
        """Return the model that has the profile's own speeds."""
        return cls(speeds_m_s=parameters.speeds_m_s, prior_m_s=parameters.speeds_m_s, fixes=0)

    @classmethod
    def parse(cls, parameters: SmootherParameters, text: str) -> Self:
        """Read a stored model, or fall back on the profile's speeds if it does not suit the profile.

        A population can be given a new profile, with gaits of which the stored model says nothing.
        """
        model = cls.model_validate_json(text)
        suits = parameters.learn_speeds and model.prior_m_s == parameters.speeds_m_s
        return model if suits else cls.unlearned(parameters)

    def for_every_gait(self) -> tuple[float, ...]:
        """Return the speeds, with the last repeated until there are MOST_GAITS."""
        return self.speeds_m_s + self.speeds_m_s[-1:] * (MOST_GAITS - len(self.speeds_m_s))
