"""Simulated motion sensors. Times are hours from the start of the simulations."""

import numpy as np

from ethostream.models.behaviour.parameters import FORAGING, RESTING
from ethostream.models.parameters import HOUR, SECOND
from ethostream.services.simulation.accelerometer import LYING_DEAD, bursts
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.records import FIXES, MOTION
from ethostream.streams.core.rows import join, key_of
from ethostream.streams.core.samples import MILLI_G, is_count, pack, signs_of_life, unpack


def times_of(hours):
    return START + np.rint(np.asarray(hours) * HOUR).astype(np.int64)


def routine(hours, dies=np.inf):
    """An animal feeds for two hours in every four."""
    return np.where(hours >= dies, LYING_DEAD, np.where(hours % 4 < 2, FORAGING, RESTING))


def accelerometer(name, hours, doings=None, seconds=4):
    doings = routine(hours) if doings is None else doings
    return bursts(name, times_of(hours), doings, np.random.default_rng(key_of(name)), seconds)


def counter(name, hours, doings=None, unit=1.0, field="activity_count"):
    """Each count is of the time before it."""
    doings = routine(hours - 1e-6) if doings is None else doings
    records = MOTION.blank(len(hours))
    records["animal"], records["time"] = key_of(name), times_of(hours)
    records[field] = unit * np.random.default_rng(key_of(name)).poisson(np.array([150, 80, 4, 0])[doings])
    return records


def sampled(values, rate_hz=10, start_s=0.0, name="a"):
    """Records of samples in g that follow each other evenly."""
    times = START + np.rint(SECOND * (start_s + np.arange(len(values)) / rate_hz)).astype(np.int64)
    return pack(np.full(len(times), key_of(name)), np.zeros(len(times), int), times, np.asarray(values, float))


def torn(records, rng):
    """The same readings in other records: the samples are dealt into three heaps, and some into two of them."""
    samples = unpack(records)
    parts, heaps = [records[is_count(records)]], rng.random(len(samples))
    for low, high in ((0, 0.4), (0.3, 0.7), (0.7, 1)):
        own = rng.permutation(samples[(heaps >= low) & (heaps < high)])
        holders = records[["animal", "device"]][own["record"]]
        parts.append(pack(holders["animal"], holders["device"], own["time"], own["milli_g"] * MILLI_G))
    return join(parts)


def as_stored(records):
    """Records as the intake keeps them, with the signs of life that motion reports bring."""
    if MOTION.name not in records:
        return records
    motion = deduplicate(MOTION, records[MOTION.name])
    fixes = deduplicate(FIXES, join([records.get(FIXES.name, FIXES.blank()), signs_of_life(motion)]))
    return records | {MOTION.name: motion, FIXES.name: fixes}
