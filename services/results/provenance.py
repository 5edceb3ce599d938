"""What made an export, so that its figures can be had again. Nothing in it depends on how the records arrived."""

import hashlib
import json
from collections import Counter
from importlib.metadata import version as installed_version
from typing import Any

import numpy as np

from ethostream.services.base.clock import format_time
from ethostream.services.results.source import Files, Part, StoredResults
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.records import RECORD_STREAMS, what_they_say
from ethostream.streams.core.rows import LATEST, Rows, join, opaque, take

FILES = ("provenance.json",)
SOFTWARE = ("ethostream", "numpy", "numba", "scipy")


class Provenance:
    """The gatherer of the input's digest, and of how much of the results is provisional."""

    def __init__(self, source: StoredResults) -> None:
        self.source, self.counts = source, Counter[str]()
        self.digests = {name: hashlib.sha256() for name in RECORD_STREAMS}
        self.pending = {table.stream: list[Rows]() for table in source.tables}
        """Each animal's first provisional row."""

    def add(self, part: Part) -> None:
        for name, stream in RECORD_STREAMS.items():
            self.counts[name] += len(rows := part.rows(stream))
            if len(rows):
                said = what_they_say(rows)
                for _, extent in part.extents(stream):
                    self.digests[name].update(opaque(said[extent]).tobytes())
        for output, firsts in self.pending.items():
            pending = take(part.rows(output), ~part.rows(output)["final"])
            firsts.append(take(pending, np.unique(pending["animal"], return_index=True)[1]))

    def files(self) -> Files:
        source, memberships = self.source, self.source.population.animals.memberships()
        inputs = {
            name: {"records": count, "sha256": self.digests[name].hexdigest()}
            for name, count in self.counts.items()
            if count
        }
        made_by = {
            "software": {name: installed_version(name) for name in SOFTWARE},
            "input_sha256": hashlib.sha256(json.dumps([inputs, memberships], sort_keys=True).encode()).hexdigest(),
            "inputs": inputs,
            "seed": source.profile.tracker.seed if source.profile.tracker else None,
            "provisional": {f"{stream.name}.csv": _provisional(join(rows)) for stream, rows in self.pending.items()},
            "profile": source.profile.model_dump(mode="json", exclude_none=True),
            "model_versions": {
                stage: [_version(each) for each in versions]
                for stage, versions in sorted(source.config.versions.items())
            },
        }
        return {"provenance.json": json.dumps(made_by, indent=2)}


gatherer = Provenance


def _provisional(firsts: Rows) -> dict[str, Any]:
    return {"animals": len(firsts), "earliest": format_time(int(firsts["time"].min(initial=LATEST)))}


def _version(version: ModelVersion) -> dict[str, Any]:
    return {
        "number": version.number,
        "applies_from": format_time(version.applies_from),
        "model": json.loads(version.model),
    }
