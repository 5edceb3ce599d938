from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from ethostream.streams.core.errors import StoreError
from ethostream.streams.core.rows import LATEST, Stream, in_order, join
from ethostream.streams.store import migrations, schema
from ethostream.streams.store.chunks import TABLES
from ethostream.streams.store.database import Store

NOTES = Stream("notes", np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("value", "f4", 2)]))


@pytest.fixture
def db(store_url):
    with closing(Store(store_url)) as store, store.writing() as connection:
        yield connection


def notes(animal, times, rng):
    rows = NOTES.blank(len(times))
    rows["animal"], rows["time"], rows["value"] = animal, times, rng.random((len(rows), 2))
    rows["end"] = rows["time"] + rng.geometric(0.02, len(rows))
    return rows


def test_the_migrations_build_the_schema(db):
    assert compare_metadata(MigrationContext.configure(db.connection), schema.metadata) == []
    assert migrations.revision_of(db.connection) == migrations.NEWEST


def test_a_store_of_a_later_release_is_refused(store_url):
    with closing(Store(store_url)) as store, store.writing() as db:
        db.connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(StoreError, match="written by a later Ethostream"):
        Store(store_url)


def test_a_store_keeps_the_partitions_that_it_was_made_with(store_url):
    Store(store_url, partitions=4).close()
    with closing(Store(store_url)) as store:
        assert store.partitions == 4


@pytest.mark.parametrize("seed", range(3))
def test_a_series_behaves_as_a_plain_array_would(db, seed):
    rng, series, plain = np.random.default_rng(seed), db.population(1).series(NOTES), NOTES.blank()
    for _ in range(120):
        animal = int(rng.integers(2))
        end = int(plain["time"][plain["animal"] == animal].max(initial=0))
        since, until = sorted(rng.integers(end + 2, size=2).tolist())
        if rng.random() < 0.85:
            rows = notes(animal, end + 1 + np.cumsum(rng.integers(0, 3, rng.choice([1, 1, 1, 5, 1500]))), rng)
            series.append(rows)
        else:
            rows = notes(animal, np.sort(rng.integers(since, until + 1, rng.choice([0, 3, 100]))), rng)
            series.write(in_order(join([rows, series.erase(animal, since, until)])))
            plain = plain[(plain["animal"] != animal) | (plain["time"] < since) | (plain["time"] > until)]
        plain = in_order(join([plain, rows]))

        own = plain[plain["animal"] == animal]
        later = own[own["time"] >= since]
        assert series.read(animal, since, until).tobytes() == later[later["time"] <= until].tobytes()
        limited = later[later["time"] <= (later["time"][49] if len(later) >= 50 else LATEST)]
        assert series.read(animal, since, limit=50).tobytes() == limited.tobytes()
        extents = np.array([[0, 1], [since, since // 2], [until, LATEST]])
        for limit in (None, 50):
            one_by_one = join([series.read(*extent, limit) for extent in extents.T.tolist()])
            assert series.read_each(*extents, limit).tobytes() == one_by_one.tobytes()
        overlapping = series.overlapping(*np.array([[animal], [since], [until]]))
        assert overlapping.tobytes() == own[(own["end"] > since) & (own["time"] <= until)].tobytes()
    assert series.everything().tobytes() == plain.tobytes()


def test_live_rows_end_up_in_few_chunks(db):
    series, rows = db.population(1).series(NOTES), notes(1, 60_000_000 * np.arange(2000), np.random.default_rng(0))
    for index in range(len(rows)):
        series.append(rows[index : index + 1])
    assert sum(db.connection.scalar(select(func.count()).select_from(table)) for table in TABLES) < 200
    assert series.everything().tobytes() == rows.tobytes()


def test_rows_still_open_after_their_stream_gains_a_field(db):
    old = notes(1, np.arange(100), np.random.default_rng(0))
    db.population(1).series(NOTES).append(old[:99])
    db.population(1).series(NOTES).append(old[99:])
    wider = Stream("notes", np.dtype([*NOTES.dtype.descr[:2], ("depth_m", "f8"), *NOTES.dtype.descr[2:]]))
    found = db.population(1).rows(wider)
    assert np.isnan(found["depth_m"]).all()
    assert NOTES.adopt(found).tobytes() == old.tobytes()


def test_only_model_versions_that_apply_to_nothing_that_is_kept_are_dropped(db):
    population = db.add_population("herd", "{}")
    for stage, applies_from in (("a", 10), ("a", 50), ("a", 20), ("a", 30), ("a", 40), ("b", 10)):
        population.models.add(stage, applies_from, "{}")
    before = population.generation("a")
    population.models.drop_superseded(35)
    kept = {stage: [each.number for each in own] for stage, own in population.models.versions().items()}
    assert kept == {"a": [4, 5], "b": [1]}
    assert population.generation("a") != before
