"""Recent fixes as JSON."""

from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.base import clock

T0 = (clock.now() - 2 * HOUR) // MINUTE * MINUTE


def at(minutes):
    return clock.format_time(T0 + round(minutes * MINUTE))


def fix(minutes=0, animal="a", **fields):
    return {"animal": animal, "time": at(minutes), "lon": 10.0, "lat": 50.0} | fields
