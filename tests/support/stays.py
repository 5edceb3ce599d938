"""Stays that a reader can check by eye, and the patterns that they give."""

import numpy as np

from ethostream.models.parameters import DAY
from ethostream.models.patterns.spots import SPOT
from ethostream.services.pipeline.patterns.patterns_job import PatternsJob
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.job import Snapshot
from ethostream.streams.core.rows import with_finality


def itineraries(*animals):
    """For each animal, the longitude on the equator and the days of each stay. Journeys take a day."""
    rows = []
    for animal, stays in enumerate(animals):
        time = START
        for lon, days in stays:
            rows.append((animal, time, time + days * DAY, lon, 0))
            time += (days + 1) * DAY
    return np.array(rows, SPOT)


def dated(*stays):
    """From the animal, the first day, the day after the last, the longitude and the latitude."""
    rows = [(animal, *np.array([start, end], "M8[us]").astype(int), *place) for animal, start, end, *place in stays]
    return np.array(rows, SPOT)


def outcome(profile, spots, previous=None, groups=None):
    snapshot = Snapshot(with_finality(SPOTS, spots, spots[:0]), groups or {})
    return PatternsJob(profile.patterns, profile.spots).run(snapshot, previous)


def from_scratch(profile, spots):
    return outcome(profile, spots).document
