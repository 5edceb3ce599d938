"""A store that drops old history, beside one that keeps all of it."""

import numpy as np
import pytest
import shapely
from sqlalchemy import func, select, update
from typer.testing import CliRunner

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.cli.app import app
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.learning import learners
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.pipeline.topology import TOPOLOGY
from ethostream.services.populations import alerts, animals, deployments, zones
from ethostream.services.populations.deployments import DeploymentChange
from ethostream.services.profiles import load_profile
from ethostream.services.results import roster
from ethostream.services.results.source import StoredResults
from ethostream.services.server.retention import Retention
from ethostream.services.simulation.cattle import FARM
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.services.views.export import load_results
from ethostream.streams.backup.taking import take_backup
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.records import FIXES, HAULOUTS, LABELS
from ethostream.streams.core.rows import EARLIEST, key_of, take
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.runtime import expiry, routing
from ethostream.streams.store import schema
from ethostream.streams.store.database import Store
from tests.support.broker import wait_until
from tests.support.pipeline import Pipeline, assert_same, disordered
from tests.support.service import Service, as_items

STRAY, LOST, WATCHED = "cow-002", "cow-003", "cow-001"


@pytest.fixture(scope="module")
def herd():
    """One cow's battery is low throughout, one is lost on the second day, and one has labels on the first."""
    simulation = simulate(Species.CATTLE, animals=4, days=8, seed=3)
    fixes, labels = simulation.records[FIXES.name][::5].copy(), simulation.records[LABELS.name]
    fixes["battery_pct"] = np.where(fixes["animal"] == key_of(STRAY), 10, 90)
    fixes = take(fixes, (fixes["animal"] != key_of(LOST)) | (fixes["time"] < START + 1.5 * DAY))
    labels = take(labels, (labels["animal"] == key_of(WATCHED)) & (labels["time"] < START + 8 * HOUR))
    return list(simulation.names.values()), {FIXES.name: fixes, LABELS.name: labels}


def farm(path, names):
    """The herd enters the pond's zone once a day."""
    pipeline = Pipeline(path, load_profile("cattle"), names, partitions=2)
    pond = Zone("pond", shapely.Point(FARM[0] + 0.0039, FARM[1] - 0.004).buffer(0.002), keep_out=True)
    with pipeline.store.writing() as db:
        zones.add(db.population(pipeline.population), [pond], EARLIEST)
    return pipeline


def split(records, since, until):
    return {name: take(rows, (rows["time"] >= since) & (rows["time"] < until)) for name, rows in records.items()}


def sweep(pipeline, keep, now):
    with pipeline.store.writing() as db:
        db.population(pipeline.population).retention.change(keep=keep, reached=now)
    for _ in Retention(pipeline.store, pipeline.engine).sweep(pipeline.handle, now):
        pipeline.engine.poll()


def results_from(pipeline, horizon):
    found = pipeline.results()
    with pipeline.store.reading() as db:
        listed = alerts.listed(db.population(pipeline.population), False)
    found["alerts"] = sorted(
        str(each | {"id": 0}) for each in listed if not each["closed"] or clock.parse_time(each["closed"]) >= horizon
    )
    return found | {name: take(found[name], found[name]["time"] >= horizon) for name in pipeline.plan.stages}


def feed_with_daily_sweeps(pipeline, records, first_day, last_day, keep, step=DAY):
    """Each step's records come in disorder, some held back until they are almost as old as the horizon allows."""
    rng, waiting = np.random.default_rng(0), []
    pipeline.feed(split(records, EARLIEST, first_day), first_day)
    for now in range(first_day, last_day, step):
        sweep(pipeline, keep, now)
        pipeline.restart()
        fresh = split(records, now, now + step)
        late = {name: rng.random(len(rows)) < 0.1 for name, rows in fresh.items()}
        held = {name: take(rows, late[name]) for name, rows in fresh.items()}
        on_time = {name: take(rows, ~late[name]) for name, rows in fresh.items() if (~late[name]).any()}
        for stream, rows in [*disordered(on_time, rng, 2), *waiting]:
            pipeline.submit(stream, rows)
        pipeline.feed({}, now + step)
        waiting = list(held.items())
    pipeline.feed(dict(waiting), last_day)


