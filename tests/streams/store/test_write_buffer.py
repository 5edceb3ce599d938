from contextlib import closing

import numpy as np
import pytest
from lz4.block import decompress
from sqlalchemy import func, select

from ethostream.services.base import clock
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.rows import EARLIEST, LATEST, Stream, in_order, join, key_of, take
from ethostream.streams.store import write_buffer
from ethostream.streams.store.database import Store
from ethostream.streams.store.progress import CLEAN, PROGRESS, ProgressCache
from ethostream.streams.store.schema.rows import buffered, chunks, open_chunks
from tests.support.pipeline import Pipeline
from tests.support.tracks import jitter, track

NOTES = Stream("notes", np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("value", "f4")]), dense=True)
ANIMALS = np.sort([key_of(str(number)) for number in range(24)])


@pytest.fixture
def db(store_url):
    with closing(Store(store_url, partitions=2)) as store, store.writing() as transaction:
        yield transaction


def some(rng, animals=ANIMALS):
    return np.sort(rng.choice(animals, rng.integers(1, len(animals)), replace=False))


def notes(animals, times, rng):
    rows = NOTES.blank(len(animals))
    rows["animal"], rows["time"], rows["end"], rows["value"] = animals, times, times + 10, rng.random(len(rows))
    return rows


def deepest(db):
    nodes = db.connection.scalars(select(buffered.c.node).where(buffered.c.layout.is_not(None))).all()
    return max(63 - (node & -node).bit_length() for node in nodes)


@pytest.mark.usefixtures("deep_buffers")
def test_a_dense_series_behaves_as_a_plain_array_would(db):
    rng, series, plain = np.random.default_rng(0), db.population(1).series(NOTES), NOTES.blank()
    for now in range(10, 900, 10):
        animals = np.repeat(some(rng), rng.choice([1, 1, 1, 2]))
        series.append(rows := notes(animals, now, rng))
        plain = in_order(join([plain, rows]))
        asked = some(rng)
        since, until = np.sort(rng.integers(now + 20, size=(2, len(asked))), axis=0)

        def within(rows, asked=asked, since=since, until=until):
            at = np.minimum(np.searchsorted(asked, rows["animal"]), len(asked) - 1)
            return (asked[at] == rows["animal"]) & (rows["time"] >= since[at]) & (rows["time"] <= until[at])

        assert series.read_each(asked, since, until).tobytes() == plain[within(plain)].tobytes()
        own = plain[plain["animal"] == asked[0]]
        later = own[own["time"] >= since[0]]
        limited = later[later["time"] <= (later["time"][4] if len(later) >= 5 else LATEST)]
        assert series.read(asked[0].item(), since[0].item(), limit=5).tobytes() == limited.tobytes()
        assert series.last_time(asked[0].item()) == own["time"].max(initial=EARLIEST)
        overlapping = own[(own["end"] > since[0]) & (own["time"] <= until[0])]
        assert series.overlapping(asked[:1], since[:1], until[:1]).tobytes() == overlapping.tobytes()
        around = series.around(asked[:1], since[0].item(), until[0].item())
        assert around.tobytes() == own[own["time"] <= until[0]][-len(around) :][: len(around)].tobytes()
        assert len(around) >= len(overlapping)
        if rng.random() < 0.1:
            series.write(series.erase_each(asked, since, until))
            plain = plain[~within(plain)]
    assert deepest(db) >= 3
    assert series.everything().tobytes() == plain.tobytes()
    assert (
        series.everything(500, asked).tobytes()
        == plain[(plain["end"] > 500) & np.isin(plain["animal"], asked)].tobytes()
    )
    assert series.animals().tolist() == ANIMALS.tolist()


