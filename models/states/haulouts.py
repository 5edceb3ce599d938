"""Judges what lies between two haulout records: time at sea, or a hole where the tag's counter shows lost records.

A hole that lost k haulouts holds k + 1 spells at sea. With a usual share r of time hauled out, its share is therefore
k r / (k r + (k + 1)(1 − r)).
"""

import numpy as np

from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.parameters import DAY

COUNTER_PERIOD = 8
"""The modulus by which SMRU tags count haulouts. A counter that shows a larger number is taken not to wrap."""
PRIOR_WEIGHT = 2 * DAY
LONGEST_ROW = 100 * DAY

SPELL = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("lost", "i8"), ("share", "f8"), ("usual", "f8")])
"""The time between two haulout records.

`share` of it is taken to be hauled out. `usual` holds for the time after it that has not been reported yet.
"""

TALLY = np.dtype(
    [
        ("until", "i8"),
        ("number", "f8"),
        ("haulouts", "i8"),
        ("hauled_out", "i8"),
        ("whole_spells", "i8"),  # those in which nothing was lost
        ("at_sea", "i8"),
    ]
)


def spells_between(tallies: Array, bounds: Array, haulouts: Array, prior_share: float, uncounted: float) -> Array:
    """Take in `haulouts[bounds[i]:bounds[i + 1]]` for each animal i, and return the spells before them.

    Without a counter, spells get the share `uncounted`.
    """
    spells = np.zeros(len(haulouts), SPELL)
    if not len(haulouts):
        return spells
    numbers = np.column_stack([haulouts["first_number"], haulouts["last_number"]]).astype(float)
    spells["animal"], spells["end"] = haulouts["animal"], haulouts["time"]
    _fill(tallies, bounds, haulouts["end"].copy(), numbers, prior_share, uncounted, spells)

    pieces = np.maximum(-((spells["time"] - spells["end"]) // LONGEST_ROW), 0)
    rows = np.repeat(spells, pieces)
    rows["time"] += LONGEST_ROW * (np.arange(len(rows)) - np.repeat(np.cumsum(pieces) - pieces, pieces))
    rows["end"] = np.minimum(rows["end"], rows["time"] + LONGEST_ROW)
    return rows


@kernel
def _fill(
    tallies: Array, bounds: Array, ends: Array, numbers: Array, prior_share: float, uncounted: float, spells: Array
) -> None:
    for animal in range(len(tallies)):
        tally = tallies[animal]
        for index in range(bounds[animal], bounds[animal + 1]):
            spell, start, first, last = spells[index], spells[index]["end"], numbers[index, 0], numbers[index, 1]
            spell["time"] = tally["until"] if tally["haulouts"] else start
            tally["hauled_out"] += max(ends[index] - max(start, spell["time"]), 0)
            tally["haulouts"] += spell["time"] < start or not tally["haulouts"]
            spell["share"] = spell["usual"] = uncounted
            if spell["time"] < start and first >= 0 and tally["number"] >= 0:
                _estimate_share(spell, _lost(int(tally["number"]), int(first)), tally, prior_share)
            if ends[index] >= tally["until"]:
                tally["until"], tally["number"] = ends[index], last if last >= 0 else first


@kernel
def _lost(previous: int, following: int) -> int:
    if max(previous, following) < COUNTER_PERIOD:
        return (following - previous - 1) % COUNTER_PERIOD
    return following - previous - 1 if following > previous else following


@kernel
def _estimate_share(spell: Record, lost: int, tally: Record, prior_share: float) -> None:
    if not lost:
        tally["whole_spells"] += 1
        tally["at_sea"] += spell["end"] - spell["time"]
    # A spell is whole only if both its neighbours came, so more haulouts are seen than spells: count one for each.
    hauled_out = tally["hauled_out"] / tally["haulouts"] * tally["whole_spells"]
    usual = (hauled_out + prior_share * PRIOR_WEIGHT) / (hauled_out + tally["at_sea"] + PRIOR_WEIGHT)
    spell["lost"], spell["usual"] = lost, usual
    spell["share"] = lost * usual / (lost * usual + (lost + 1) * (1 - usual))
