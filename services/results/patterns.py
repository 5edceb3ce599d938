"""The patterns that the stays make, and the stays in each."""

import json
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from ethostream.services.base.columns import place, span
from ethostream.services.base.shelf import LongTable
from ethostream.services.base.tables import frame_of
from ethostream.services.pipeline.patterns.pattern_set import PatternSet, parse
from ethostream.services.pipeline.patterns.patterns_job import PATTERNS
from ethostream.services.results import flyways
from ethostream.services.results.pattern_activities import dominant_activities
from ethostream.services.results.source import StoredResults
from ethostream.streams.core.rows import take

FILES = ("patterns.geojson", "pattern_stays.csv", *flyways.FILES)
MEMBERS_A_PIECE = 100_000


def files(source: StoredResults, with_tables: bool = True) -> dict[str, pl.DataFrame | LongTable | str]:
    if not source.profile.patterns:
        return {}
    tables = {"pattern_stays.csv": members(source), **flyways.files(source)} if with_tables else {}
    return {"patterns.geojson": geojson(source), **tables}


def geojson(source: StoredResults) -> str:
    """One feature a stage. Headline routes come first in their group."""
    finding, parameters = _finding(source), source.profile.patterns
    if not (parameters and parameters.calendar):
        for stage, name in zip(finding.stages, dominant_activities(source, finding), strict=True):
            stage.properties["name"] = name
    animals = finding.stays["animal"]
    features = []
    for pattern in finding.patterns:
        stages = finding.stages_of(pattern)
        names = sorted(source.names[key] for key in np.unique(animals[stages[0].stays]).tolist())
        shared = {"name_inferred": True, "animal_names": names, "group": pattern.group, **pattern.properties}
        features += [
            {
                "type": "Feature",
                "properties": {"pattern": pattern.id, "stage": number, **stage.properties, **shared},
                "geometry": stage.hull,
            }
            for number, stage in enumerate(stages, 1)
        ]
    heading = {
        "capped": finding.capped,
        "split_by": parameters and parameters.split_by,
        "window": finding.window and finding.window.model_dump(),
    }
    return json.dumps({"type": "FeatureCollection", **heading, "features": features})


def members(source: StoredResults) -> LongTable:
    """One row for each stay of each stage of each pattern, in the order of the features."""
    finding = _finding(source)
    listed = [
        (pattern.id, number, stage.stays)
        for pattern in finding.patterns
        for number, stage in enumerate(finding.stages_of(pattern), 1)
    ]
    table = LongTable()
    pieces = np.cumsum([len(stays) for *_, stays in listed], dtype=int) // MEMBERS_A_PIECE
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(pieces)) + 1).tolist(), len(listed)]):
        table.append(_members_of(source, finding, listed[start:stop]))
    return table


def _members_of(
    source: StoredResults, finding: PatternSet, listed: Sequence[tuple[int, int, list[int]]]
) -> pl.DataFrame:
    labels = np.array([(feature, *each[:2]) for feature, each in enumerate(listed)], np.int64).reshape(-1, 3)
    features, ids, numbers = np.repeat(labels, [len(stays) for *_, stays in listed], axis=0).T
    rows = take(finding.stays, np.array([stay for *_, stays in listed for stay in stays], np.int64))
    table = frame_of(rows, source.names, feature=features, pattern=ids, stage=numbers, **span(rows), **place(rows))
    ordered = table.sort("feature", maintain_order=True)
    return ordered.select("pattern", "stage", pl.exclude("feature", "pattern", "stage"))


def _finding(source: StoredResults) -> PatternSet:
    return parse(source.population.jobs.document(PATTERNS) if source.profile.patterns else None)
