"""Stores, queues and backups of every release hold these values, so a change to one changes what they mean."""

import hashlib
from dataclasses import fields

import numpy as np
import pytest

from ethostream.models.alerts import kinds, signals
from ethostream.services.pipeline.topology import STAGES, plan_for
from ethostream.services.profiles import load_profile
from ethostream.streams.core import samples
from ethostream.streams.core.messages import TAGS
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import key_of

# When a stage's layout changes, change the digest here, and raise its `state_version` unless a part was only added.
STATES = {
    "cattle": {
        "motion": (1, "b595408d"),
        "motion-diary": (1, "13cb61c6"),
        "watch": (2, "0360e074"),
        "smoother": (1, "61e2f625"),
        "classifier": (1, "4f8b02e4"),
        "haulouts": (1, "015c1a6c"),
        "tracker": (2, "98514725"),
        "spots": (1, "b4c06f43"),
        "diary": (1, "5d5b464c"),
    },
    "seal-haulout": {
        "motion": (1, "b595408d"),
        "motion-diary": (1, "13cb61c6"),
        "watch": (2, "0360e074"),
        "smoother": (1, "4e158a43"),
        "haulouts": (1, "015c1a6c"),
        "tracker": (2, "577dc9ae"),
        "spots": (1, "b4c06f43"),
    },
}


def test_alert_kinds_keep_their_codes():
    assert kinds.KIND_NAMES == {
        0: "fence",
        1: "immobile",
        2: "silent",
        3: "battery",
        4: "low_activity",
        5: "high_activity",
        6: "separated",
        7: "off_pattern",
        10: "no_fix",
        11: "confined",
        16: "outage",
        17: "downtime",
    }
    assert (kinds.OVER_FENCE, kinds.RUNNING) == (8, 9)
    assert (kinds.RESTING, kinds.STILL, kinds.NARROWED, kinds.MORTALITY) == (12, 13, 14, 15)
    assert (signals.OUTSIDE, signals.KEPT_OUT, signals.LEFT_BEHIND) == (0, 1, 2)


def test_messages_keep_their_tags_and_fields():
    assert {tag: " ".join(each.name for each in fields(kind)) for kind, tag in TAGS.items()} == {
        "Delivery": "population stream rows names admitted",
        "Withdrawal": "population stream animal since until",
        "Review": "population animal",
        "Recompute": "population since",
        "Tick": "population as_of",
        "Change": "population stream spans rows",
    }


def test_samples_keep_their_packing():
    (record,) = samples.pack(np.array([1]), np.array([0]), np.array([7_300_000]), np.array([[0.001, -0.002, 1.0]]))
    assert (record["time"], record["samples"].hex()) == (5_000_000, "fd080100feffe803")


def test_stages_and_records_keep_their_names_and_animals_their_keys():
    released = "intake watch smoother classifier haulouts tracker spots diary alerts patterns herd"
    assert set(released.split()) <= set(STAGES)
    assert {"fixes", "haulouts", "dives", "activity", "labels", "motion"} <= set(RECORD_STREAMS)
    assert key_of("Clover") == 3395930168155400968


@pytest.mark.parametrize("profile", STATES)
def test_a_saved_state_changes_its_layout_only_with_its_version(profile):
    plan = plan_for(PopulationConfig(1, "test", load_profile(profile).model_dump_json(), {}))
    found = {name: (stage.state_version, digest_of(stage.layout)) for name, stage in plan.stages.items()}
    assert found == STATES[profile]


def digest_of(layout):
    described = [(part.base.descr, part.shape) for part in layout]
    return hashlib.sha256(str(described).encode()).hexdigest()[:8]
