"""Converts between degrees and local metres, on a sphere.

A frame is the azimuthal equidistant projection around an origin, so it is as good at 180° and at the poles as
anywhere else. Longitudes and latitudes are degrees; other angles are radians.
"""

import math

import numpy as np

from ethostream.models.compiled import Array, kernel, lean_kernel

EARTH_RADIUS_M = 6_371_008.8


@lean_kernel
def wrap_longitude(lon: float) -> float:
    """Bring a longitude into [−180, 180).

    >>> wrap_longitude(190.0)
    -170.0
    """
    return (lon + 180.0) % 360.0 - 180.0


@lean_kernel
def to_local(origin_lon: float, origin_lat: float, lon: float, lat: float) -> tuple[float, float]:
    """Return a point's metres east and north of the origin.

    >>> east, north = to_local(179.5, 0.0, -179.5, 0.0)
    >>> round(east), round(north)
    (111195, 0)
    """
    across = math.radians(lon - origin_lon)
    sin_origin, cos_origin = math.sin(math.radians(origin_lat)), math.cos(math.radians(origin_lat))
    sin_lat, cos_lat = math.sin(math.radians(lat)), math.cos(math.radians(lat))
    east = cos_lat * math.sin(across)
    north = cos_origin * sin_lat - sin_origin * cos_lat * math.cos(across)
    up = sin_origin * sin_lat + cos_origin * cos_lat * math.cos(across)
    level = math.sqrt(east * east + north * north)
    distance = EARTH_RADIUS_M * math.atan2(level, up)
    if level == 0.0:
        return 0.0, distance
    return distance * east / level, distance * north / level


@lean_kernel
def from_local(origin_lon: float, origin_lat: float, east: float, north: float) -> tuple[float, float]:
    """Return the longitude and latitude of a point that is given in metres east and north of the origin.

    >>> lon, lat = from_local(-3.0, 54.0, 0.0, 1000.0)
    >>> round(lon, 4), round(lat, 4)
    (-3.0, 54.009)
    """
    distance = math.sqrt(east * east + north * north)
    if distance == 0.0:
        return wrap_longitude(origin_lon), origin_lat
    level, up = math.sin(distance / EARTH_RADIUS_M) / distance, math.cos(distance / EARTH_RADIUS_M)
    sin_origin, cos_origin = math.sin(math.radians(origin_lat)), math.cos(math.radians(origin_lat))
    lon, lat = from_vector(
        cos_origin * up - sin_origin * north * level, east * level, sin_origin * up + cos_origin * north * level
    )
    return wrap_longitude(origin_lon + lon), lat


@lean_kernel
def convergence(origin_lon: float, origin_lat: float, lon: float, lat: float) -> float:
    """Return the meridian convergence: what a bearing gains, clockwise, along the great circle from origin to point."""
    half_across = math.radians(wrap_longitude(lon - origin_lon)) / 2
    middle, half_up = math.radians(lat + origin_lat) / 2, math.radians(lat - origin_lat) / 2
    return 2 * math.atan2(math.sin(half_across) * math.sin(middle), math.cos(half_across) * math.cos(half_up))


@lean_kernel
def distance_m(lon: float, lat: float, other_lon: float, other_lat: float) -> float:
    """Return the great-circle distance between two points."""
    east, north = to_local(lon, lat, other_lon, other_lat)
    return math.sqrt(east * east + north * north)


@lean_kernel
def to_vector(lon: float, lat: float) -> tuple[float, float, float]:
    """Return the point as a vector on the unit sphere."""
    level = math.cos(math.radians(lat))
    return level * math.cos(math.radians(lon)), level * math.sin(math.radians(lon)), math.sin(math.radians(lat))


@lean_kernel
def from_vector(x: float, y: float, z: float) -> tuple[float, float]:
    """Return the longitude and latitude to which a vector of any length points."""
    return math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.sqrt(x * x + y * y)))


@kernel
def to_vectors(lon: Array, lat: Array) -> Array:
    """Return the points as rows of vectors on the unit sphere."""
    vectors = np.empty((len(lon), 3))
    for index in range(len(lon)):
        vectors[index, 0], vectors[index, 1], vectors[index, 2] = to_vector(lon[index], lat[index])
    return vectors


def centre(lon: Array, lat: Array) -> tuple[float, float]:
    """Return the longitude and latitude of the points' mean on the sphere.

    >>> lon, lat = centre(np.array([179.0, -177.0]), np.zeros(2))
    >>> round(lon), round(lat)
    (-179, 0)
    """
    return from_vector(*to_vectors(np.array(lon), np.array(lat)).sum(axis=0))
