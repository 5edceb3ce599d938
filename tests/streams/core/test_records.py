import itertools

import numpy as np
import pytest

from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.profiles import load_profile
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.messages import Change, decode, encode, make_spans
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import key_of
from ethostream.streams.runtime import routing
from tests.support.pipeline import Pipeline, assert_same
from tests.support.tracks import jitter, track

KAFKA_RECORD_BYTES = 1_000_000


def test_copies_of_a_fix_count_once_and_the_fullest_is_kept_in_any_order():
    copies = track([(0, 0)] * 3 + [(5, 0)], seconds=[0] * 4, received=[30, 20, 10, 40], hdop=[np.nan, 2, np.nan, 1])
    for order in itertools.permutations(range(4)):
        settled = deduplicate(FIXES, copies[list(order)])
        assert settled[["hdop", "received"]].tolist() == [(2, 10), (1, 40)]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_highest_revision_of_an_argos_fix_replaces_the_others(tmp_path, order):
    plain = track(jitter(20, 300), 3600, argos_class="1")
    revisions = track(
        [(0, 13_000), (0, 9000), (0, 0)], seconds=[30_000, 29_000, 29_500], location_id=7, revision=[0, 1, 2]
    )
    pipeline = Pipeline(tmp_path / "revised", load_profile("seal-haulout")).feed({"fixes": plain})
    for index in (*order, 0):
        pipeline.feed({"fixes": revisions[index : index + 1]})
    direct = Pipeline(tmp_path / "direct", load_profile("seal-haulout")).feed({"fixes": np.append(plain, revisions[2])})
    assert_same(pipeline.results(), direct.results())
    assert len(pipeline.rows(FIXES)) == 23


def test_a_sign_of_life_is_kept_but_is_no_position(tmp_path):
    fixes = track(jitter(3, 3), battery_v=3.5)
    fixes["lon"][1] = fixes["lat"][1] = np.nan
    pipeline = Pipeline(tmp_path / "store", load_profile("cattle")).feed({"fixes": np.tile(fixes, 2)})
    assert (len(pipeline.rows(FIXES)), len(pipeline.rows(POSITIONS))) == (3, 2)


def test_a_large_change_travels_in_pieces_that_kafka_takes():
    counts = [3000, 20_000, *[1] * 30_000]
    rows = FIXES.blank(sum(counts))
    rows["animal"], animals = np.repeat(range(len(counts)), counts), np.arange(len(counts))
    payloads = [
        encode(piece) for piece in Change(1, "fixes", make_spans(animals, animals, 0, carried=True), rows).pieces()
    ]
    assert max(map(len, payloads)) < KAFKA_RECORD_BYTES
    pieces = [decode(payload) for payload in payloads]
    spans = np.concatenate([piece.spans for piece in pieces])
    assert spans["animal"].tolist() == animals.tolist()
    assert np.flatnonzero(~spans["carried"]).tolist() == [1]
    assert np.concatenate([piece.rows for piece in pieces]).tobytes() == rows[rows["animal"] != 1].tobytes()


def test_a_delivery_with_long_names_travels_in_pieces_that_kafka_takes():
    names = {key_of(name): name for name in (f"{number}{'ж' * 190}" for number in range(5000))}
    rows = FIXES.blank(len(names))
    rows["animal"] = list(names)
    envelopes = list(routing.deliveries(1, FIXES, rows, names, partitions=1))
    assert max(len(envelope.payload) for envelope in envelopes) < KAFKA_RECORD_BYTES
    assert [key for envelope in envelopes for key in decode(envelope.payload).rows["animal"]] == list(names)


@pytest.mark.parametrize("seed", range(3))
def test_rounded_copies_of_a_fix_count_once_in_any_order_and_batches(seed):
    rng, fixes = np.random.default_rng(seed), track(jitter(200, 30))
    copies = [fixes.copy() for _ in range(5)]
    for copy, rounding in zip(copies, (9, 8, 6, 5, None), strict=True):
        for name in ("lon", "lat"):
            copy[name] = copy[name].round(rounding) if rounding else copy[name].astype(np.float32)
    other = fixes.copy()
    other["lat"] += 3e-5
    kept = FIXES.blank()
    for batch in np.array_split(rng.permutation(np.concatenate([fixes, *copies])), 4):
        kept = deduplicate(FIXES, np.concatenate([kept, batch]))
    assert kept["time"].tolist() == fixes["time"].tolist()
    assert np.abs(kept["lon"] - fixes["lon"]).max() < 1e-8
    assert len(deduplicate(FIXES, np.concatenate([fixes, other]))) == 2 * len(fixes)
