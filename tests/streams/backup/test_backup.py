import shutil
import stat
import threading
from contextlib import ExitStack, closing
from copy import copy
from zipfile import ZipFile

import numpy as np
import pytest
from sqlalchemy import delete, select, text
from typer.testing import CliRunner

from ethostream.services.base.choices import Species
from ethostream.services.base.clusters import cluster_of
from ethostream.services.cli.app import app
from ethostream.services.pipeline.topology import STAGES
from ethostream.services.profiles import load_profile
from ethostream.services.server.supervisor import SupervisedWorker
from ethostream.services.simulation.species import simulate
from ethostream.streams.backup import archive
from ethostream.streams.backup.taking import take_backup
from ethostream.streams.core.errors import StoreError
from ethostream.streams.engines.kafka.engine import KafkaEngine
from ethostream.streams.store import migrations, schema
from ethostream.streams.store.database import Store
from tests.support.broker import wait_until
from tests.support.pipeline import Pipeline, assert_same, disordered


@pytest.fixture(scope="module")
def herd(tmp_path_factory):
    """Its names, its records in disorder, and their results."""
    simulation = simulate(Species.CATTLE, animals=3, days=0.3, seed=4)
    names = list(simulation.names.values())
    calm = Pipeline(tmp_path_factory.mktemp("calm") / "store", load_profile("cattle"), names).feed(simulation.records)
    return names, disordered(simulation.records, np.random.default_rng(0), pieces=4), calm.results()


@pytest.fixture
def backup(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/first.db")) as store:
        with store.writing() as db:
            db.add_population("hill-farm", load_profile("cattle").model_dump_json())
        take_backup(store, tmp_path / "backup")
    return tmp_path / "backup"


def command(store_url, *words):
    result = CliRunner().invoke(app, list(map(str, words)), env={"ETHOSTREAM_STORE": store_url}, catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def restored(pipeline, file, store_url):
    command(store_url, "restore", file)
    twin = copy(pipeline)
    twin.store = Store(store_url, durable=False)
    return twin


def finish(pipeline, deliveries):
    for stream, rows in deliveries:
        pipeline.submit(stream, rows)
    return pipeline.feed({}).results()


def contents(store):
    with store.reading() as db:
        tables = (table for table in schema.metadata.sorted_tables if table is not schema.rows.numbers)
        return {table.name: db.connection.execute(select(table).order_by(*table.primary_key)).all() for table in tables}


def test_a_backup_of_a_busy_store_goes_to_postgresql_and_back_and_each_goes_on(herd, postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "PIECE_BYTES", 20_000)
    names, deliveries, expected = herd
    first = Pipeline(tmp_path / "first.db", load_profile("cattle"), names, partitions=2)
    with first.store.writing() as db:
        token = db.tokens.add("admin", None, "", 0)
        db.population(first.population).events.add(0, "dropped", {})
        db.connection.execute(delete(schema.service.events))
    for stream, rows in deliveries[:5]:
        first.submit(stream, rows)
    first.engine.poll()
    for stream, rows in deliveries[5:7]:
        first.submit(stream, rows)
    working = threading.Thread(target=first.engine.drain)
    working.start()
    command(first.store.url, "backup", tmp_path / "backup")
    working.join()
    assert stat.S_IMODE((tmp_path / "backup").stat().st_mode) == 0o600

    second = restored(first, tmp_path / "backup", postgres.new_database())
    command(second.store.url, "backup", tmp_path / "backup")
    third = restored(first, tmp_path / "backup", f"sqlite:///{tmp_path}/third.db")
    assert contents(third.store) == contents(second.store)
    for pipeline in (second, third):
        with closing(pipeline.store):
            pipeline.restart()
            assert_same(finish(pipeline, deliveries[7:]), expected)
            with pipeline.store.writing() as db:
                assert db.tokens.find(token).role == "admin"
                assert db.dump.last_ids()["buffered"] >= max(db.connection.scalars(select(schema.rows.buffered.c.id)))
                assert db.add_population("another", "{}").id == 2
                db.population(first.population).events.add(0, "new", {})
                assert db.population(first.population).events.after()[0].id > 1


def test_a_store_restored_from_kafka_lacks_nothing_that_was_on_its_way(herd, broker, tmp_path, monkeypatch):
    names, deliveries, expected = herd
    monkeypatch.setenv("ETHOSTREAM_TOPIC_PREFIX", tmp_path.name)
    with ExitStack() as stack:

        def engine_for(store):
            cluster = cluster_of(store, broker.address)
            cluster.create_topics(STAGES, store.partitions)
            return stack.enter_context(closing(KafkaEngine(store, cluster, STAGES)))

        first = Pipeline(tmp_path / "first.db", load_profile("cattle"), names, engine=engine_for)
        for stream, rows in deliveries[:6]:
            first.submit(stream, rows)
        with closing(SupervisedWorker(first.store, first.engine.cluster, ["intake", "smoother"])):
            wait_until(lambda: (left := first.engine.waiting())["classifier"] and not left["intake"], "two stages")
        for stream, rows in deliveries[6:]:
            first.submit(stream, rows)
        first.engine.trim()
        command(first.store.url, "backup", tmp_path / "whole", "--kafka", broker.address)
        assert "lacks" in command(first.store.url, "backup", tmp_path / "without-topics")

        second = restored(first, tmp_path / "whole", f"sqlite:///{tmp_path}/second.db")
        second.engine = engine_for(second.store)
        worker = stack.enter_context(closing(SupervisedWorker(second.store, second.engine.cluster, STAGES)))
        second.engine.while_waiting = worker.check
        assert_same(finish(second, []), expected)

    third = restored(first, tmp_path / "without-topics", f"sqlite:///{tmp_path}/third.db")
    third.restart()
    assert_same(finish(third, deliveries[6:]), expected)


def test_a_store_that_holds_anything_is_not_overwritten(backup, store_url):
    with closing(Store(store_url)) as store:
        with store.writing() as db:
            db.tokens.add("admin", None, "", 0)
        before = contents(store)
        with pytest.raises(StoreError, match="holds tokens already"):
            command(store_url, "restore", backup)
        assert contents(store) == before


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"PAR1") + 20] ^= 1
    path.write_bytes(data)


