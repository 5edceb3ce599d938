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
from ethostream.streams.core.records import DAY, MOTION, RECORD_STREAMS, records_hash, what_they_say
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, join, opaque, take
from ethostream.streams.core.samples import is_count, unpack

FILES = ("provenance.json",)
SOFTWARE = ("ethostream", "numpy", "numba", "scipy")


class Provenance:
    """The gatherer of the input's digest, and of how much of the results is provisional."""

    def __init__(self, source: StoredResults) -> None:
        self.source, self.counts = source, Counter[str]()
        self.digests = {name: hashlib.sha256() for name in RECORD_STREAMS if name != MOTION.name}
        self.pending = {table.stream: list[Rows]() for table in source.tables}
        """Each animal's first provisional row."""

    def add(self, part: Part) -> None:
        for name, stream in ((name, RECORD_STREAMS[name]) for name in self.digests):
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
        inputs |= {MOTION.name: _motion(source)} if len(source.sensed) else {}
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


def _motion(source: StoredResults) -> dict[str, Any]:
    """Samples are too many to hold at once, and are counted one by one, as their packing depends on how they came."""
    series, digest, readings = source.population.series(MOTION), hashlib.sha256(), 0
    for animal in source.sensed.tolist():
        since = EARLIEST
        while len(first := series.read(animal, since, limit=1)):
            since = (int(first["time"][0]) // DAY + 1) * DAY
            records = series.read(animal, int(first["time"][0]), since - 1)
            samples, counts = unpack(records), take(records, is_count(records))
            for part in (first["animal"][:1], samples["time"], samples["milli_g"]):
                digest.update(np.ascontiguousarray(part).data)
            digest.update(records_hash(counts).encode())
            readings += len(samples) + len(counts)
    return {"records": readings, "sha256": digest.hexdigest()}


def _provisional(firsts: Rows) -> dict[str, Any]:
    return {"animals": len(firsts), "earliest": format_time(int(firsts["time"].min(initial=LATEST)))}


def _version(version: ModelVersion) -> dict[str, Any]:
    return {
        "number": version.number,
        "applies_from": format_time(version.applies_from),
        "model": json.loads(version.model),
    }
