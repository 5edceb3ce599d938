"""What made an export, so that its figures can be had again. Nothing in it depends on how the records arrived."""

import hashlib
import json
from importlib.metadata import version as installed_version
from typing import Any

import numpy as np

from ethostream.services.base.clock import format_time
from ethostream.services.results.source import Files, Results
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import Rows
from ethostream.streams.core.stage import ModelVersion
from ethostream.streams.store import registry
from ethostream.streams.store.series import Series

FILES = ("provenance.json",)
SOFTWARE = ("ethostream", "numpy", "numba", "scipy")
TABLES = ("positions", "behaviour", "states", "spots")


def files(source: Results) -> Files:
    stored = (
        (name, Series(source.db, source.population.id, stream).everything()) for name, stream in RECORD_STREAMS.items()
    )
    inputs = {name: {"records": len(rows), "sha256": records_hash(rows)} for name, rows in stored if len(rows)}
    memberships = registry.load_memberships(source.db, source.population.id)
    outputs = [stage.output for stage in source.plan.stages.values() if stage.output.name in TABLES]
    made_by = {
        "software": {name: installed_version(name) for name in SOFTWARE},
        "input_sha256": hashlib.sha256(json.dumps([inputs, memberships], sort_keys=True).encode()).hexdigest(),
        "inputs": inputs,
        "seed": source.profile.tracker.seed if source.profile.tracker else None,
        "provisional": {f"{stream.name}.csv": _provisional(source.rows(stream)) for stream in outputs},
        "profile": source.profile.model_dump(mode="json", exclude_none=True),
        "model_versions": {
            stage: [_version(each) for each in versions]
            for stage, versions in sorted(source.population.versions.items())
        },
    }
    return {"provenance.json": json.dumps(made_by, indent=2)}


def records_hash(records: Rows) -> str:
    """Of all that settled records say, which leaves out when they were received."""
    digest = hashlib.sha256()
    for name in sorted(set(records.dtype.names or ()) - {"received"}):
        column = records[name].copy()
        if column.dtype.kind == "f":
            column[np.isnan(column)] = np.nan
        digest.update(name.encode())
        digest.update(column.data)
    return digest.hexdigest()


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