def test_later_results_stay_the_same_through_late_records_and_restarts(herd, postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(expiry, "FIXES_A_SLICE", 500)
    (names, records), end = herd, START + 8 * DAY
    whole = farm(tmp_path / "whole", names).feed(split(records, START, end), end)
    trimmed = farm(postgres.new_database(), names)
    feed_with_daily_sweeps(trimmed, records, START + 6 * DAY, end, keep=DAY)

    horizon = START + 6 * DAY
    assert_same(results_from(trimmed, horizon), results_from(whole, horizon))
    with trimmed.store.reading() as db:
        left = alerts.listed(db.population(trimmed.population), False)
        assert not db.population(trimmed.population).rejections.all()
        assert load_results(db.population(trimmed.population))
    assert {(each["animal"], each["kind"]) for each in left if not each["closed"]} >= {
        (STRAY, "battery"),
        (LOST, "silent"),
    }
    assert min(clock.parse_time(each["closed"]) for each in left if each["closed"]) >= horizon
    assert len(left) < len(whole.results()["alerts"])

    for stream in (FIXES, POSITIONS):
        rows = trimmed.rows(stream)
        old = take(rows, rows["time"] < horizon - DAY - HOUR)
        labelled = old["animal"] == key_of(WATCHED)
        assert START + 8 * HOUR < old["time"][labelled].max() < START + 13 * HOUR
        assert (~labelled).sum() <= (3 if stream is FIXES else 6), "but for each cow's last few"
    assert len(trimmed.rows(LABELS)) == len(records[LABELS.name])
    for name in ("classifier", "tracker"):
        assert len(trimmed.results()[name]) < len(whole.results()[name]) / 2


def test_states_that_look_up_haulouts_stay_the_same(tmp_path):
    seals, profile, end = simulate(Species.SEALS, animals=2, days=70), load_profile("seal-haulout"), START + 70 * DAY
    whole, trimmed = (Pipeline(tmp_path / name, profile, seals.names.values()) for name in ("whole", "trimmed"))
    whole.feed(seals.records, end)
    feed_with_daily_sweeps(trimmed, seals.records, START + 55 * DAY, end, keep=5 * DAY, step=5 * DAY)
    assert_same(results_from(trimmed, START + 60 * DAY), results_from(whole, START + 60 * DAY))
    assert trimmed.rows(POSITIONS)["time"].min() > START + 50 * DAY
    assert len(trimmed.rows(HAULOUTS)) < len(whole.rows(HAULOUTS))


def test_a_record_that_is_on_its_way_is_waited_for_and_a_lost_animal_can_return(herd, tmp_path):
    (names, records), now = herd, START + 5 * DAY
    fixes = split(records, START, now)[FIXES.name]
    back = take(fixes, (fixes["animal"] == key_of(STRAY)) & (fixes["time"] > now - 5 * HOUR))
    back["animal"] = key_of(LOST)
    whole, trimmed = farm(tmp_path / "whole", names), farm(tmp_path / "trimmed", names)
    whole.feed({FIXES.name: np.concatenate([fixes, back])}, now)
    trimmed.feed({FIXES.name: fixes[1::2]}, now).submit(FIXES.name, fixes[::2])
    for lane in trimmed.engine.lanes[:2]:
        trimmed.engine.step(lane)
    sweep(trimmed, DAY, now)
    trimmed.feed({FIXES.name: back}, now)
    found, expected = results_from(trimmed, now - DAY), results_from(whole, now - DAY)
    # An alert that opened before the horizon keeps the opening that it was given.
    assert len(found.pop("alerts")) == len(expected.pop("alerts"))
    assert_same(found, expected)


def swept_farm(herd, url):
    (names, records), now = herd, START + 5 * DAY
    trimmed = farm(url, names).feed(split(records, START, now), now)
    sweep(trimmed, DAY, now)
    return trimmed, now


def what_cannot_be_computed_again(pipeline, now):
    """The old stays, the lost cow's last position, and the open alerts."""
    stays = pipeline.feed({}, now).rows(SPOTS)
    with pipeline.handle.reading() as stored:
        (lost,) = roster.describe(StoredResults(stored), [key_of(LOST)], now)
        still_open = [(each.id, each.kind, each.acknowledged) for each in stored.alerts.listed(only_open=True)]
    return stays[stays["time"] < now - DAY].tobytes(), lost["position"]["time"], still_open


@pytest.mark.parametrize("profile", [None, "sheep"])
def test_reprocess_keeps_what_cannot_be_computed_again(herd, store_url, profile):
    trimmed, now = swept_farm(herd, store_url)
    with trimmed.handle.writing() as stored:
        stored.alerts.acknowledge([each.id for each in stored.alerts.listed(only_open=True)], now)
    before, positions = what_cannot_be_computed_again(trimmed, now), trimmed.rows(POSITIONS)
    assert {kind for _, kind, _ in before[2]} >= {"silent", "battery"}
    with trimmed.handle.writing() as stored:
        learners.reprocess(stored, profile and load_profile(profile))
    assert what_cannot_be_computed_again(trimmed, now) == before
    after = trimmed.rows(POSITIONS)
    assert after[["animal", "time"]].tolist() == positions[["animal", "time"]].tolist()
    assert (after.tobytes() == positions.tobytes()) == (profile is None)


def test_a_deleted_animal_leaves_no_state_and_no_old_result(herd, tmp_path):
    trimmed, now = swept_farm(herd, tmp_path / "store")
    with trimmed.handle.writing() as stored:
        stored.delete_animal(LOST, now)
    trimmed.engine.drain()
    with trimmed.store.reading() as db:
        assert not db.connection.scalar(select(func.count()).where(schema.rows.checkpoints.c.animal == key_of(LOST)))
    assert not [name for name, stream in trimmed.plan.outputs.items() if key_of(LOST) in trimmed.rows(stream)["animal"]]


def test_old_stays_follow_a_backdated_deployment_and_a_new_name(herd, store_url):
    trimmed, now = swept_farm(herd, store_url)
    before, moved = trimmed.rows(SPOTS), START + DAY
    change = DeploymentChange(device=STRAY, animal="Poppy", start=clock.format_time(moved))
    deployments.redeploy(trimmed.handle, lambda plan: plan.add([change], move=True))
    trimmed.engine.drain()
    with trimmed.handle.writing() as stored:
        animals.rename(stored, LOST, "Clover")
    after = trimmed.feed({}, now).rows(SPOTS)

    def old_stays(rows, name):
        return rows["time"][(rows["animal"] == key_of(name)) & (rows["time"] < now - DAY)].tolist()

    assert old_stays(after, STRAY) + old_stays(after, "Poppy") == old_stays(before, STRAY)
    assert old_stays(after, STRAY)[-1] < moved <= old_stays(after, "Poppy")[0]
    assert old_stays(after, "Clover") == old_stays(before, LOST) != []
    assert key_of("Clover") in trimmed.rows(POSITIONS)["animal"]


def test_what_is_kept_behind_the_horizon_follows_its_collar_to_another_partition(herd, tmp_path):
    (names, records), now = herd, START + 4 * DAY
    trimmed = farm(tmp_path / "trimmed", names).feed(split(records, START, now), now)
    sweep(trimmed, DAY, now)
    counts = [len(trimmed.rows(stream)) for stream in (FIXES, LABELS)]
    wearer = next(name for name in "abcdefgh" if key_of(name) % 2 != key_of(WATCHED) % 2)
    with trimmed.store.writing() as db:
        db.population(trimmed.population).deployments.add([Deployment(WATCHED, wearer, EARLIEST)])
    trimmed.engine.drain()
    assert [len(trimmed.rows(stream)) for stream in (FIXES, LABELS)] == counts
    assert set(trimmed.rows(LABELS)["animal"].tolist()) == {key_of(wearer)}


def test_old_stays_outlast_a_restore_that_recomputes_and_labels_need_no_classifier(tmp_path, monkeypatch):
    geese, now = simulate(Species.GEESE, animals=2, days=200), START + 200 * DAY
    trimmed = Pipeline(tmp_path / "trimmed", load_profile("migratory-bird"), geese.names.values())
    label = LABELS.blank(1)
    label["animal"], label["time"], label["end"] = next(iter(geese.names)), START, START + HOUR
    sweep(trimmed.feed(geese.records | {LABELS.name: label}, now), 5 * DAY, now)
    stays = trimmed.results()["spots"]
    assert stays["end"].min() < trimmed.rows(FIXES)["time"].min()
    assert len(trimmed.rows(LABELS)) == 1

    with trimmed.store.writing() as db:
        db.connection.execute(update(schema.rows.lanes).values(position=1))
    assert take_backup(trimmed.store, tmp_path / "backup").lacks_messages
    monkeypatch.setenv("ETHOSTREAM_STORE", f"sqlite:///{tmp_path}/restored")
    assert CliRunner().invoke(app, ["restore", str(tmp_path / "backup")]).exit_code == 0
    assert "stay as they are" in CliRunner().invoke(app, ["reprocess", "test"]).output
    trimmed.store = Store(f"sqlite:///{tmp_path}/restored")
    trimmed.restart()
    assert trimmed.engine.backlog()
    assert_same({"spots": trimmed.feed({}, now).results()["spots"]}, {"spots": stays})


def test_the_service_drops_only_where_asked_and_lists_what_comes_too_late(tmp_path, monkeypatch):
    cow = simulate(Species.CATTLE, animals=1, days=5.9, start=clock.now() // MINUTE * MINUTE - 6 * DAY)
    fixes = cow.records[FIXES.name][::20].copy()
    with Service(tmp_path) as service:
        kept, trimmed = service.population("kept"), service.population("trimmed")
        with service.store.writing() as db:
            for population in db.population_ids().values():
                db.queue.put(routing.deliveries(population, FIXES, fixes, cow.names, 1))
        EmbeddedEngine(service.store, TOPOLOGY).drain()
        monkeypatch.setenv("ETHOSTREAM_STORE", service.store.url)
        assert CliRunner().invoke(app, ["retention", "kept", "2 d"], input="n\n").exit_code == 1
        assert (
            "trimmed is kept for 2 d." in CliRunner().invoke(app, ["retention", "trimmed", "2 d"], input="y\n").output
        )
        service.start("--no-learning")
        wait_until(lambda: "retention: dropped" in service.log.read_text(), "the sweep")

        assert len(kept.get("fixes", animal=WATCHED)) == len(fixes)
        left = trimmed.get("fixes", animal=WATCHED)
        assert len(fixes) / 3 < len(left) < 0.7 * len(fixes)
        trimmed.post("fixes", as_items(FIXES.name, fixes[:3], cow.names))
        (rejected,) = trimmed.get("rejected")
        assert "older than the retention horizon" in rejected["reason"]
        assert rejected["content"].endswith("3 in all")
        assert trimmed.get("fixes", animal=WATCHED) == left