def rewrite(path, change):
    with ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    with ZipFile(path, "w") as file:
        for name, data in members.items():
            if changed := change(name, data):
                file.writestr(name, changed)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "is cut short"),
        (lambda path: path.write_text("animal,time,lon,lat"), "is no Ethostream backup"),
        (lambda path: rewrite(path, lambda name, data: name != archive.MANIFEST and data), "is no Ethostream backup"),
        (flip_a_byte, "is damaged"),
        (lambda path: rewrite(path, lambda _, data: data.replace(b'"revision": "', b'"revision": "9')), "a later"),
    ],
)
def test_a_bad_file_is_refused(backup, tmp_path, spoil, message):
    spoil(backup)
    with pytest.raises(StoreError, match=message):
        command(f"sqlite:///{tmp_path}/second.db", "restore", backup)


def test_a_restore_that_fails_half_way_leaves_an_empty_store(backup, store_url):
    good = shutil.copy(backup, backup.with_name("good"))
    rewrite(backup, lambda name, data: not name.startswith("populations/") and data)
    with pytest.raises(StoreError, match="some of its populations are missing"):
        command(store_url, "restore", backup)
    command(store_url, "restore", good)
    assert command(store_url, "population", "list") == "hill-farm\n"


def test_a_backup_that_fails_leaves_the_last_one_and_no_other_file_is_replaced(backup, tmp_path, monkeypatch):
    url, before = f"sqlite:///{tmp_path}/first.db", backup.read_bytes()
    with pytest.raises(StoreError, match="is there already and is no backup"):
        command(url, "backup", tmp_path / "first.db")

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        command(url, "backup", backup)
    assert backup.read_bytes() == before
    assert not list(tmp_path.glob("*.partial"))


def test_a_later_release_restores_it_at_its_own_revision_and_then_migrates(backup, store_url, tmp_path, monkeypatch):
    with archive.reading(backup) as source:
        revision = source.manifest.revision
    later = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
    (later / "versions/later.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'later', {revision!r}\n"
        "def upgrade(): op.execute('UPDATE populations SET name = upper(name)')"
    )
    monkeypatch.setattr(migrations, "FOLDER", later)
    command(store_url, "restore", backup)
    with closing(Store(store_url)) as store, store.reading() as db:
        assert list(db.population_ids()) == ["HILL-FARM"]
        assert db.connection.scalar(text("SELECT version_num FROM alembic_version")) == "later"
