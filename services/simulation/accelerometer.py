"""A simulated accelerometer on a cow's collar, which sends a burst of samples now and then."""

import numpy as np
from scipy.spatial.transform import Rotation

from ethostream.models.parameters import SECOND
from ethostream.streams.core.rows import Column, Rows, key_of
from ethostream.streams.core.samples import pack

RATE_HZ, BURST_S, NOISE_G = 10, 5, 0.004
LYING_DEAD = 3
"""A further code beside those of the behaviours."""
# For walking, foraging, resting and lying dead: the head's pitch, a rhythm's frequency and its size forward, sideways
# and up, and the size of irregular jerks.
PITCH_RAD = np.array([0.1, 0.9, 0.0, 0.3])
RHYTHM_HZ = np.array([1.7, 1.0, 1.1, 0.0])
RHYTHM_G = np.array([[0.12, 0.06, 0.17], [0.25, 0.15, 0.08], [0.02, 0.03, 0.02], [0, 0, 0]])
JERKS_G = np.array([0.07, 0.13, 0.02, 0.0])


def bursts(name: str, starts: Column, doings: Column, rng: np.random.Generator, seconds: int = BURST_S) -> Rows:
    """Simulate a burst from each start, in which the animal does one thing. Each collar hangs in a way of its own."""
    count, offsets = len(starts), np.arange(seconds * RATE_HZ) / RATE_HZ
    alive, vigour = doings != LYING_DEAD, rng.lognormal(0, 0.25, (count, 1, 1))
    hertz, phases = RHYTHM_HZ[doings] * rng.lognormal(0, 0.15, count), rng.uniform(0, 2 * np.pi, (count, 1, 3))
    rhythm = RHYTHM_G[doings, None] * np.sin(2 * np.pi * hertz[:, None, None] * offsets[:, None] + phases)
    pitch = PITCH_RAD[doings] + alive * rng.normal(0, 0.2, count)
    gravity = np.column_stack([np.sin(pitch), np.zeros(count), np.cos(pitch)])
    felt = gravity[:, None] + vigour * (rhythm + JERKS_G[doings, None, None] * rng.normal(size=rhythm.shape))
    values = Rotation.from_quat(rng.normal(size=4)).apply(felt.reshape(-1, 3))
    times = (starts[:, None] + np.rint(SECOND * offsets).astype(np.int64)).ravel()
    animals = np.full(len(times), key_of(name))
    return pack(animals, np.zeros_like(animals), times, values + rng.normal(0, NOISE_G, values.shape))
