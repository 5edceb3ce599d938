import numpy as np
import pytest

from ethostream.services.inputs.files import census, spool
from ethostream.services.inputs.files.blocks import Block
from ethostream.streams.core.assignment import Assigner
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.records import FIXES, LABELS
from ethostream.streams.core.rows import join


@pytest.fixture
def fixes():
    """Shuffled, with copies. Most are from device 1, which goes to animal 9 at time 500."""
    random, fixes = np.random.default_rng(0), FIXES.blank(3000)
    fixes["animal"] = random.choice([1, 2, 3, 4], len(fixes), p=[0.7, 0.1, 0.1, 0.1])
    fixes["time"], fixes["lon"], fixes["lat"] = (
        random.integers(0, 1000, len(fixes)),
        random.integers(0, 2, len(fixes)),
        5,
    )
    return fixes


ASSIGNER = Assigner([(1, 0, 500, 1), (1, 500, 1000, 9)], {}, {})


@pytest.fixture
def filled(fixes, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "ROWS_IN_MEMORY", 400)
    monkeypatch.setattr(spool, "SAMPLES_A_RUN", 40)
    filled, labels = spool.Spool(tmp_path), LABELS.blank(1)
    labels["animal"] = 4
    for part in np.array_split(fixes, 11):
        filled.add(Block("file", records=part))
    filled.add(Block("file", stream=LABELS, records=labels))
    filled.sort(ASSIGNER)
    return filled


def test_it_gives_back_what_sorting_in_memory_would_in_bounded_pieces(fixes, filled):
    pieces = list(filled.pieces(FIXES))
    assert join(pieces).tobytes() == deduplicate(FIXES, ASSIGNER.assign(FIXES, fixes)).tobytes()
    assert max(map(len, pieces)) < 500


def test_a_sample_is_of_whole_tracks_and_the_labelled_come_first(filled, monkeypatch):
    counted = census.take_census(filled)
    assert len(census.sample_of(filled, counted)["fixes"]) == counted.fixes
    monkeypatch.setattr(census, "LARGEST_SAMPLE", 700)
    sample, tracks = census.sample_of(filled, counted), counted.animals["fixes"]
    assert sample["fixes"]["animal"].tolist() == [2] * tracks[2] + [4] * tracks[4]
    assert sample["labels"]["animal"].tolist() == [4]
