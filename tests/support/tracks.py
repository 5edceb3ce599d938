"""Tiny tracks that a reader can check by eye."""

import numpy as np
from pyproj import Geod

from ethostream.models.geodesy import EARTH_RADIUS_M
from ethostream.models.parameters import SECOND
from ethostream.services.pipeline.smoother import SmootherStage
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import key_of
from ethostream.streams.core.stage import run_whole

SPHERE = Geod(a=EARTH_RADIUS_M, b=EARTH_RADIUS_M)
HOME = (10.0, 50.0)


def track(metres, every_s=60, seconds=None, origin=HOME, name="a", **fields):
    """Fixes at these metres east and north of the origin."""
    east, north = np.array(metres, float).T
    fixes = FIXES.blank(len(east))
    seconds = np.arange(len(east)) * every_s if seconds is None else np.array(seconds)
    fixes["animal"], fixes["time"], fixes["argos_class"] = key_of(name), START + seconds * SECOND, "G"
    origins = (np.full(len(east), degrees) for degrees in origin)
    fixes["lon"], fixes["lat"], _ = SPHERE.fwd(*origins, np.degrees(np.arctan2(east, north)), np.hypot(east, north))
    for field, value in fields.items():
        fixes[field] = value
    return fixes


def metres_of(rows, origin=HOME):
    origins = (np.full(len(rows), degrees) for degrees in origin)
    bearing, _, distance = SPHERE.inv(*origins, rows["lon"], rows["lat"])
    return np.column_stack([distance * np.sin(np.radians(bearing)), distance * np.cos(np.radians(bearing))])


def metres_apart(rows, others):
    return SPHERE.inv(rows["lon"], rows["lat"], others["lon"], others["lat"])[2]


def jitter(count, scale_m, seed=0):
    return np.random.default_rng(seed).normal(0, scale_m, (count, 2))


def changed(parameters, **changes):
    return type(parameters).model_validate(parameters.model_dump() | changes)


def smoothed(fixes, profile="cattle"):
    return run_whole(SmootherStage(load_profile(profile).smoother), fixes)


def true_activity(simulation, rows):
    """What each row's animal was really doing at the row's middle."""
    truth, found = simulation.activities, np.empty(len(rows), "U8")
    for animal in np.unique(rows["animal"]):
        own, asked = truth[truth["animal"] == animal], rows["animal"] == animal
        middles = (rows["time"][asked] + rows["end"][asked]) // 2
        found[asked] = own["activity"][np.searchsorted(own["time"], middles, "right") - 1].astype(str)
    return found
