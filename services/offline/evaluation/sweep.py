"""What a herd's results would have been with fewer fixes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour import scores
from ethostream.models.behaviour.parameters import RESTING, WALKING
from ethostream.models.parameters import DAY, SECOND, format_duration
from ethostream.services.base.errors import InputError
from ethostream.services.offline.evaluation.herd import Herd
from ethostream.services.offline.evaluation.report import LEAST_INTERVALS
from ethostream.services.offline.evaluation.tables import Cell, table
from ethostream.services.pipeline.classifier import ClassifierStage
from ethostream.services.pipeline.motion import NO_WINDOWS
from ethostream.streams.core.rows import Column, Rows, take
from ethostream.streams.core.stage import run_whole

TOLERANCE = 0.03


class RateTrial(NamedTuple):
    period: int
    scores: scores.Scores
    metres_a_day: float


def sweep(herd: Herd, periods: Sequence[int]) -> Iterator[str]:
    if len(herd.windows) and len(herd.fixes):
        yield "This is of the fixes alone: what the motion sensor tells does not depend on their rate."
    herd = replace(herd, windows=NO_WINDOWS)
    steps = np.diff(herd.fixes["time"])[herd.fixes["animal"][1:] == herd.fixes["animal"][:-1]]
    if len(steps) < LEAST_INTERVALS:
        raise InputError(f"a sweep needs {LEAST_INTERVALS} intervals between fixes, and there are {len(steps)}")
    own_period = max(round(float(np.median(steps)) / SECOND), 1) * SECOND
    slower = sorted({period for period in periods if period >= 1.5 * own_period})
    if not slower:
        raise InputError(f"the fixes come every {format_duration(own_period)}; give longer intervals with --every")
    labelled = len(herd.examples.intervals) >= LEAST_INTERVALS
    reference = herd.examples.intervals if labelled else _classified(herd)
    reference = reference[:: 1 if labelled else len(reference) // 20_000 + 1]
    herds = {own_period: herd} | {period: _thinned(herd, period) for period in slower}
    trials = [trial for period, own in herds.items() if (trial := _try(own, period, reference, labelled))]
    if not trials:
        raise InputError("the fixes are too far apart for this profile's classifier.longest_gap")

    if labelled:
        yield f"Scored on {len(reference):,} labelled intervals, by models that learned from the others' labels."
    else:
        yield "There are too few labels, so this is agreement with what all the fixes give, not with the truth."
    header: list[Cell] = [
        "a fix every",
        "fixes a day",
        "accuracy",
        "macro-F1",
        "F1 walking",
        "active/resting",
        "m a day",
    ]
    rows: list[list[Cell]] = [
        [format_duration(period), round(DAY / period), *figures, round(metres)]
        for period, own, metres in trials
        for figures in [(own.accuracy, own.macro_f1, float(own.f1[WALKING]), own.active_or_resting)]
    ]
    yield from ("", *table([header, *rows]), "")
    for aim, figures in (
        ("all three behaviours (macro-F1)", [trial.scores.macro_f1 for trial in trials]),
        ("active against resting", [trial.scores.active_or_resting for trial in trials]),
    ):
        enough = max(
            trial.period for trial, own in zip(trials, figures, strict=True) if own >= max(figures) - TOLERANCE
        )
        yield f"For {aim}, the slowest rate within {TOLERANCE} of the best is a fix every {format_duration(enough)}."


def _thinned(herd: Herd, period: int) -> Herd:
    """Each animal's first fix in each period."""
    slots, animals = herd.fixes["time"] // period, herd.fixes["animal"]
    firsts = np.r_[True, (slots[1:] != slots[:-1]) | (animals[1:] != animals[:-1])]
    return Herd(herd.profile, take(herd.fixes, firsts), herd.labels)


def _classified(herd: Herd) -> Rows:
    """The observed intervals, without the help of labels."""
    rows = run_whole(ClassifierStage(herd.parameters), herd.positions)
    return take(rows, ~np.isnan(rows["chances"][:, RESTING]))


def _try(herd: Herd, period: int, reference: Rows, labelled: bool) -> RateTrial | None:
    """Every rate is scored at the same moments, so that a long interval answers for all that happened within it."""
    classified = _classified(herd)
    rows = herd.examples.intervals if labelled else classified
    if len(rows) < LEAST_INTERVALS:
        return None
    guesses = (scores.left_out(herd.examples, herd.classifier)[0] if labelled else rows["chances"]).argmax(axis=1)
    truths = reference["behaviour"] if labelled else reference["chances"].argmax(axis=1)
    places = _covering(rows, reference["animal"], (reference["time"] + reference["end"]) // 2)
    days = (classified["end"] - classified["time"]).sum() / DAY
    found = scores.score(truths[places >= 0], guesses[places[places >= 0]])
    return RateTrial(period, found, float(classified["distance_m"].sum(dtype=float) / days))


def _covering(rows: Rows, animals: Column, times: Column) -> Column:
    """The place of the row that holds each moment, or -1."""
    places = np.full(len(times), -1)
    for animal in np.intersect1d(rows["animal"], animals):
        own, asked = np.flatnonzero(rows["animal"] == animal), animals == animal
        before = own[np.maximum(np.searchsorted(rows["time"][own], times[asked], "right") - 1, 0)]
        places[asked] = np.where(
            (rows["time"][before] <= times[asked]) & (times[asked] < rows["end"][before]), before, -1
        )
    return places
