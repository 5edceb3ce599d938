"""The rules on one animal's positions: over a fence, running at night, and not moving.

They read raw fixes, so none waits for the smoother's lag. Each has its own guard against a wild fix.
"""

from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.kinds import FENCE, IMMOBILE, OVER_FENCE, RUNNING
from ethostream.models.alerts.signals import switch
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.geodesy import distance_m, from_local, to_local
from ethostream.models.median import median
from ethostream.models.parameters import HOUR, MINUTE, SECOND

CONFIRMING, LINGERING, SLOW_COLLAR, RETURNED = 2 * MINUTE, 15 * MINUTE, 12 * MINUTE, 10 * MINUTE
FIXES_BEYOND_DOUBT = 3
RUNNING_SPAN = 2 * MINUTE
MEDIAN_OF, LEAST_STILL_FIXES = 7, 12
LONGEST_CREDIT_SHARE = 0.2
"""A gap counts as stillness for at most this share of the time that it takes to open the alert."""

CROSSING = np.dtype([("outside_since", "i8"), ("over_since", "i8"), ("fixes_over", "i8"), ("back_since", "i8")])
PACE = np.dtype([("time", "i8"), ("lon", "f8"), ("lat", "f8")])
STILLNESS = np.dtype(
    [
        ("origin_lon", "f8"),
        ("origin_lat", "f8"),
        ("recent", "f8", (2, MEDIAN_OF)),  # longitudes and latitudes
        ("centre", "f8", 2),
        ("fixes", "i8"),
        ("since", "i8"),
        ("still", "i8"),
        ("still_by_day", "i8"),
    ]
)


class MovementSettings(NamedTuple):
    """The limits of the rules on movement. An infinite one turns its rule off."""

    margin_m: float
    far_m: float
    top_speed_m_s: float
    running_m_s: float
    still_radius_m: float
    still_by_day: float
    still_at_all: float


@kernel
def check_fence(crossing: Record, place: Record, report: Record, settings: MovementSettings, out: Array) -> None:
    """Decide from one fix whether an animal is over a fence, may be, or is back."""
    time, elapsed, breach = report["time"], report["time"] - place["time"], report["breach_m"]
    step = distance_m(place["lon"], place["lat"], report["lon"], report["lat"])
    # An animal keeps its top speed for minutes, not for half an hour.
    seconds = elapsed / SECOND
    reachable = place["fixes"] > 0 and step <= 2 * report["radius_m"] + settings.top_speed_m_s * min(
        seconds, (120 * seconds) ** 0.5
    )
    over = breach > max(settings.margin_m, report["radius_m"])

    crossing["over_since"] = (crossing["over_since"] if reachable and crossing["over_since"] else time) if over else 0
    crossing["fixes_over"] = crossing["fixes_over"] + 1 if over else 0
    crossing["outside_since"] = (crossing["outside_since"] or time) if breach > 0 else 0
    crossing["back_since"] = 0 if breach > 0 else crossing["back_since"] or time
    began, kind = crossing["over_since"], report["breach_kind"]
    if over:
        credible = reachable and report["good"]
        # One fix far out is enough where the next is long in coming, or where those before it were over the line too.
        hurried = elapsed >= SLOW_COLLAR or time - crossing["outside_since"] >= LINGERING
        alone = credible and hurried and breach > max(settings.far_m, 2 * report["radius_m"])
        # No wild fix goes on so long, so an animal that is driven off is reported however fast it goes.
        persistent = crossing["fixes_over"] >= FIXES_BEYOND_DOUBT and time - crossing["outside_since"] >= CONFIRMING
        if alone or persistent or time - began >= CONFIRMING:
            switch(place, FENCE, True, report, began, breach, kind, out)
        elif credible and not place["on"][FENCE]:
            switch(place, OVER_FENCE, True, report, began, breach, kind, out)
    elif crossing["back_since"] and (time - crossing["back_since"] >= RETURNED or elapsed >= SLOW_COLLAR):
        for signal in (FENCE, OVER_FENCE):
            switch(place, signal, False, report, time, 0.0, 0.0, out)


@kernel
def check_running(pace: Record, place: Record, report: Record, settings: MovementSettings, out: Array) -> None:
    """Hint that an animal is running in the dark."""
    elapsed = report["time"] - pace["time"]
    if elapsed < RUNNING_SPAN:
        return
    speed = (distance_m(pace["lon"], pace["lat"], report["lon"], report["lat"]) - report["radius_m"]) * SECOND / elapsed
    # Between slow fixes a run is diluted by whatever else the animal did.
    limit = settings.running_m_s * min(1.0, (5 * MINUTE / elapsed) ** 0.5)
    running = report["dark"] and elapsed < HOUR and speed > limit
    switch(place, RUNNING, running, report, pace["time"], speed, limit, out)
    pace["time"], pace["lon"], pace["lat"] = report["time"], report["lon"], report["lat"]


@kernel
def check_stillness(
    stillness: Record, place: Record, report: Record, settings: MovementSettings, work: Array, out: Array
) -> None:
    """Signal an animal that is not moving, by the running median of its fixes, which a wild one does not move."""
    slot, count = place["fixes"] % MEDIAN_OF, min(place["fixes"] + 1, MEDIAN_OF)
    stillness["recent"][0, slot], stillness["recent"][1, slot] = report["lon"], report["lat"]
    if not stillness["fixes"]:
        stillness["origin_lon"], stillness["origin_lat"] = report["lon"], report["lat"]
    for index in range(count):
        lon, lat = stillness["recent"][0, index], stillness["recent"][1, index]
        work[0, index], work[1, index] = to_local(stillness["origin_lon"], stillness["origin_lat"], lon, lat)
    east, north = median(work[0, :count]), median(work[1, :count])

    centre = stillness["centre"]
    moved = np.hypot(east - centre[0], north - centre[1]) > settings.still_radius_m
    if moved or report["hauled_out"] or not stillness["fixes"]:
        switch(place, IMMOBILE, False, report, report["time"], 0.0, 0.0, out)
        stillness["origin_lon"], stillness["origin_lat"] = from_local(
            stillness["origin_lon"], stillness["origin_lat"], east, north
        )
        centre[0] = centre[1] = stillness["still"] = stillness["still_by_day"] = 0
        stillness["fixes"], stillness["since"] = 1, report["time"]
        return

    stillness["fixes"] += 1
    centre[0] += (east - centre[0]) / stillness["fixes"]
    centre[1] += (north - centre[1]) / stillness["fixes"]
    credit = int(min(report["time"] - place["time"], LONGEST_CREDIT_SHARE * settings.still_by_day))
    stillness["still"] += credit
    stillness["still_by_day"] += credit * report["daylight"]
    long_enough = stillness["still_by_day"] >= settings.still_by_day or stillness["still"] >= settings.still_at_all
    if long_enough and stillness["fixes"] >= LEAST_STILL_FIXES:
        by_day = stillness["still_by_day"] / HOUR
        switch(place, IMMOBILE, True, report, stillness["since"], by_day, settings.still_radius_m, out)
