"""How animals move and switch state under each model version, in the form that the kernels take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.parameters import Positive
from ethostream.models.states.parameters import SENSOR_FIRST, THREE_STATE, TWO_STATE, Movement

UNFITTED_DOUBT = 0.5

MOTION = np.dtype(
    [
        ("version", "i8"),
        ("applies_from", "i8"),
        ("turn_cos", "f8", 3),  # times the persistence
        ("turn_sin", "f8", 3),
        ("process_variance", "f8", 3),
        ("directed_chance", "f8", 3),
        ("inactive_chance", "f8", 3),
        ("error_precision", "f8"),
        ("known", "i8", 2),  # where in `MotionVersions.animals` its animals start and stop
    ]
)


class StateModel(Movement):
    """A model version of the tracker."""

    animal_precision: dict[int, Positive]
    """Each fitted animal's own precision, which takes the place of `error_precision`."""
    doubt: tuple[float, float, float]
    """The standard deviation by which the uncertainty of these values shifts the log-odds of each state."""


class MotionVersions(NamedTuple):
    """All model versions of the tracker, with the error precisions of the animals that each was fitted to."""

    motions: Array
    """A MOTION row for each version, oldest first. The first is the profile's."""
    animals: Array
    precisions: Array


def motion_versions(profile: Movement, versions: Sequence[tuple[int, int, StateModel]]) -> MotionVersions:
    """Pack the profile's values and the model versions for the kernels.

    Each version is its number, the time from which it applies, and its model.
    """
    motions = [_motion(0, np.iinfo(np.int64).min, profile, (0, 0))]
    known: list[tuple[int, float]] = []
    for number, applies_from, model in versions:
        motions.append(_motion(number, applies_from, model, (len(known), len(known) + len(model.animal_precision))))
        known += sorted(model.animal_precision.items())
    animals, precisions = [animal for animal, _ in known], [precision for _, precision in known]
    return MotionVersions(np.array(motions, MOTION), np.array(animals, np.int64), np.array(precisions, float))


def _motion(version: int, applies_from: int, movement: Movement, known: tuple[int, int]) -> tuple[object, ...]:
    carry = np.array(movement.persistence) * np.exp(1j * np.array(movement.turn_rad))
    switching = movement.directed_chance, movement.inactive_chance
    variance = np.square(movement.process_m)
    return version, applies_from, carry.real, carry.imag, variance, *switching, movement.error_precision, known


@lean_kernel
def motion_at(versions: MotionVersions, time: int) -> Record:
    """Return the MOTION row of the version that applies at this time."""
    index = len(versions.motions) - 1
    while versions.motions[index]["applies_from"] > time:
        index -= 1
    return versions.motions[index]


@lean_kernel
def stretch_motion(stretched: Array, motion: Record, stretch: float, previous_stretch: float) -> Record:
    """Return the motion, written to `stretched[0]`, for a move and a move before it of other lengths of time."""
    stretched[0] = motion
    for state in range(3):
        stretched[0]["process_variance"][state] *= stretch**2
        stretched[0]["turn_cos"][state] *= stretch / previous_stretch
        stretched[0]["turn_sin"][state] *= stretch / previous_stretch
    return stretched[0]


@lean_kernel
def precision_of(versions: MotionVersions, motion: Record, animal: int) -> float:
    """Return the animal's error precision under this version, or the population's if it was not in the fit."""
    for index in range(motion["known"][0], motion["known"][1]):
        if versions.animals[index] == animal:
            return float(versions.precisions[index])
    return float(motion["error_precision"])


@lean_kernel
def switch_chances(formulation: int, directed: float, inactive: float, ancillary: float) -> tuple[float, float, float]:
    """Return the probability of each state, given the previous state's `directed_chance` and `inactive_chance`."""
    if formulation == SENSOR_FIRST:
        return (1 - ancillary) * directed, (1 - ancillary) * (1 - directed), ancillary
    idle = 0.0 if formulation == TWO_STATE else inactive if formulation == THREE_STATE else ancillary
    return directed, (1 - directed) * (1 - idle), (1 - directed) * idle
