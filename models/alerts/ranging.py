"""Follows the area that one animal keeps to: the spread of its last two days' fixes, against its own last three weeks.

The spread is the root of the summed variances east and north. Each block of time counts alike, whatever its fixes.
"""

import math

import numpy as np

from ethostream.models.alerts.kinds import CONFINED, NARROWED
from ethostream.models.alerts.signals import switch, write
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.geodesy import from_local, to_local
from ethostream.models.median import median
from ethostream.models.parameters import DAY, HOUR

BLOCK, BLOCKS, USUAL_DAYS = 6 * HOUR, 8, 21
LEAST_DAYS, LEAST_FIXES, LONGEST_UNSEEN = 7, 4, 2
"""It takes so many earlier days, and so many fixes in two days with at most so many empty blocks in a row."""
NARROWED_SHARE, WIDENED_SHARE = 0.6, 0.4
"""Of the ratio that opens the alert: where its group learns of it, and where it is over."""
LEAST_USUAL_M = 100.0
"""An animal that usually keeps to less is penned, and its spread is its device's."""

RANGING = np.dtype(
    [
        ("block", "i8"),
        ("lon", "f8"),  # the open block's mean
        ("lat", "f8"),
        ("squares", "f8"),
        ("usual_m", "f4"),  # as it was when the range narrowed
        ("fixes", "u2", BLOCKS),
        ("means", "f4", (BLOCKS, 2)),
        ("variances", "f4", BLOCKS),
        ("spreads_m", "u2", USUAL_DAYS),  # 0 for a day that has none
    ]
)


@kernel
def check_range(ranging: Record, place: Record, report: Record, ratio: float, work: Array, out: Array) -> None:
    """Take in a believed fix. The first of a block has the two days before it judged."""
    block = report["time"] // BLOCK
    if block != ranging["block"]:
        if ranging["block"]:
            _end_block(ranging, place, report, ratio, work, out)
        for skipped in range(max(ranging["block"] + 1, block - BLOCKS + 1), block + 1):
            ranging["fixes"][skipped % BLOCKS] = 0
        today = report["time"] // DAY
        for day in range(max(ranging["block"] * BLOCK // DAY + 1, today - USUAL_DAYS + 1), today + 1):
            ranging["spreads_m"][day % USUAL_DAYS] = 0
        ranging["block"], ranging["lon"], ranging["lat"], ranging["squares"] = block, report["lon"], report["lat"], 0.0
    count = ranging["fixes"][block % BLOCKS] = min(ranging["fixes"][block % BLOCKS] + 1, 65_535)
    east, north = to_local(ranging["lon"], ranging["lat"], report["lon"], report["lat"])
    ranging["squares"] += (east**2 + north**2) * (count - 1) / count
    ranging["lon"], ranging["lat"] = from_local(ranging["lon"], ranging["lat"], east / count, north / count)


@kernel
def _end_block(ranging: Record, place: Record, report: Record, ratio: float, work: Array, out: Array) -> None:
    slot = ranging["block"] % BLOCKS
    ranging["means"][slot, 0], ranging["means"][slot, 1] = ranging["lon"], ranging["lat"]
    ranging["variances"][slot] = ranging["squares"] / ranging["fixes"][slot]
    if not _is_covered(ranging):
        return
    spread, east, north = _spread(ranging)
    usual = ranging["usual_m"] if place["on"][NARROWED] else _usual(ranging, work)
    ranging["spreads_m"][ranging["block"] * BLOCK // DAY % USUAL_DAYS] = min(max(spread, 1.0), 65_535.0)
    narrowing = usual / max(spread, 1.0) / ratio
    lon, lat = from_local(ranging["lon"], ranging["lat"], east, north)
    still_there = math.hypot(*to_local(lon, lat, report["lon"], report["lat"])) < usual / 2

    # After three weeks, this is what is usual.
    if place["on"][NARROWED] and (narrowing < WIDENED_SHARE or _usual(ranging, work) < usual / ratio):
        for signal in (CONFINED, NARROWED):
            switch(place, signal, False, report, report["time"], spread, usual, out)
    elif narrowing >= NARROWED_SHARE and usual >= LEAST_USUAL_M and still_there and not report["housed"]:
        # The hint comes a block sooner, so that a group which is penned together is known to be.
        signal = CONFINED if place["on"][NARROWED] else NARROWED
        if not place["on"][signal] and (signal == NARROWED or narrowing >= 1):
            place["on"][signal], ranging["usual_m"] = True, usual
            row = write(place, signal, True, report, (ranging["block"] + 1 - BLOCKS) * BLOCK, out)
            row["lon"], row["lat"], row["value"], row["limit"] = lon, lat, spread, usual


@kernel
def _is_covered(ranging: Record) -> bool:
    unseen = 0
    for back in range(BLOCKS):
        unseen = 0 if ranging["fixes"][(ranging["block"] - back) % BLOCKS] else unseen + 1
        if unseen > LONGEST_UNSEEN:
            return False
    return bool(ranging["fixes"].sum() >= LEAST_FIXES)


@kernel
def _spread(ranging: Record) -> tuple[float, float, float]:
    """The spread over all blocks, and their centre in metres from the newest."""
    count, east, north, squares = 0, 0.0, 0.0, 0.0
    for slot in range(BLOCKS):
        if ranging["fixes"][slot]:
            mean = ranging["means"][slot]
            x, y = to_local(ranging["lon"], ranging["lat"], np.float64(mean[0]), np.float64(mean[1]))
            count, east, north = count + 1, east + x, north + y
            squares += x * x + y * y + ranging["variances"][slot]
    east, north = east / count, north / count
    return math.sqrt(max(squares / count - east**2 - north**2, 0.0)), east, north


@kernel
def _usual(ranging: Record, work: Array) -> float:
    count = 0
    for spread in ranging["spreads_m"]:
        if spread:
            work[count] = spread
            count += 1
    return median(work[:count]) if count >= LEAST_DAYS else math.nan
