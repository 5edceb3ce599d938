"""Scores of the classifier on a herd's labels, beside the paper's method; and its decisions as rules."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np

from ethostream.models.behaviour import scores
from ethostream.models.behaviour.drift import latest_drift
from ethostream.models.behaviour.examples import Examples, are_windows
from ethostream.models.behaviour.intervals import Intervals
from ethostream.models.behaviour.joining import joined
from ethostream.models.behaviour.online import guess_then_learn
from ethostream.models.behaviour.parameters import BEHAVIOURS, WALKING
from ethostream.models.behaviour.surrogate_tree import fit_surrogate, in_words, readable_features
from ethostream.models.behaviour.windows import SENSORS
from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import counted
from ethostream.services.learning.behaviour import describe_drift
from ethostream.services.offline.evaluation.herd import Herd
from ethostream.services.offline.evaluation.tables import Cell, table
from ethostream.streams.core.rows import Column, Rows, take

LEAST_INTERVALS = 30
LIKELY_WALK = 0.15
"""Walks are rare, so a chance far under a half already marks one out."""


def report(herd: Herd) -> Iterator[str]:
    examples = herd.examples
    if (most := max(map(len, examples.kinds()), default=0)) < LEAST_INTERVALS:
        nouns = "intervals or windows" if len(herd.windows) else "intervals"
        raise InputError(f"a report needs {LEAST_INTERVALS} {nouns} with a label, and there are {most}")
    of_intervals, of_windows = scores.left_out(examples, herd.classifier)
    held_out = (
        of_windows[examples.windows["sensor"] == kind["sensor"][0]] if are_windows(kind) else of_intervals
        for kind in examples.kinds()
    )
    kinds = zip(examples.kinds(), held_out, strict=True)
    yield from _apart(_report(herd, kind, chances) for kind, chances in kinds if len(kind) >= LEAST_INTERVALS)


def _report(herd: Herd, examples: Rows, left_out: Column) -> Iterator[str]:
    truths, pure, animals = examples["behaviour"], examples["pure"], len(np.unique(examples["animal"]))
    unseen = "animals left out" if animals > 1 else "periods left out"
    chances = {f"Ethostream, {unseen}": left_out, "Ethostream, without these labels": herd.classifier.chances(examples)}
    held_out, untaught = (each.argmax(axis=1) for each in chances.values())
    methods = {
        f"Ethostream, {unseen}": held_out,
        "Ethostream, test-then-train": guess_then_learn(examples, untaught),
        "Ethostream, without these labels": untaught,
    }
    parts = {}
    if not are_windows(examples):
        methods[f"Tree on step and turn, {unseen}"] = scores.left_out_by_the_paper(examples)
        zones = herd.classifier.zones(examples)
        parts = {f"in {zone}": zones == zone for zone in np.unique(zones).tolist() if zone}
    elif len(np.unique(examples["observed"])) > 1:
        parts = {"between fixes": examples["observed"], "without fixes": ~examples["observed"]}
    noun = "windows" if are_windows(examples) else "intervals"
    parts |= {} if pure.all() else {f"pure {noun}": pure, f"mixed {noun}": ~pure}
    found = {name: scores.score(truths, guesses) for name, guesses in methods.items()}
    detail = {f"  {name}": scores.score(truths[own], held_out[own]) for name, own in parts.items() if own.any()}

    whose = counted(animals, "animal") + (", by their fixes alone" if len(herd.windows) and noun == "intervals" else "")
    yield f"{len(examples):,} labelled {_named(examples)} of {whose}; {(~pure).sum():,} are mixed."
    yield ""
    first, *others = found.items()
    rows: list[list[Cell]] = [["", "accuracy", "macro-F1", *(f"F1 {name}" for name in BEHAVIOURS), "active/resting"]]
    for name, own in [first, *detail.items(), *others]:
        rows.append([name, own.accuracy, own.macro_f1, *own.f1.tolist(), own.active_or_resting])
    yield from table(rows)
    for name, own in found.items():
        yield from ("", name)
        counts = zip(BEHAVIOURS, own.confusion.tolist(), strict=True)
        yield from table([["  label \\ guess", *BEHAVIOURS], *([f"  {label}", *row] for label, row in counts)])
    yield from _calibration(truths, chances)
    drift = latest_drift(take(examples, pure), untaught[pure])
    yield from ("", describe_drift(drift) if drift else "No drift was found.")


def _calibration(truths: Column, chances: Mapping[str, Column]) -> Iterator[str]:
    found = {name: scores.calibration(truths, each) for name, each in chances.items()}
    shares = np.bincount(truths, minlength=len(BEHAVIOURS)) / len(truths)
    rows: list[list[Cell]] = [
        [
            "Calibration",
            "log loss",
            "error",
            *(f"share {name}" for name in BEHAVIOURS),
            f"F1 walking from {LIKELY_WALK}",
        ],
        ["The labels", "", "", *(f"{share:.3f}" for share in shares), ""],
    ]
    for name, own in found.items():
        walks = np.where(chances[name][:, WALKING] >= LIKELY_WALK, WALKING, chances[name].argmax(axis=1))
        figures = (f"{figure:.3f}" for figure in (own.log_loss, own.error, *own.shares))
        rows.append([name, *figures, float(scores.score(truths, walks).f1[WALKING])])
    yield from ("", *table(rows))
    classes = [f"  {low:g} to {high:g}" for low, high in pairwise((0, *scores.CLASS_BORDERS, 1))]
    for name, own in found.items():
        yield from ("", f"{name}: the mean chance > how often it came true (of how many)")
        cells = (
            [f"{said:.2f} > {true:.2f} ({count:,.0f})" if count else "-" for count, said, true in row]
            for row in own.classes.swapaxes(0, 1)
        )
        yield from table(
            [["  chance", *BEHAVIOURS], *([label, *row] for label, row in zip(classes, cells, strict=True))]
        )


def rules(herd: Herd, leaves: int) -> Iterator[str]:
    intervals = Intervals(herd.parameters).of_whole_tracks(herd.positions)
    windows = joined(take(herd.windows, ~np.isnan(herd.windows["motion"][:, 0])), intervals)
    kinds = list(Examples(take(intervals, intervals["observed"]), windows).kinds())
    if (most := max(map(len, kinds), default=0)) < LEAST_INTERVALS:
        nouns = "windows, or intervals" if len(herd.windows) else "intervals"
        raise InputError(f"rules need {LEAST_INTERVALS} {nouns} between fixes, and there are {most}")
    yield from _apart(_rules(herd, rows, leaves) for rows in kinds if len(rows) >= LEAST_INTERVALS)


def _rules(herd: Herd, rows: Rows, leaves: int) -> Iterator[str]:
    measures, noun = readable_features(rows), "windows" if are_windows(rows) else "intervals"
    tree, agreement = fit_surrogate(rows, herd.classifier.chances(rows, herd.model).argmax(axis=1), leaves, measures)
    if len(herd.windows):
        yield f"For {_named(rows)}{'' if are_windows(rows) else ' that no motion sensor covers'}:"
    yield from in_words(tree, measures, noun)
    confusion = agreement.confusion
    each = ", ".join(
        f"{confusion[code, code] / confusion[code].sum():.0%} of its {name}"
        for code, name in enumerate(BEHAVIOURS)
        if confusion[code].any()
    )
    yield ""
    yield f"On {confusion.sum():,} {noun} left out, the tree gives the model's answer for {agreement.accuracy:.0%}:"
    yield f"{each}."


def _named(rows: Rows) -> str:
    return f"windows of {SENSORS[rows['sensor'][0]]}" if are_windows(rows) else "intervals"


def _apart(sections: Iterable[Iterable[str]]) -> Iterator[str]:
    for number, section in enumerate(sections):
        yield from ["", ""] if number else []
        yield from section
