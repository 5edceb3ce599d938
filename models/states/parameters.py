"""The hidden states, and the `[tracker]` section of a profile. The model's symbols are in brackets."""

import math
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from ethostream.models.compiled import Array
from ethostream.models.fix_error import mixture_weights
from ethostream.models.parameters import Chance, Duration, Parameters, Positive, Share

STATES = ("directed", "resident", "inactive")
# They are stored in particles, and index stored arrays and model versions, so they must never change.
DIRECTED, RESIDENT, INACTIVE = 0, 1, 2

Formulation = Literal["two-state", "three-state", "haulout", "activity"]
FORMULATIONS: tuple[Formulation, ...] = ("two-state", "three-state", "haulout", "activity")
TWO_STATE, THREE_STATE, SENSOR_FIRST, MOVEMENT_FIRST = 0, 1, 2, 3

LEAST_FREEDOM = 2.0

Persistence = Annotated[float, Field(ge=0, lt=1)]


class Movement(Parameters):
    """The parameters of the state model that can be fitted. Triples are directed, resident, inactive."""

    persistence: tuple[Persistence, Persistence, Persistence] = (0.7, 0.3, 0.1)
    """The share of one move that the next repeats [γ]."""
    turn_rad: tuple[float, float, float] = (0.0, math.pi, math.pi)
    """The angle by which that share is turned, anticlockwise [θ]."""
    process_m: tuple[Positive, Positive, Positive]
    """The standard deviation, along one axis, of what is new in a move [Σ]. Three equal values are fitted as one."""
    directed_chance: tuple[Chance, Chance, Chance] = (0.7, 0.2, 0.2)
    """The chance of going directed, after each state [q]."""
    inactive_chance: tuple[Chance, Chance, Chance] = (0.2, 0.2, 0.7)
    """Three-state only: the chance of going inactive if not directed, after each state."""
    error_precision: Positive = 1.0
    """The factor on the precision of every fix [ψ]."""


class TrackerParameters(Movement):
    """The settings of the tracker and its fit, with the movement that holds until there is a fit."""

    formulation: Formulation
    """How states switch.

    With "haulout" the sensor decides first and movement divides the rest; with "activity" it is the other way.
    """
    step: Duration
    steps_follow_fix_rate: bool = False
    """Whether a device that gives less than a fix a step has one step from each fix to the next."""
    longest_gap: Duration
    gaps_follow_fix_rate: bool = False
    """Whether a longer silence is still no gap if the device's fix rate or schedule explains it."""
    fit: bool = True
    """Whether the movement is estimated from the data. The profile's values hold until it is."""
    sweeps: Annotated[int, Field(ge=100, le=100_000)] = 500
    """The length of each of the fit's two chains. They go on to four times as many if they do not agree."""
    unreported_inactive: Share
    """The ancillary value for time that no record covers, until the animal has shown its usual one."""
    usual_haulout_share: Chance = 0.2
    """The prior for an animal's usual share of time hauled out, until its own records outweigh it."""
    largest_dive_share: Annotated[float, Field(gt=0, le=1)] = 0.6
    """An animal's largest share of diving, until it has shown a larger one [Dmax]."""
    detour_m: Annotated[float, Field(ge=0)] = 0.0
    """How far the animal strays from a straight line within a step. It counts as further error."""
    fixes_per_step: Annotated[int, Field(ge=2, le=256)] = 24
    """More fixes than this in one step are pooled."""
    particles: Annotated[int, Field(ge=8, le=8192)] = 256
    lag_steps: Annotated[int, Field(ge=1, le=31)] = 4
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sorted(self.persistence, reverse=True) != list(self.persistence):
            raise ValueError("persistence must fall from directed to resident to inactive")
        if not self.step <= self.longest_gap <= 1000 * self.step:
            raise ValueError("longest_gap must be between one step and a thousand")
        return self

    @property
    def shares_process(self) -> bool:
        """Whether all states have the same process noise, which is then fitted as one."""
        return len(set(self.process_m)) == 1

    def settings(self) -> "TrackerSettings":
        return TrackerSettings(
            formulation=FORMULATIONS.index(self.formulation),
            step=self.step,
            steps_follow_fix_rate=self.steps_follow_fix_rate,
            longest_gap=self.longest_gap,
            gaps_follow_fix_rate=self.gaps_follow_fix_rate,
            unreported_inactive=self.unreported_inactive,
            largest_dive_share=self.largest_dive_share,
            detour_variance=self.detour_m**2,
            seed=self.seed,
            mixtures=mixture_weights(LEAST_FREEDOM),
        )


class TrackerSettings(NamedTuple):
    """TrackerParameters in the form that the kernels take."""

    formulation: int
    step: int
    steps_follow_fix_rate: bool
    longest_gap: int
    gaps_follow_fix_rate: bool
    unreported_inactive: float
    largest_dive_share: float
    detour_variance: float
    seed: int
    mixtures: Array
