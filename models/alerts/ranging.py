"""Follows the area that one animal keeps to: the spread of its last 32 hours' fixes, against its last three weeks.

The spread is the root of the summed variances east and north. Each block of time counts alike, whatever its fixes.
"""

import math

import numpy as np

from ethostream.models.alerts.kinds import CONFINED, NARROWED
from ethostream.models.alerts.signals import switch, write
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.geodesy import distance_m, from_local, to_local
from ethostream.models.median import median
from ethostream.models.parameters import DAY, HOUR

BLOCK, BLOCKS = 4 * HOUR, 8
"""They span more than a day's round, and less than a mother stays where she has given birth."""
LEAST_BLOCKS, LONGEST_SPAN = 5, 3 * DAY
"""A slow collar's window reaches further back, until so many blocks have a fix."""
USUAL_DAYS, LEAST_DAYS = 21, 7
NARROWED_SHARE, WIDENED_SHARE = 0.5, 0.6
"""Its group learns of it from this share of the ratio. It is over at this share of the usual spread."""
LEAST_USUAL_M = 100.0
"""An animal that usually keeps to less is penned, and its spread is its device's."""

RANGING = np.dtype(
    [
        ("block", "i8"),  # the open one
        ("lon", "f8"),
        ("lat", "f8"),
        ("squares", "f8"),
        ("fixes", "i4"),
        ("closed", "i4"),  # a count of the blocks that have had a fix, of which the last are kept
        ("blocks", "i4", BLOCKS),
        ("means", "f4", (BLOCKS, 2)),
        ("variances", "f4", BLOCKS),
        ("spreads_m", "u2", USUAL_DAYS),  # 0 for a day that has none
        ("usual_m", "f4"),  # as it was when the range narrowed
        ("least_m", "f4"),  # since then
    ]
)


@lean_kernel
def check_range(ranging: Record, place: Record, report: Record, ratio: float, work: Array, out: Array) -> None:
    """Take in a believed fix. The first of a block has the window before it judged."""
    if report["time"] // BLOCK != ranging["block"]:
        if ranging["fixes"]:
            _end_block(ranging, place, report, ratio, work, out)
        today = report["time"] // DAY
        for day in range(max(ranging["block"] * BLOCK // DAY + 1, today - USUAL_DAYS + 1), today + 1):
            ranging["spreads_m"][day % USUAL_DAYS] = 0
        ranging["block"], ranging["lon"], ranging["lat"] = report["time"] // BLOCK, report["lon"], report["lat"]
        ranging["squares"] = ranging["fixes"] = 0
    ranging["fixes"] += 1
    count, (east, north) = ranging["fixes"], to_local(ranging["lon"], ranging["lat"], report["lon"], report["lat"])
    ranging["squares"] += (east**2 + north**2) * (count - 1) / count
    ranging["lon"], ranging["lat"] = from_local(ranging["lon"], ranging["lat"], east / count, north / count)


@lean_kernel
def _end_block(ranging: Record, place: Record, report: Record, ratio: float, work: Array, out: Array) -> None:
    slot = ranging["closed"] % BLOCKS
    ranging["means"][slot, 0], ranging["means"][slot, 1] = ranging["lon"], ranging["lat"]
    ranging["blocks"][slot], ranging["variances"][slot] = ranging["block"], ranging["squares"] / ranging["fixes"]
    ranging["closed"] += 1
    began, spread, lon, lat = _window(ranging)
    if ranging["closed"] < LEAST_BLOCKS or report["time"] - began > LONGEST_SPAN:
        return
    lately = _usual(ranging, work)
    usual = ranging["usual_m"] if place["on"][NARROWED] else lately
    ranging["spreads_m"][ranging["block"] * BLOCK // DAY % USUAL_DAYS] = min(max(spread, 1.0), 65_535.0)
    narrowed = spread < usual / (NARROWED_SHARE * ratio)
    free = not report["housed"] and distance_m(lon, lat, report["lon"], report["lat"]) < usual / 2

    if not place["on"][NARROWED]:
        if narrowed and free and usual >= LEAST_USUAL_M:
            ranging["usual_m"], ranging["least_m"] = usual, spread
            _open(ranging, place, NARROWED, report, began, lon, lat, out)
    # What has lasted for weeks is usual.
    elif (spread > WIDENED_SHARE * usual or lately < usual / 2) if place["on"][CONFINED] else not narrowed:
        for signal in (CONFINED, NARROWED):
            switch(place, signal, False, report, report["time"], spread, usual, out)
    else:
        # The hint came a block sooner at least, so that a group which is penned together is known to be.
        ranging["least_m"] = min(ranging["least_m"], spread)
        if free and ranging["least_m"] < usual / ratio and not place["on"][CONFINED]:
            _open(ranging, place, CONFINED, report, began, lon, lat, out)


@lean_kernel
def _open(
    ranging: Record, place: Record, signal: int, report: Record, began: int, lon: float, lat: float, out: Array
) -> None:
    place["on"][signal] = True
    row = write(place, signal, True, report, began, out)
    row["lon"], row["lat"], row["value"], row["limit"] = lon, lat, ranging["least_m"], ranging["usual_m"]


@lean_kernel
def _window(ranging: Record) -> tuple[int, float, float, float]:
    """The start of the window that ends with the newest block, and the spread and the centre of its fixes."""
    count, first, east, north, squares = 0, 0, 0.0, 0.0, 0.0
    while count < min(ranging["closed"], BLOCKS):
        slot = (ranging["closed"] - 1 - count) % BLOCKS
        if count >= LEAST_BLOCKS and ranging["block"] - ranging["blocks"][slot] >= BLOCKS:
            break
        mean = ranging["means"][slot]
        x, y = to_local(ranging["lon"], ranging["lat"], np.float64(mean[0]), np.float64(mean[1]))
        count, first, east, north = count + 1, ranging["blocks"][slot], east + x, north + y
        squares += x * x + y * y + ranging["variances"][slot]
    east, north = east / count, north / count
    lon, lat = from_local(ranging["lon"], ranging["lat"], east, north)
    return first * BLOCK, math.sqrt(max(squares / count - east**2 - north**2, 0.0)), lon, lat


@lean_kernel
def _usual(ranging: Record, work: Array) -> float:
    count = 0
    for spread in ranging["spreads_m"]:
        if spread:
            work[count] = spread
            count += 1
    return median(work[:count]) if count >= LEAST_DAYS else math.nan
