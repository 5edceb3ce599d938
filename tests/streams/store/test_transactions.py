"""Writers and readers at the same time, on both databases."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import numpy as np
import pytest

from ethostream.services.base.choices import Species
from ethostream.services.pipeline.topology import TOPOLOGY
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.errors import DatabaseError, LostOwnershipError, StoreError
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.runtime.lane import Lane
from ethostream.streams.store import postgres as backend
from ethostream.streams.store.chunks import Chunks
from ethostream.streams.store.database import Store
from ethostream.streams.store.write_locks import WriteLock
from tests.support.pipeline import Pipeline, assert_same, disordered
from tests.support.tracks import jitter, track


@pytest.fixture
def store(store_url):
    with closing(Store(store_url)) as opened:
        yield opened


def cursor(db, name):
    return db.population(1).feeds.position("feed", name)


def write_cursor(store, lock=WriteLock.EXCLUSIVE):
    with store.writing(lock) as db:
        db.population(1).feeds.set_position("feed", lock.name, 1)


@pytest.mark.usefixtures("deep_buffers")
def test_lanes_in_threads_of_their_own_give_what_one_thread_gives(store_url, tmp_path):
    herd, profile = simulate(Species.CATTLE, animals=4, days=0.4, seed=3), load_profile("cattle")
    expected = Pipeline(tmp_path / "calm", profile, herd.names.values()).feed(herd.records).results()
    pipeline, sent = Pipeline(store_url, profile, herd.names.values(), partitions=2), threading.Event()

    def work(lane):
        while not sent.wait(0.05):
            pipeline.engine.step(lane)
            lane.job.run_stale()

    with ThreadPoolExecutor(len(pipeline.engine.lanes)) as threads:
        working = [threads.submit(work, lane) for lane in pipeline.engine.lanes]
        try:
            for number, delivery in enumerate(disordered(herd.records, np.random.default_rng(0), pieces=6)):
                pipeline.submit(*delivery)
                pipeline.tick(int(delivery[1]["time"].min(initial=0)))
                if number == 5:
                    with pipeline.store.writing() as db:
                        db.population(pipeline.population).reprocess(profile.model_dump_json(), pipeline.plan.outputs)
                wait(working, timeout=0.2)
        finally:
            sent.set()
    for each in working:
        each.result()
    assert_same(pipeline.feed({}).results(), expected)


def test_a_rewind_misses_no_row_that_the_stage_before_it_seals_meanwhile(postgres, monkeypatch):
    fixes, profile = track(jitter(80, 3)), load_profile("cattle")
    pipeline = Pipeline(postgres.new_database(), profile).feed({"fixes": fixes[1:4]}, as_of=0)
    lanes, chunks_since = {lane.stage: lane for lane in pipeline.engine.lanes}, Chunks._chunks_since

    def work(lane):
        with lane.transaction() as db:
            envelopes = db.queue.addressed_to(lane.stage, lane.partition)
            lane.handle(db, envelopes)
            db.queue.remove(envelopes)
            lane.catch_up(db)

    def sealing_meanwhile(*arguments):
        monkeypatch.undo()
        found = chunks_since(*arguments)
        pipeline.submit("fixes", fixes[4:])
        work(lanes["intake"])
        return found

    pipeline.submit("fixes", fixes[:1])
    pipeline.engine.step(lanes["intake"])
    monkeypatch.setattr(Chunks, "_chunks_since", sealing_meanwhile)
    work(lanes["smoother"])
    assert len(pipeline.rows(FIXES)) == len(fixes)
    assert pipeline.latest("smoother")["time"].tolist() == [fixes["time"][3]]


def test_a_reader_keeps_its_snapshot_and_holds_up_no_writer(store):
    with store.reading() as db:
        assert cursor(db, "EXCLUSIVE") is None
        write_cursor(store)
        assert cursor(db, "EXCLUSIVE") is None
    with store.reading() as db:
        assert cursor(db, "EXCLUSIVE") == 1


def test_a_store_opens_while_another_process_writes(store):
    with store.writing(), closing(Store(store.url)) as other:
        assert other.partitions == 1


def test_a_lane_that_was_taken_over_cannot_write(store):
    old, new = Lane(store, TOPOLOGY, "smoother", 0), Lane(store, TOPOLOGY, "smoother", 0)
    with pytest.raises(LostOwnershipError), old.transaction():
        pass
    with new.transaction():
        new.lease.position = 5
    assert Lane(store, TOPOLOGY, "smoother", 0).lease.position == 5


def test_any_text_can_be_rejected_and_names_sort_alike(store):
    rejected = [Rejection(source, 0, "bad", "a\0b\udcff") for source in ("b", "Z", "é", "a")]
    with store.writing() as db:
        db.population(1).rejections.add(rejected, 0)
        found = db.population(1).rejections.all()
    assert [each.source for each in found] == ["Z", "a", "b", "é"]
    assert found[0].content == r"a\x00b\udcff"


def test_any_number_of_names_can_be_looked_up(store):
    with store.writing() as db:
        db.population(1).names.add(["Daisy"])
        known = db.population(1).names.of()
        assert db.population(1).names.of([*range(300_000), *known]) == known
        assert db.population(1).names.of([]) == {}


@pytest.mark.parametrize(
    ("holder", "other", "waits"),
    [
        (WriteLock.LANE, WriteLock.LANE, False),
        (WriteLock.LANE, WriteLock.BESIDE_LANES, False),
        (WriteLock.LANE, WriteLock.EXCLUSIVE, True),
        (WriteLock.EXCLUSIVE, WriteLock.LANE, True),
        (WriteLock.BESIDE_LANES, WriteLock.BESIDE_LANES, True),
    ],
)
def test_who_waits_for_whom_on_postgresql(postgres, holder, other, waits):
    with closing(Store(postgres.new_database())) as store, ThreadPoolExecutor(1) as thread:
        with store.writing(holder):
            writing = thread.submit(write_cursor, store, other)
            assert bool(wait([writing], timeout=0.3 if waits else 60).not_done) == waits
        writing.result()


def test_a_writer_that_stalls_is_ended_once_it_holds_up_another(postgres, monkeypatch):
    monkeypatch.setattr(backend, "STALLED_AFTER_S", 0.2)
    monkeypatch.setattr(backend, "WATCH_S", 0.1)
    with closing(Store(postgres.new_database())) as store:
        with store.writing(WriteLock.LANE) as db:
            threading.Event().wait(0.6)
            db.population(1).feeds.set_position("feed", "slow", 5)

        def stall():
            with store.writing(WriteLock.LANE) as db:
                db.population(1).feeds.set_position("feed", "slow", 6)
                write_cursor(store)

        with pytest.raises(DatabaseError, match=r"terminating connection|closed the connection"):
            stall()
        with store.reading() as db:
            assert [cursor(db, name) for name in ("slow", "EXCLUSIVE")] == [5, 1]


@pytest.mark.parametrize(
    "form", ["{user}:hunter2@{place}", "{user}:x@hunter2@{place}", "{user}@{place}?password=hunter2"]
)
def test_a_refused_password_is_not_repeated(postgres, form):
    with pytest.raises(StoreError, match=r"password") as refusal:
        Store(form.format(user="postgresql://ethostream", place=postgres.url.rpartition("@")[2]))
    assert "hunter2" not in str(refusal.value)
