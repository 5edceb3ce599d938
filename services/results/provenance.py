"""What made an export, so that its figures can be had again. Nothing in it depends on how the records arrived."""

import hashlib
import json
from importlib.metadata import version as installed_version
from typing import Any

import numpy as np

from ethostream.services.base.clock import format_time
from ethostream.services.results.source import Files, StoredResults
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.records import DAY, MOTION, RECORD_STREAMS, records_hash
from ethostream.streams.core.rows import EARLIEST, Rows, take
from ethostream.streams.core.samples import is_count, unpack

FILES = ("provenance.json",)
SOFTWARE = ("ethostream", "numpy", "numba", "scipy")


def files(source: StoredResults) -> Files:
    stored = ((name, source.population.rows(stream)) for name, stream in RECORD_STREAMS.items() if stream is not MOTION)
    inputs = {name: {"records": len(rows), "sha256": records_hash(rows)} for name, rows in stored if len(rows)}
    inputs |= {MOTION.name: _motion(source)} if len(source.sensed) else {}
    memberships = source.population.animals.memberships()
    outputs = [table.stream for table in source.tables]
    made_by = {
        "software": {name: installed_version(name) for name in SOFTWARE},
        "input_sha256": hashlib.sha256(json.dumps([inputs, memberships], sort_keys=True).encode()).hexdigest(),
        "inputs": inputs,
        "seed": source.profile.tracker.seed if source.profile.tracker else None,
        "provisional": {f"{stream.name}.csv": _provisional(source.rows(stream)) for stream in outputs},
        "profile": source.profile.model_dump(mode="json", exclude_none=True),
        "model_versions": {
            stage: [_version(each) for each in versions] for stage, versions in sorted(source.config.versions.items())
        },
    }
    return {"provenance.json": json.dumps(made_by, indent=2)}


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


def _provisional(rows: Rows) -> dict[str, Any]:
    pending = ~rows["final"]
    since = format_time(int(rows["time"][pending].min())) if pending.any() else None
    return {"animals": len(np.unique(rows["animal"][pending])), "earliest": since}


def _version(version: ModelVersion) -> dict[str, Any]:
    return {
        "number": version.number,
        "applies_from": format_time(version.applies_from),
        "model": json.loads(version.model),
    }
