"""The posterior of a stretch of track at any times: filterpy's Kalman filter and Rauch-Tung-Striebel smoother.

The state is a position and a velocity in metres along the Earth's three axes, so a track of any extent needs no map
projection. Draws are sampled backwards from the same gains (Frühwirth-Schnatter 1994; Carter and Kohn 1994).
"""

from collections.abc import Sequence

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Array
from ethostream.models.fix_error import FIRST_ARGOS_CLASS, GPS
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import motion
from ethostream.models.smoothing.positions import TAIL_FACTORS
from ethostream.models.smoothing.whole_track import Account

AXES = 3
OBSERVED = np.eye(AXES, 2 * AXES)
VAGUE = 1e6
PATHS_AT_ONCE = 32


class TrackPosterior:
    """Where an animal was at some times between its first and its last fix, given all of them."""

    def __init__(self, positions: Array, account: Account, lasting_error: float, times: Array) -> None:
        """Take POSITION rows with their account, and the rising times that are asked for."""
        from filterpy.kalman import batch_filter, rts_smoother  # Slow to import.

        self.times, fix_times = times, positions["time"]
        # A node is a fix, or a time that is asked for and has no fix.
        merged = np.concatenate([fix_times, np.setdiff1d(times, fix_times)])
        order = np.argsort(merged, kind="stable")
        node_times, is_fix = merged[order], order < len(positions)
        next_fix: Array = np.cumsum(is_fix) - is_fix
        self.asked = np.searchsorted(node_times, times, "right") - 1

        places = EARTH_RADIUS_M * to_vectors(positions["raw_lon"].copy(), positions["raw_lat"].copy())
        self.origin, errors = places[0], _error_covariances(positions, account.error_variances)
        observations = [
            place if seen else None for place, seen in zip(places[next_fix] - places[0], is_fix, strict=True)
        ]
        self.moves, noises = _motion(node_times, next_fix, account)
        start = np.diag(np.repeat([VAGUE * errors[0].trace(), account.speeds_m_s[0] ** 2], AXES))
        self.filtered, self.filtered_covariances, _, _ = batch_filter(
            np.zeros(2 * AXES), start, observations, self.moves, noises, [OBSERVED] * len(order), errors[next_fix]
        )
        # The smoother wants the move that leaves each node, and the filter the one that leads to it.
        self.means, self.covariances, self.gains, self.predicted_covariances = rts_smoother(
            self.filtered, self.filtered_covariances, np.roll(self.moves, -1, 0), np.roll(noises, -1, 0)
        )

        at_fixes = self.covariances[is_fix, :AXES, :AXES].trace(axis1=1, axis2=2) / AXES
        lasting = (lasting_error * positions["error_scale_m"].min(axis=1)) ** 2
        kinds = np.minimum(positions["error_kind"], FIRST_ARGOS_CLASS)
        tails = np.where(kinds == GPS, 1.0, np.take(TAIL_FACTORS, kinds))
        self.at_fixes, self.lasting, self.tails = (
            np.interp(times, fix_times, each) for each in (at_fixes, lasting, tails)
        )

    def places(self) -> Array:
        """Return the mean at each time, as a row of longitude and latitude."""
        return _degrees(self.origin + self.means[self.asked, :AXES])

    def radii95_m(self) -> tuple[Array, Array]:
        """Return the two parts of each 95% radius, which add in quadrature: of the fixes' errors, and of the movement.

        The first holds the error that neighbouring fixes share, and for Argos the smoother's heavy tails.
        """
        level = _east_and_north(*self.places().T)
        plane = level @ self.covariances[self.asked, :AXES, :AXES] @ level.mT
        east, north = plane[:, 0, 0] + self.lasting, plane[:, 1, 1] + self.lasting
        radii = np.array(list(map(kalman.radius95, east, north, plane[:, 0, 1])))
        of_errors = np.minimum(2 * (self.at_fixes + self.lasting) / (east + north), 1)
        return self.tails * radii * np.sqrt(of_errors), radii * np.sqrt(1 - of_errors)

    def draws(self, generators: Sequence[np.random.Generator]) -> Array:
        """Return one whole path for each generator, indexed by path, time, and longitude or latitude."""
        # Given the next node, a node is as sure as its filtered belief less what the next one explains.
        roots = _square_roots(self.filtered_covariances - self.gains @ self.predicted_covariances @ self.gains.mT)
        paths = np.empty((len(generators), len(self.asked), 2))
        for first in range(0, len(generators), PATHS_AT_ONCE):
            some = generators[first : first + PATHS_AT_ONCE]
            offsets = roots @ np.stack([each.standard_normal(self.means.shape) for each in some], axis=-1)
            for node in reversed(range(len(offsets) - 1)):
                offsets[node] += self.gains[node] @ offsets[node + 1]
            asked = np.moveaxis(offsets[self.asked, :AXES], -1, 0)
            paths[first : first + len(some)] = _degrees(self.origin + self.means[self.asked, :AXES] + asked)
        return paths


def _motion(node_times: Array, next_fix: Array, account: Account) -> tuple[Array, Array]:
    """Return the transition and the process noise that lead to each node, as `motion.predict` applies them."""
    seconds = np.diff(node_times, prepend=node_times[0]) / SECOND
    steps = np.array(list(map(motion.step, seconds, account.speeds_m_s[next_fix], account.memories_s[next_fix])))
    reach, decay, position, shared, velocity, stationary = steps.T
    moves = np.array([[np.ones_like(reach), reach], [np.zeros_like(reach), decay]]).transpose(2, 0, 1)
    noises = np.array([[position, shared], [shared, velocity]]).transpose(2, 0, 1)
    fresh = account.new_gait[next_fix] & (np.diff(next_fix, prepend=0) > 0)
    of_velocity = moves[fresh, :, 1:]
    noises[fresh] += stationary[fresh, None, None] * of_velocity @ of_velocity.mT
    moves[fresh, :, 1] = 0.0
    return np.kron(moves, np.eye(AXES)), np.kron(noises, np.eye(AXES))


def _error_covariances(positions: Array, variances: Array) -> Array:
    """Return each fix's error along the Earth's axes. Its height is as doubtful as its place."""
    east, north = np.moveaxis(_east_and_north(positions["raw_lon"], positions["raw_lat"]), 1, 0)
    bearing = positions["error_bearing"].astype(float)[:, None]
    first, second = np.sin(bearing) * east + np.cos(bearing) * north, np.sin(bearing) * north - np.cos(bearing) * east
    axes = np.stack([first, second, np.cross(east, north)], axis=-1)
    covariances: Array = axes * np.column_stack([variances, variances.mean(axis=1)])[:, None] @ axes.mT
    return covariances


def _east_and_north(lon: Array, lat: Array) -> Array:
    lon, lat = np.radians(lon), np.radians(lat)
    east = [-np.sin(lon), np.cos(lon), np.zeros_like(lon)]
    return np.array([east, [-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)]]).transpose(2, 0, 1)


def _degrees(vectors: Array) -> Array:
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack([np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))], axis=-1)


def _square_roots(covariances: Array) -> Array:
    """Return the symmetric roots, which unlike eigenvectors are the same on every machine. Some are singular."""
    sizes, directions = np.linalg.eigh(covariances)
    roots: Array = directions * np.sqrt(np.maximum(sizes, 0))[:, None] @ directions.mT
    return roots
