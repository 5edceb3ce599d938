"""A store of the first release, in which retention's anchors stand in for records that are gone."""

import lzma
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.pipeline.smoother import POSITIONS, SmootherStage
from ethostream.services.pipeline.topology import STAGES, TOPOLOGY, plan_for
from ethostream.services.profiles import Profile
from ethostream.services.results.source import StoredResults
from ethostream.services.simulation.tracks import START
from ethostream.streams.backup import archive
from ethostream.streams.backup.restoring import restore_backup
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.runtime import routing
from ethostream.streams.runtime.replay import replay
from ethostream.streams.store.database import Store
from ethostream.streams.store.feed_cursors import FileVersion
from ethostream.streams.store.models import LastFit
from tests.support.pipeline import Pipeline
from tests.support.tracks import changed

HERE = Path(__file__).parent
WRITTEN_AT = {1: START + 5 * DAY, 2: START + 14 * DAY}
"""For the cattle and the seals."""


@pytest.fixture(params=["store", "backup", "backup on PostgreSQL"])
def store(request, tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    if request.param == "store":
        (tmp_path / "store.db").write_bytes(lzma.decompress((HERE / "store.db.xz").read_bytes()))
    else:
        url = url if request.param == "backup" else request.getfixturevalue("postgres").new_database()
        with archive.reading(HERE / "backup.zip") as backup, closing(Store(url)) as empty:
            restore_backup(empty, backup, STAGES)
    with closing(Store(url, durable=False)) as opened:
        yield opened


def all_records(population):
    with np.load(HERE / "records.npz") as saved:
        found = {name[2:]: saved[name] for name in saved if name.startswith(str(population))}
    return {name: RECORD_STREAMS[name].adopt(rows) for name, rows in found.items()}


def send_the_rest(store, population):
    """Send the last day again, with the records that were held back, and all later ones."""
    engine = EmbeddedEngine(store, TOPOLOGY)
    for name, rows in all_records(population).items():
        recent = rows[rows["time"] >= WRITTEN_AT[population] - DAY]
        engine.submit(routing.deliveries(population, RECORD_STREAMS[name], recent, {}, store.partitions))
    engine.drain()


def results_of(handle):
    with handle.reading() as stored:
        results = StoredResults(stored)
        return {table.stream.name: results.rows(table.stream) for table in results.tables}


@pytest.mark.parametrize("population", WRITTEN_AT)
def test_late_and_new_records_give_what_the_whole_history_gives(store, population, tmp_path):
    send_the_rest(store, population)
    with store.handle(population).reading() as stored:
        profile, names = Profile.model_validate_json(stored.profile), stored.names.of().values()
        assert len(stored.rows(RECORD_STREAMS["fixes"])) < len(all_records(population)["fixes"]) * 0.7
    whole = Pipeline(tmp_path / "whole.db", profile, names).feed(all_records(population), WRITTEN_AT[population])
    reseeded = Pipeline(tmp_path / "reseeded.db", changed(profile, tracker=changed(profile.tracker, seed=7)), names)
    other_draws = results_of(reseeded.feed(all_records(population), WRITTEN_AT[population]).handle)["states"]

    expected = results_of(whole.handle)
    for name, rows in results_of(store.handle(population)).items():
        since = WRITTEN_AT[population] - DAY
        found, wanted = rows[rows["time"] >= since], expected[name][expected[name]["time"] >= since]
        assert found[["animal", "time"]].tolist() == wanted[["animal", "time"]].tolist(), name
        for field in {"lon", "lat", "chances"} & set(rows.dtype.names):
            # An anchor holds a device's noise as the first release learned it, which can change the particles' draws.
            apart = np.nan_to_num(np.abs(found[field] - wanted[field]))
            assert np.array_equal(np.isnan(found[field]), np.isnan(wanted[field])), f"{name} {field}"
            if name == "states":
                by_chance = np.nan_to_num(np.abs(other_draws[other_draws["time"] >= since][field] - wanted[field]))
                assert apart.mean() <= 1.25 * by_chance.mean(), field
            else:
                assert apart.max(initial=0) < (0.01 if field == "chances" else 1e-6), f"{name} {field}"


def test_the_trackers_anchors_lead_to_the_steps_that_the_release_stored(store):
    with store.handle(1).reading() as stored:
        stage = plan_for(stored.config()).stages["tracker"]
        checkpoints, animals = stored.checkpoints("tracker", stage), stored.progress("tracker").everyone()["animal"]
        since = np.array([checkpoints.anchored_at(animal) + 1 for animal in animals.tolist()])
        animals, since = animals[since > START], since[since > START]
        states = checkpoints.newest(animals, since)
        assert len(animals)
        assert (states.marks["cursor"] == since - 1).all()
        steps = replay(stored, stage, states, stored.series(stage.source).read_each(animals, since, since + HOUR))
        kept = stored.rows(stage.output)
    kept = kept[np.isin(kept[["animal", "time"]], steps[["animal", "time"]])]
    assert len(kept) == len(steps) >= 3 * len(animals)
    for field, tolerance in (("chances", 1e-5), ("lon", 1e-8), ("lat", 1e-8)):
        np.testing.assert_allclose(steps[field], kept[field], rtol=0, atol=tolerance)


def test_an_anchor_of_another_version_keeps_the_results_before_it(store, monkeypatch):
    monkeypatch.setattr(SmootherStage, "state_version", 1000)
    with store.handle(1).writing() as stored:
        before, stage = stored.rows(POSITIONS), plan_for(stored.config()).stages["smoother"]
        anchored = min(stored.checkpoints("smoother", stage).anchored_at(each) for each in before["animal"].tolist())
    send_the_rest(store, 1)
    with store.handle(1).reading() as stored:
        after = stored.rows(POSITIONS)
    old = before[before["time"] <= anchored]
    assert np.isin(before["time"], after["time"]).all()
    assert after[after["time"] <= anchored].tobytes() == old.tobytes()
    assert after["time"].max() > WRITTEN_AT[1]


def test_every_note_that_the_service_kept_is_in_its_table(store):
    with store.handle(1).writing() as stored:
        assert stored.animals.renames() == {"calf": "Clover"}
        assert stored.retention.horizon().keep == DAY
        assert stored.feeds.position("Argos account a: b", "polled") == 1700000000000000
        assert stored.feeds.position("Argos account a: b", "checkpoint") == 42
        assert stored.feeds.position("Argos account expired", "checkpoint") is None
        assert stored.feeds.position("Movebank study 7", "sensor 653") == 1700000001000000
        assert stored.feeds.file_version("folder /data/in", "kö: 1.csv") == FileVersion(120, 1700000002000000000)
        assert stored.notified.last_digest("phone") == "2026-01-04"
        assert stored.events.unpublished() == stored.events.after(3)
        assert stored.models.last_fit("smoother") == LastFit(time=1700000003000000)
        assert stored.models.last_fit("classifier") == LastFit(sample_digest="abc", drift_noticed=1700000004000000)
        assert stored.models.last_fit("tracker") == LastFit(1700000005000000, 9, "aa bb")
        assert [each.alert.id for each in stored.notified.running("phone")] == [1]
        assert [(each.id, each.problem) for each in stored.outbox.after(0, 10)] == [(5, "refused")]

        rejection = Rejection("a.csv", 2, "it's odd", "é")
        stored.rejections.add([rejection], START)
        assert stored.rejections.all().count(rejection) == 1
