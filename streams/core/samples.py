"""An accelerometer's samples, and how they are packed into records of `MOTION`.

A record holds samples from one cell of a fixed grid of time, and has that cell's start as its time. So however samples
were batched, all that could be copies of each other reach a stage together.
"""

import numpy as np

from ethostream.streams.core.records import FIXES, MOTION, SAMPLES_A_RECORD
from ethostream.streams.core.rows import Column, Rows, take

AXES, LARGEST_G, FASTEST_HZ = ("x_g", "y_g", "z_g"), 32, 1000
CELL, MILLISECOND, MILLI_G = 5_000_000, 1000, 0.001
SIGN_OF_LIFE_EVERY = 900_000_000
_ORIGIN = ("animal", "device", "claimed", "received", "imports", "undeployed")

SAMPLE = np.dtype([("record", "i8"), ("time", "i8"), ("milli_g", "i2", 3)])
"""One sample, with the index of the record that held it."""


def pack(animals: Column, devices: Column, times: Column, g: Column) -> Rows:
    """Make records of samples that come in any order. `g` has a column for each of the three axes."""
    ticks = (times + MILLISECOND // 2) // MILLISECOND
    cells, offsets = np.divmod(ticks, CELL // MILLISECOND)
    values = np.empty((len(times), 4), "<i2")
    # An empty place is all zeros, so offsets count from 1.
    values[:, 0], values[:, 1:] = offsets + 1, np.rint(g / MILLI_G)
    places = values.view("<i8").ravel()
    other_tag = (np.diff(animals) != 0) | (np.diff(devices) != 0)
    if (np.diff(ticks)[~other_tag] < 0).any() or other_tag.sum() * SAMPLES_A_RECORD > len(times):
        order = np.lexsort((ticks, devices, animals))
        animals, devices, cells, places = animals[order], devices[order], cells[order], places[order]
        other_tag = (np.diff(animals) != 0) | (np.diff(devices) != 0)

    firsts = np.flatnonzero(np.append(len(times) > 0, other_tag | (np.diff(cells) != 0)))
    slots = (np.arange(len(times)) - np.repeat(firsts, np.diff(firsts, append=len(times)))) % SAMPLES_A_RECORD
    starts = np.flatnonzero(slots == 0)
    packed = np.zeros((len(starts), SAMPLES_A_RECORD), "<i8")
    packed[np.cumsum(slots == 0) - 1, slots] = places
    records = MOTION.blank(len(starts))
    records["animal"], records["device"], records["time"] = animals[starts], devices[starts], cells[starts] * CELL
    records["samples"] = packed.view(MOTION.dtype["samples"]).ravel()
    return records


def unpack(records: Rows) -> Rows:
    """The SAMPLE rows in sorted records, by animal and time. Of those of one millisecond, the least counts."""
    places = np.ascontiguousarray(records["samples"]).view("<i8")
    filled = np.flatnonzero(places)
    owners, places = filled // SAMPLES_A_RECORD, places[filled]
    values = places.view("<i2").reshape(-1, 4)
    times = records["time"][owners] + MILLISECOND * (values[:, 0].astype(np.int64) - 1)
    animals = records["animal"][owners]
    if ((np.diff(times) <= 0) & (np.diff(animals) == 0)).any():
        order = np.lexsort((records["undeployed"][owners], records["device"][owners], places, times, animals))
        order = order[np.append(True, (np.diff(times[order]) != 0) | (np.diff(animals[order]) != 0))]
        owners, times, values = owners[order], times[order], values[order]
    samples = np.empty(len(times), SAMPLE)
    samples["record"], samples["time"], samples["milli_g"] = owners, times, values[:, 1:]
    return samples


def is_count(records: Rows) -> Column:
    """Which records hold an activity count or a running total, and no samples."""
    counted: Column = ~np.isnan(records["activity_count"]) | ~np.isnan(records["activity_total"])
    return counted


def signs_of_life(records: Rows) -> Rows:
    """A fix with no position at the start of each quarter of an hour from which a motion sensor has reported.

    By these a collar that has no position is heard, falls silent and has its track ended like any other.
    """
    times = records["time"] // SIGN_OF_LIFE_EVERY * SIGN_OF_LIFE_EVERY
    keys = np.column_stack([times, *(records[name] for name in _ORIGIN)])
    firsts = np.append(len(records) > 0, (keys[1:] != keys[:-1]).any(axis=1))[: len(records)]
    signs = FIXES.adopt(take(records, firsts))
    signs["time"] = times[firsts]
    return signs
