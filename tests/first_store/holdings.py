"""What a store holds, in terms that a change of schema leaves alone."""

import hashlib
from pathlib import Path

import numpy as np

from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.populations import alerts, zones
from ethostream.streams.core.records import FIXES, LABELS
from ethostream.streams.core.rows import EARLIEST

STORE, BACKUP, HOLDINGS = (Path(__file__).with_name(name) for name in ("store.db.xz", "backup.zip", "holdings.json"))
TOKEN = "opens only this simulated store"
FIELDS = {
    FIXES: ("lon", "lat", "hdop"),
    LABELS: ("end", "behaviour"),
    POSITIONS: ("lon", "lat", "radius95_m"),
    BEHAVIOUR: ("end", "chances"),
    STATES: ("end", "chances"),
    SPOTS: ("end", "lon", "lat"),
}


def holdings(store):
    with store.reading() as db:
        (population,) = db.population_ids().values()
        names, versions = db.population(population).names.of(), db.population(population).config().versions
        return {
            **{stream.name: _summary(db.population(population).rows(stream), FIELDS[stream]) for stream in FIELDS},
            "groups": sorted(
                [names[each.animal], each.group] for each in db.population(population).animals.memberships()
            ),
            "zones": [each["properties"]["name"] for each in zones.as_features(db.population(population), EARLIEST)],
            "alerts": [
                {field: each[field] for field in ("id", "animal", "kind", "opened", "acknowledged")}
                for each in alerts.listed(db.population(population), only_open=False)
            ],
            "token": db.tokens.find(TOKEN).role,
            "models": {stage: [each.number for each in found] for stage, found in versions.items()},
        }


def _summary(rows, fields):
    columns = (np.ascontiguousarray(rows[field]).tobytes() for field in ("animal", "time", *fields))
    return {"rows": len(rows), "digest": hashlib.sha256(b"".join(columns)).hexdigest()[:16]}