@pytest.mark.usefixtures("deep_buffers")
def test_progress_behaves_as_a_plain_table_would(db):
    rng, population = np.random.default_rng(0), db.population(1)
    table, latest, sequences = {}, {}, [0]
    caches = [ProgressCache(partition, 2) for partition in range(2)]
    for now in range(10, 1200, 10):
        lane = population.lane_progress("stage", caches[partition := int(rng.integers(2))])
        saved = lane.load(animals := some(rng, ANIMALS[partition == ANIMALS % 2]))
        saved["until"] = saved["written"] = np.where(rng.random(len(saved)) < 0.02, now // 2, now)
        saved["dirty_from"], saved["ended"] = np.where(rng.random(len(saved)) < 0.05, now, CLEAN), now % 3 == 0
        provisional = notes(animals[rng.random(len(animals)) < 0.8], now, rng) if rng.random() < 0.8 else None
        lane.save(saved, None if provisional is None else (NOTES, provisional))
        if provisional is not None:
            saved["sequence"] = population.sequence()
            sequences.append(population.sequence())
            latest |= dict.fromkeys(animals.tolist()) | {row[0]: row for row in provisional.tolist()}
        table |= {row[0]: row for row in saved.tolist()}
        expected, reader = np.array(sorted(table.values()), PROGRESS), population.progress("stage")
        if rng.random() < 0.1:
            reader.mark_dirty(since := now - 25)
            reaching = expected["until"] >= since
            expected["dirty_from"][reaching] = np.minimum(expected["dirty_from"][reaching], since)
            table, caches = {row[0]: row for row in expected.tolist()}, [ProgressCache(each, 2) for each in range(2)]

        asked, after = some(rng), sequences[-min(rng.geometric(0.2), len(sequences))]
        changed = take(expected, expected["sequence"] > after)
        assert reader.everyone().tolist() == expected.tolist()
        assert reader.known(asked).tolist() == expected[np.isin(expected["animal"], asked)].tolist()
        assert reader.changed_after(after).tolist() == changed.tolist()
        assert reader.dirty()["animal"].tolist() == expected["animal"][expected["dirty_from"] != CLEAN].tolist()
        assert reader.strangers(asked).tolist() == sorted(set(asked.tolist()) - table.keys())
        assert reader.newest_input() == expected["until"].max()
        for keys, *hint in ((asked,), (changed["animal"], after)):
            assert reader.latest(NOTES, keys, *hint).tolist() == [
                latest[key] for key in keys.tolist() if latest.get(key)
            ]
    assert deepest(db) >= 2


def test_a_large_herd_writes_few_keyed_rows_and_keeps_few_blobs(db):
    rng, series = np.random.default_rng(0), db.population(1).series(NOTES)
    animals = rng.integers(2**62, size=3 * write_buffer.FEW_ANIMALS) * 2
    for minute in range(40):
        for batch in np.split(animals, 6):
            series.append(notes(np.sort(batch), 60_000_000 * minute, rng))
    keyed, blobs = (
        sum(db.connection.scalar(select(func.count()).select_from(table)) for table in tables)
        for tables in ((chunks, open_chunks), (buffered,))
    )
    assert len(series.everything()) == 40 * len(animals)
    assert 0 < keyed < 40 * len(animals) / 4
    assert blobs < 40 * len(animals) / 100


def test_no_place_of_a_deleted_animal_stays_in_any_table(tmp_path):
    fixes, pipeline = track(jitter(30, 3)), Pipeline(tmp_path / "store", load_profile("cattle"))
    for fix in np.split(fixes, 10):
        pipeline.feed({"fixes": fix}, START)

    def tables_with_a_place():
        with pipeline.store.reading() as db:
            cells = {(name, cell) for name in db.dump.tables() for row in db.dump.rows(name) for cell in row}
        cells |= {
            (name, decompress(cell)) for name, cell in cells if name == "buffered" and cell and type(cell) is bytes
        }
        places = [lat.tobytes() for lat in fixes["lat"]]
        return {name for name, cell in cells if isinstance(cell, bytes) and any(each in cell for each in places)}

    assert "buffered" in tables_with_a_place()
    with pipeline.handle.writing() as population:
        population.delete_animal("a", clock.now())
    pipeline.feed({}, START)
    assert tables_with_a_place() == set()
