"""What made an export, so that its figures can be had again. Nothing in it depends on how the records arrived."""

import hashlib
import json
from importlib.metadata import version as installed_version
from typing import Any

import numpy as np

from ethostream.services.base.clock import format_time
from ethostream.services.results.source import Files, StoredResults
from ethostream.streams.core.population import ModelVersion
from ethostream.streams.core.records import RECORD_STREAMS, records_hash
from ethostream.streams.core.rows import Rows

FILES = ("provenance.json",)
SOFTWARE = ("ethostream", "numpy", "numba", "scipy")


def files(source: StoredResults) -> Files:
    stored = ((name, source.population.rows(stream)) for name, stream in RECORD_STREAMS.items())
    inputs = {name: {"records": len(rows), "sha256": records_hash(rows)} for name, rows in stored if len(rows)}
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
