"""How much of a span of time the sun is up, by low-precision solar coordinates that are good to a few minutes."""

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.parameters import DAY

J2000_DAYS = 10_957.5
PIECES = 12
OBLIQUITY = np.radians(23.439)
HORIZON = np.radians(-0.833)
"""Where the sun's centre is when its upper edge appears, with refraction."""


def night_share(start: Array, end: Array, lon: Array, lat: Array) -> Array:
    """Return the share of each span, of any length, in which the sun is down."""
    borders = np.linspace(start, end, PIECES + 1)
    share: Array = 1 - daylight_share(borders[:-1], borders[1:], lon, lat).mean(axis=0)
    return share


def daylight_share(start: Array, end: Array, lon: Array, lat: Array) -> Array:
    """Return the share of each span in which the sun is up.

    The sun keeps the declination that it has in the middle of the span, so cut spans of more than a few days.
    """
    days = (start / 2 + end / 2) / DAY - J2000_DAYS
    mean_longitude, anomaly = np.radians(280.460 + 0.9856474 * days), np.radians(357.528 + 0.9856003 * days)
    ellipse = np.radians(1.915) * np.sin(anomaly)
    longitude = mean_longitude + ellipse
    sun_ahead = (np.radians(2.466) * np.sin(2 * longitude) - ellipse) / (2 * np.pi)

    sin_declination, sin_lat = np.sin(OBLIQUITY) * np.sin(longitude), np.sin(np.radians(lat))
    level = np.sqrt((1 - sin_declination**2) * (1 - sin_lat**2)) + 1e-12
    day_length = np.arccos(np.clip((np.sin(HORIZON) - sin_declination * sin_lat) / level, -1, 1)) / np.pi

    def daylight_until(time: Array) -> Array:
        solar_days = time / DAY + lon / 360 + sun_ahead
        whole = np.floor(solar_days)
        total: Array = whole * day_length + np.clip(solar_days - whole - (1 - day_length) / 2, 0, day_length)
        return total

    share = (daylight_until(end) - daylight_until(start)) * DAY / np.maximum(end - start, 1)
    exact_at_the_ends: Array = np.clip(share, 0, 1).round(6)
    return exact_at_the_ends
