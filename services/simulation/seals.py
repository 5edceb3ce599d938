"""Simulated seals that move by the models of Bestley et al. 2016, with Argos tags."""

from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.parameters import DAY, HOUR, MINUTE, SECOND
from ethostream.models.states.haulouts import COUNTER_PERIOD
from ethostream.models.states.parameters import DIRECTED, INACTIVE, RESIDENT, STATES, Formulation
from ethostream.services.simulation import tracks
from ethostream.services.simulation.tracks import START, Simulation, Track
from ethostream.streams.core.records import DIVES, FIXES, HAULOUTS

COLONY = (76.0, -66.5)
STEP = 6 * HOUR
FIXES_A_DAY = 12
HOURS_AT_SEA, HOURS_HAULED_OUT = 30.0, 8.0
DIVE_SHARES = {DIRECTED: 0.35, RESIDENT: 0.55, INACTIVE: 0.0}
LARGEST_DIVE_SHARE, STEPS_WITHOUT_DIVING = 0.6, 0.4


class Seals(NamedTuple):
    """The true parameters of simulated seals. Triples are directed, resident, inactive."""

    formulation: Formulation = "haulout"
    persistence: tuple[float, float, float] = (0.8, 0.45, 0.1)
    turn_rad: tuple[float, float, float] = (0.0, np.pi, np.pi)
    directed_chance: tuple[float, float, float] = (0.8, 0.15, 0.15)
    inactive_chance: tuple[float, float, float] = (0.3, 0.1, 0.9)
    process_m: float = 4500.0
    error_factors: tuple[float, float] = (1.0, 1.8)
    """Each tag's errors are larger than their class says by a factor in this range."""
    individuality: float = 0.0
    """The standard deviation between animals of the log of the time between haulouts."""
    lost_share: float = 0.0
    """The share of the haulout records that is lost. Tags that lose some have a counter."""


def simulate_seals(
    animals: int, days: float, rng: np.random.Generator, start: int = START, seals: Seals | None = None
) -> Simulation:
    """Simulate the Argos fixes, haulouts and dive summaries of seals from one colony."""
    borders = start // STEP * STEP + STEP * np.arange(max(round(days * DAY / STEP), 1) + 1)
    return Simulation([_seal(f"seal-{index + 1:02}", borders, seals or Seals(), rng) for index in range(animals)])


def _seal(name: str, borders: Array, seals: Seals, rng: np.random.Generator) -> Track:
    hours_at_sea = HOURS_AT_SEA * (rng.lognormal(0, seals.individuality) if seals.individuality else 1)
    starts, ends = _haulouts(borders[0], borders[-1], hours_at_sea, rng)
    overlaps = np.minimum(borders[1:, None], ends) - np.maximum(borders[:-1, None], starts)
    ancillary, diving = np.maximum(overlaps, 0).sum(axis=1) / STEP, None
    if seals.formulation == "activity":
        dives = rng.random(len(ancillary)) > STEPS_WITHOUT_DIVING
        diving = dives * rng.uniform(0.01, LARGEST_DIVE_SHARE, len(dives))
        ancillary = np.where(dives, 0.5 * (1 - diving / LARGEST_DIVE_SHARE), 1)
    nodes, states = _move(ancillary, seals, rng)

    seconds = (borders[-1] - borders[0]) // SECOND
    times = borders[0] + SECOND * np.unique(rng.integers(seconds, size=1 + seconds * FIXES_A_DAY // 86_400))
    metres = np.column_stack([np.interp(times, borders, nodes.real), np.interp(times, borders, nodes.imag)])
    positions = tracks.true_positions(name, times, COLONY, metres)
    if diving is None:
        diving = np.array([DIVE_SHARES[state] for state in states]) * rng.uniform(0.6, 1.3, len(states))
    haulouts = tracks.spans(HAULOUTS, name, starts, ends)
    if seals.lost_share:
        haulouts["first_number"] = haulouts["last_number"] = np.arange(len(haulouts)) % COUNTER_PERIOD
        haulouts = haulouts[rng.random(len(haulouts)) > seals.lost_share]
    records = {
        FIXES.name: tracks.argos_fixes(positions, rng.uniform(*seals.error_factors), rng),
        HAULOUTS.name: haulouts,
        DIVES.name: tracks.spans(DIVES, name, borders[:-1], borders[1:], dive_fraction=diving.round(3)),
    }
    return Track(name, records, positions, tracks.true_activities(name, borders, states, STATES))


def _haulouts(start: int, end: int, hours_at_sea: float, rng: np.random.Generator) -> tuple[Array, Array]:
    bouts = (end - start) // (10 * HOUR) + 1
    hours = rng.gamma(3, np.array([hours_at_sea, HOURS_HAULED_OUT]) / 3, (bouts, 2))
    starts, ends = (start + MINUTE * np.cumsum(np.ceil(60 * hours).astype(int))).reshape(-1, 2).T
    return starts[ends < end], ends[ends < end]


def _move(ancillary: Array, seals: Seals, rng: np.random.Generator) -> tuple[Array, Array]:
    """Simulate the position at each step's border, as a complex number of metres, and each step's state."""
    nodes, states, move, state = [complex(*rng.normal(0, 20_000, 2))], [], 0j, RESIDENT
    for share in ancillary:
        directed, inactive = seals.directed_chance[state], seals.inactive_chance[state]
        chances = {
            "two-state": [directed, 1 - directed, 0],
            "three-state": [directed, (1 - directed) * (1 - inactive), (1 - directed) * inactive],
            "haulout": [(1 - share) * directed, (1 - share) * (1 - directed), share],
            "activity": [directed, (1 - directed) * (1 - share), (1 - directed) * share],
        }
        state = rng.choice(3, p=chances[seals.formulation])
        move *= seals.persistence[state] * np.exp(1j * seals.turn_rad[state])
        move += complex(*rng.normal(0, seals.process_m, 2))
        nodes.append(nodes[-1] + move)
        states.append(state)
    return np.array(nodes), np.array(states)
