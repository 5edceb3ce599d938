"""One Gibbs chain for the model of Bestley et al. 2016.

A sweep draws the path, the errors, the states and the parameters, each given all the rest.

The priors are weak, and none depends on the profile:

    γ   uniform; where Σ is shared, it falls from directed to inactive, which keeps the states from swapping
    θ   von Mises around straight ahead for directed, else uniform
    Σ   inverse gamma, worth one move as small as a good fix's error; where not shared, it falls in γ's place,
        and an inactive animal has no persistence
    q   uniform
    ψ   gamma around the population's, which is itself estimated
"""

import math

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from ethostream.models.compiled import Array
from ethostream.models.fix_error import COMPONENTS
from ethostream.models.states.fitting import hidden
from ethostream.models.states.fitting.tracks import StepGrid
from ethostream.models.states.parameters import DIRECTED, INACTIVE, RESIDENT, SENSOR_FIRST, Movement, TrackerParameters

DIRECTED_CONCENTRATION = 4.0
PRECISION_SHAPE = 3.0
LARGEST_PRECISION = 100.0
LARGEST_PERSISTENCE = 0.995
SWAP = np.array([RESIDENT, DIRECTED, INACTIVE])
RUNS_OF_STATES = [slice(first, last) for first in range(3) for last in range(first + 1, 4)]


