"""How the stored behaviour agrees with the newest labels.

A model applies from when it is made, so what is stored at a label's time was said before that label was learned from.
Only `reprocess` changes that.
"""

import numpy as np

from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.models.behaviour.online import LEAST_EXAMPLES_OF_A_BEHAVIOUR
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.behaviour.scores import score
from ethostream.services.base.clock import format_time
from ethostream.services.base.errors import InputError
from ethostream.services.pipeline.classifier import BEHAVIOUR, CLASSIFIER
from ethostream.services.results.source import StoredResults
from ethostream.services.views.chart_data.columns import ChartData, evenly, likeliest, numbers
from ethostream.streams.core.records import LABELS
from ethostream.streams.core.rows import Column, Rows, take, with_finality
from ethostream.streams.runtime.provisional import provisional_rows

MOST_LABELS, MOST_ANIMALS, MOST_LISTED, CURVE_POINTS, RUN = 500, 60, 12, 120, 50
GAP, WAITING = -1, -2


def with_labels(source: StoredResults) -> ChartData:
    """A label is set against the interval that holds its middle. `curve` is the agreement over runs of labels."""
    if not source.profile.classifier:
        raise InputError("this population's profile has no classifier")
    everything = source.population.rows(LABELS)
    labels = _newest(everything)
    truths = np.array([BEHAVIOURS.index(name.decode()) for name in labels["behaviour"]], np.int64)
    guesses = _guesses(source, labels)
    scored = guesses >= 0
    right = (truths == guesses)[scored]
    names = source.population.names.of(np.unique(labels["animal"]).tolist())
    versions = source.config.versions.get(CLASSIFIER, ())
    layers = BehaviourModel.model_validate_json(versions[-1].model).every_layer if versions else ()
    return {
        "labels": len(everything),
        "scored": len(right),
        "right": int(right.sum()),
        "confusion": score(truths[scored], guesses[scored]).confusion.tolist() if len(right) else None,
        "curve": _curve(right),
        "run": RUN,
        "least_examples": LEAST_EXAMPLES_OF_A_BEHAVIOUR,
        "model": {"version": versions[-1].number, "examples": layers[0].examples, "trust": layers[0].trust}
        if layers
        else None,
        "newest": [
            {"animal": names[key], "time": format_time(time), "behaviour": truth, "guess": guess}
            for key, time, truth, guess in np.column_stack([labels["animal"], labels["time"], truths, guesses])[::-1][
                :MOST_LISTED
            ].tolist()
        ],
    }


def _curve(right: Column) -> list[float | None]:
    """It starts once a run is whole, if one ever is, since the first few labels swing it from end to end."""
    sums, ends = np.append(0, right.cumsum()), np.arange(RUN if len(right) > 2 * RUN else 1, len(right) + 1)
    ends = ends[evenly(len(ends), CURVE_POINTS)]
    return numbers((sums[ends] - sums[np.maximum(ends - RUN, 0)]) / np.minimum(ends, RUN), 3)


def _newest(labels: Rows) -> Rows:
    """In the order of time."""
    labels = take(labels, np.argsort(-labels["time"], kind="stable")[:MOST_LABELS])
    firsts = np.sort(np.unique(labels["animal"], return_index=True)[1])
    count = firsts[MOST_ANIMALS] if len(firsts) > MOST_ANIMALS else len(labels)
    return take(labels, np.arange(count)[::-1])


def _guesses(source: StoredResults, labels: Rows) -> Column:
    population = source.population
    middles, guesses = (labels["time"] + labels["end"]) // 2, np.full(len(labels), WAITING)
    classifying = source.plan.leading_to(BEHAVIOUR)
    pending = provisional_rows(population, classifying, np.unique(labels["animal"]))[BEHAVIOUR.name]
    for key in np.unique(labels["animal"]):
        own = np.flatnonzero(labels["animal"] == key)
        first, last = middles[own].min(keepdims=True), middles[own].max(keepdims=True)
        stored = population.series(BEHAVIOUR).overlapping(np.array([key]), first, last)
        rows = with_finality(BEHAVIOUR, stored, take(pending, pending["animal"] == key))
        rows = source.filled(BEHAVIOUR, rows, int(key), int(first[0]), int(last[0]) + 1)
        places = np.searchsorted(rows["end"], middles[own], "right")
        reached, holding = own[places < len(rows)], take(rows, places[places < len(rows)])
        guesses[reached] = np.where(holding["time"] <= middles[reached], likeliest(holding), GAP)
    return guesses
