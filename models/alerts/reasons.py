"""Why an alert opened, in a sentence with numbers."""

import math
from collections.abc import Mapping

from ethostream.models.alerts.kinds import (
    BATTERY,
    CONFINED,
    FENCE,
    IMMOBILE,
    MORTALITY,
    NO_FIX,
    OVER_FENCE,
    SILENT,
    STILL,
)
from ethostream.models.alerts.signals import KEPT_OUT, LEFT_BEHIND
from ethostream.models.compiled import Record
from ethostream.models.parameters import DAY, HOUR, MINUTE, SECOND


def length_of(metres: float) -> str:
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:.1f} km"


def time_of(duration: float) -> str:
    if duration < MINUTE:
        return f"{duration / SECOND:.0f} s"
    if duration < 1.5 * HOUR:
        return f"{duration / MINUTE:.0f} min"
    return f"{duration / HOUR:.1f} h" if duration < 2 * DAY else f"{duration / DAY:.1f} days"


def reason_for(opening: Record, zones: Mapping[int, str]) -> str:
    signal, value, limit = int(opening["signal"]), float(opening["value"]), float(opening["limit"])
    lasted = time_of(opening["time"] - opening["began"])
    if signal in (FENCE, OVER_FENCE):
        zone, distance = zones.get(int(opening["zone"])), length_of(value) if math.isfinite(value) else "over 1 km"
        if limit == KEPT_OUT:
            return f"It is {distance} inside {zone}, which it should keep out of."
        if limit == LEFT_BEHIND:
            return f"It is {distance} outside {zone}, to which its group was moved."
        return f"It is {distance} outside {zone or 'every zone'}."
    if signal in (IMMOBILE, STILL):
        elapsed = float(opening["time"] - opening["began"])
        observed = elapsed if math.isnan(opening["observed_h"]) else float(opening["observed_h"]) * HOUR
        gaps = " of observed time" if observed < 0.9 * elapsed else ""
        # A slow collar's fixes say little of the light between them.
        by_day = f", {time_of(value * HOUR)} of them in daylight" if observed < DAY else ""
        return f"It has stayed within {length_of(limit)} for {time_of(observed)}{gaps}{by_day}."
    if signal == MORTALITY and value:
        return f"Its motion sensor has shown no movement for {time_of(value * HOUR)}."
    if signal == MORTALITY:
        return "Its tag's mortality sensor says that it is dead."
    if signal == NO_FIX:
        sent = "repeats one position, so the animal may be down" if limit else "gives no usable position"
        return f"Its device is heard, but {sent}: nothing new in {value:.0f} reports and {lasted}."
    if signal == CONFINED:
        return f"For {lasted} it has kept to a spread of {length_of(value)}, against its usual {length_of(limit)}."
    if signal == SILENT:
        usual = "" if math.isnan(value) else f"; its gaps seldom pass {time_of(value * HOUR)}"
        return f"Nothing has come for {lasted}{usual}."
    if signal == BATTERY:
        return (
            f"Its battery is at {value:.0f}%, under {limit:g}%."
            if limit > 0
            else f"Its battery is at {value:.2f} V, under {-limit:.2f} V."
        )
    return f"It is running at night, {value * 60:.0f} m a minute."
