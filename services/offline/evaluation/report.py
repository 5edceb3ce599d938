"""Scores of the classifier on a herd's labels, beside the paper's method; and its decisions as rules."""

from collections.abc import Iterator

import numpy as np

from ethostream.models.behaviour import scores
from ethostream.models.behaviour.drift import latest_drift
from ethostream.models.behaviour.intervals import Intervals
from ethostream.models.behaviour.online import guess_then_learn
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.behaviour.surrogate_tree import fit_surrogate, in_words
from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import counted
from ethostream.services.learning.behaviour import describe_drift
from ethostream.services.offline.evaluation.herd import Herd
from ethostream.services.offline.evaluation.tables import Cell, table
from ethostream.streams.core.rows import take

LEAST_INTERVALS = 30


def report(herd: Herd) -> Iterator[str]:
    examples, classifier = herd.examples, herd.classifier
    if len(examples) < LEAST_INTERVALS:
        raise InputError(f"a report needs {LEAST_INTERVALS} intervals with a label, and there are {len(examples)}")
    truths, pure, animals = examples["behaviour"], examples["pure"], len(np.unique(examples["animal"]))
    unseen = "animals left out" if animals > 1 else "periods left out"
    untaught, held_out = classifier.chances(examples).argmax(axis=1), scores.left_out(examples, classifier)
    methods = {
        f"Ethostream, {unseen}": held_out,
        "Ethostream, test-then-train": guess_then_learn(examples, untaught),
        "Ethostream, without these labels": untaught,
        f"Tree on step and turn, {unseen}": scores.left_out_by_the_paper(examples),
    }
    found = {name: scores.score(truths, guesses) for name, guesses in methods.items()}
    zones = classifier.zones(examples)
    parts = {f"in {zone}": zones == zone for zone in np.unique(zones).tolist() if zone}
    parts |= {} if pure.all() else {"pure intervals": pure, "mixed intervals": ~pure}
    detail = {f"  {name}": scores.score(truths[own], held_out[own]) for name, own in parts.items() if own.any()}

    yield f"{len(examples):,} labelled intervals of {counted(animals, 'animal')}; {(~pure).sum():,} are mixed."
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
    drift = latest_drift(take(examples, pure), untaught[pure])
    yield from ("", describe_drift(drift) if drift else "No drift was found.")


def rules(herd: Herd, leaves: int) -> Iterator[str]:
    intervals = Intervals(herd.parameters).of_whole_tracks(herd.positions)
    intervals = take(intervals, intervals["observed"])
    if len(intervals) < LEAST_INTERVALS:
        raise InputError(f"rules need {LEAST_INTERVALS} intervals between fixes, and there are {len(intervals)}")
    tree, agreement = fit_surrogate(intervals, herd.classifier.chances(intervals, herd.model).argmax(axis=1), leaves)
    yield from in_words(tree)
    confusion = agreement.confusion
    each = ", ".join(
        f"{confusion[code, code] / confusion[code].sum():.0%} of its {name}"
        for code, name in enumerate(BEHAVIOURS)
        if confusion[code].any()
    )
    yield ""
    yield f"On {confusion.sum():,} intervals left out, the tree gives the model's answer for {agreement.accuracy:.0%}:"
    yield f"{each}."