class GibbsChain:
    """A chain's present draw of every unknown, and how often each step has been in each state."""

    def __init__(
        self, tracks: StepGrid, parameters: TrackerParameters, start: Movement, rng: np.random.Generator
    ) -> None:
        settings = parameters.settings()
        self.tracks, self.rng, self.shares_process = tracks, rng, parameters.shares_process
        self.formulation, self.mixtures = settings.formulation, settings.mixtures.reshape(-1, COMPONENTS)
        self.owners = tracks.readings["animal"].copy()
        self.reading_counts = np.bincount(self.owners, minlength=len(tracks.animals))
        self.least_variance = float(np.quantile(tracks.readings["scale_squared"], 0.25))
        self.vague_variance = 100 * (float(np.mean(tracks.moves_m**2)) + self.least_variance)

        self.persistence, self.turn_rad = np.array(start.persistence), np.array(start.turn_rad)
        self.process_variance = np.square(start.process_m, dtype=float)
        self.directed_chance, self.inactive_chance = np.array(start.directed_chance), np.array(start.inactive_chance)
        # From one fix to the next, error cannot be told from a small move. The smoother's scale for it then holds.
        self.fits_precision = np.median(tracks.steps["stretch"]) <= 1
        self.error_precision = start.error_precision if self.fits_precision else parameters.error_precision
        self.animal_precision = np.full(len(tracks.animals), self.error_precision)
        self.reading_precision = 1 / tracks.readings["scale_squared"]
        self.states = np.full(len(tracks.steps), DIRECTED)
        self.visits = np.zeros((len(tracks.steps), 3))
        self.layout = np.dtype(
            [
                *((name, "f8", 3) for name in Movement.model_fields if name != "error_precision"),
                ("error_precision", "f8"),
                ("animal_precision", "f8", (len(tracks.animals),)),
                ("shares", "f8", 3),
            ]
        )

    def run(self, sweeps: int) -> Array:
        """Run further sweeps.

        Returns a row for each: the fields of `Movement`, each animal's precision and each state's share.
        """
        draws, firsts = [], 3 * np.arange(len(self.states))
        for _ in range(sweeps):
            draws.append(self._sweep())
            self.visits.ravel()[firsts + self.states] += 1
        return np.array(draws, self.layout)

    def _sweep(self) -> tuple[Array | float, ...]:
        steps, readings, rng = self.tracks.steps, self.tracks.readings, self.rng
        motion = self.persistence * np.exp(1j * self.turn_rad), self.process_variance
        precisions = self.reading_precision * self.animal_precision[self.owners]
        band, information = hidden.path_equations(
            steps, self.states, *motion, self.vague_variance, readings, precisions
        )
        path = hidden.draw_path(band, information, rng.standard_normal(len(information))).view(complex)

        squares = np.zeros(len(self.animal_precision))
        self.reading_precision = hidden.draw_errors(
            readings, path, self.animal_precision, self.mixtures, rng.random(len(readings)), squares
        )
        if self.fits_precision:
            self._draw_precisions(squares)

        switching = self.directed_chance, self.inactive_chance
        self.states = hidden.draw_states(steps, path, *motion, self.formulation, *switching, rng.random(len(steps)))
        moves, switches = np.zeros(3, hidden.MOVES), np.zeros((3, 3))
        hidden.count_moves(steps, self.states, path, moves, switches)
        if self.shares_process and _directed_and_resident_are_swapped(moves):
            self.states, moves, switches = SWAP[self.states], moves[SWAP], switches[SWAP][:, SWAP]
        self._draw_carry(moves)
        self._draw_process(moves)
        self._draw_switching(switches)
        return (
            self.persistence,
            self.turn_rad,
            np.sqrt(self.process_variance),
            self.directed_chance,
            self.inactive_chance,
            self.error_precision,
            self.animal_precision,
            np.bincount(self.states, minlength=3) / len(steps),
        )

    def _draw_precisions(self, squares: Array) -> None:
        rates = PRECISION_SHAPE / self.error_precision + squares / 2
        drawn = self.rng.standard_gamma(PRECISION_SHAPE + self.reading_counts / 2) / rates
        # Loggers that repeat their last position would otherwise have no error at all.
        self.animal_precision = np.minimum(drawn, LARGEST_PRECISION)
        total = PRECISION_SHAPE * float(self.animal_precision.sum())
        self.error_precision = total / self.rng.standard_gamma(PRECISION_SHAPE * len(squares))

    def _draw_carry(self, moves: Array) -> None:
        information = moves["products"] / self.process_variance
        heading = self.persistence * information + [DIRECTED_CONCENTRATION, 0, 0]
        self.turn_rad = self.rng.vonmises(np.angle(heading), np.abs(heading))

        along = (information * np.exp(-1j * self.turn_rad)).real.tolist()
        weights = (moves["previous_squares"] / self.process_variance + 1e-6).tolist()
        if self.shares_process:
            self._draw_ordered_persistence(along, weights)
        else:
            self.persistence, self.turn_rad[INACTIVE] = np.zeros(3), 0.0
            for state in (DIRECTED, RESIDENT):
                mean, deviation = along[state] / weights[state], weights[state] ** -0.5
                self.persistence[state] = truncated_normal(mean, deviation, 0, LARGEST_PERSISTENCE, self.rng.random())

    def _draw_ordered_persistence(self, along: list[float], weights: list[float]) -> None:
        """Draw γ so that it falls from directed to inactive.

        Neighbours also move together, or two that the order presses against each other would hardly move at all.
        """
        values = [LARGEST_PERSISTENCE, *self.persistence.tolist(), 0.0]
        for run in RUNS_OF_STATES:
            states, weight = range(run.start, run.stop), sum(weights[run])
            mean = sum(along[state] - weights[state] * values[state + 1] for state in states) / weight
            room = values[run.stop + 1] - values[run.stop], values[run.start] - values[run.start + 1]
            shift = truncated_normal(mean, weight**-0.5, *room, self.rng.random())
            for state in states:
                values[state + 1] += shift
        self.persistence = np.array(values[1:4])

    def _draw_process(self, moves: Array) -> None:
        along = (moves["products"] * np.exp(-1j * self.turn_rad)).real
        squares = moves["squares"] - 2 * self.persistence * along + self.persistence**2 * moves["previous_squares"]
        if self.shares_process:
            shared = (self.least_variance + squares.sum() / 2) / self.rng.standard_gamma(1 + moves["count"].sum())
            self.process_variance = np.full(3, shared)
            return
        drawn = (self.least_variance + squares / 2) / self.rng.standard_gamma(1 + moves["count"])
        values = [math.inf, *self.process_variance.tolist(), 0.0]
        for state in range(3):
            if values[state + 2] <= drawn[state] <= values[state]:
                values[state + 1] = drawn[state]
        self.process_variance = np.array(values[1:4])

    def _draw_switching(self, switches: Array) -> None:
        declined = switches[:, RESIDENT] + (0 if self.formulation == SENSOR_FIRST else switches[:, INACTIVE])
        self.directed_chance = self.rng.beta(1 + switches[:, DIRECTED], 1 + declined)
        self.inactive_chance = self.rng.beta(1 + switches[:, INACTIVE], 1 + switches[:, RESIDENT])


def _directed_and_resident_are_swapped(moves: Array) -> bool:
    """Detect label switching.

    From a poor start, the reversals can come to be called directed, and no single draw leads out of that.
    """
    forward = moves["products"].real / (moves["previous_squares"] + 1e-9)
    return bool(forward[RESIDENT] > max(forward[DIRECTED], 0))


def truncated_normal(mean: float, deviation: float, low: float, high: float, uniform: float) -> float:
    """Return a truncated normal's quantile, exact far into either tail.

    scipy.stats would cost more than the rest of a sweep.
    """
    if mean < (low + high) / 2:
        return -truncated_normal(-mean, deviation, -high, -low, 1 - uniform)
    below, above = log_ndtr((low - mean) / deviation), log_ndtr((high - mean) / deviation)
    share = max(uniform + (1 - uniform) * math.exp(below - above), 1e-300)
    return min(max(mean + deviation * float(ndtri_exp(above + math.log(share))), low), high)
