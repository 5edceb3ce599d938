import numpy as np
import pytest
from sqlalchemy import select

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.layers import BehaviourModel, Layer, terms_for
from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.smoother import POSITIONS, SmootherStage
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.pipeline.topology import TOPOLOGY
from ethostream.services.pipeline.tracker import STATES, TrackerStage
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START, spans
from ethostream.streams.core.errors import LostOwnershipError
from ethostream.streams.core.records import HAULOUTS
from ethostream.streams.core.rows import key_of
from ethostream.streams.runtime import replay
from ethostream.streams.runtime.lane import Lane
from ethostream.streams.store import schema
from ethostream.streams.store.progress import LaneProgress
from tests.support.pipeline import Pipeline, assert_same
from tests.support.tracks import jitter, track


@pytest.fixture
def cattle(tmp_path):
    return Pipeline(tmp_path / "store", load_profile("cattle"), names=["a", "b"])


@pytest.fixture
def smoothed_rows(monkeypatch):
    """The size of each batch that the smoother is given."""
    sizes, advance = [], SmootherStage.advance

    def counting(self, state, batch):
        sizes.append(len(batch.rows))
        return advance(self, state, batch)

    monkeypatch.setattr(SmootherStage, "advance", counting)
    return sizes


def trickle(pipeline, fixes, size):
    for start in range(0, len(fixes), size):
        pipeline.feed({"fixes": fixes[start : start + size]}, as_of=START)


def test_a_fix_is_provisional_at_once_and_final_after_the_lag(cattle):
    fixes = track(jitter(10, 3))
    cattle.feed({"fixes": fixes}, as_of=START)
    assert cattle.latest("smoother")["time"].tolist() == [fixes["time"][-1]]
    assert cattle.rows(POSITIONS)["time"].tolist() == fixes["time"][:4].tolist()


def test_a_tick_releases_a_quiet_animals_last_rows_and_leaves_no_trace(cattle, tmp_path):
    fixes = track(jitter(40, 3))
    assert len(cattle.feed({"fixes": fixes[:20]}, as_of=START + 2 * HOUR).rows(POSITIONS)) == 14
    assert len(cattle.feed({}, as_of=START + 4 * HOUR).rows(POSITIONS)) == 20
    unticked = Pipeline(tmp_path / "other", load_profile("cattle")).feed({"fixes": fixes})
    assert_same(cattle.feed({"fixes": fixes[20:]}).results(), unticked.results())


def test_neither_a_restart_nor_a_late_fix_replays_history(cattle, smoothed_rows):
    fixes = track(jitter(3000, 3))
    trickle(cattle, np.delete(fixes, [2900, 2999]), 70)
    smoothed_rows.clear()
    cattle.restart()
    cattle.feed({"fixes": fixes[2999:]}, as_of=START)
    assert sum(smoothed_rows) <= replay.ROWS_A_CHECKPOINT
    cattle.feed({"fixes": fixes[2900:2901]}, as_of=START)
    assert 100 <= sum(smoothed_rows) < 400
    with cattle.store.reading() as db:
        assert (
            len(
                db.connection.execute(
                    select(schema.rows.checkpoints).where(schema.rows.checkpoints.c.stage == "smoother")
                ).all()
            )
            < 8
        )


def test_history_that_comes_in_pieces_is_computed_about_once(cattle, smoothed_rows, monkeypatch):
    tracked, advance = [], TrackerStage.advance
    monkeypatch.setattr(TrackerStage, "advance", lambda *given: tracked.append(len(given[2].rows)) or advance(*given))
    for piece in np.array_split(track(jitter(6000, 3)), 4):
        cattle.feed({"fixes": piece}, as_of=START + 30 * DAY)
    assert 6000 <= sum(tracked) < 6500
    assert 6000 <= sum(smoothed_rows) < 6800


def test_a_duplicate_recomputes_nothing(cattle, smoothed_rows):
    fixes = track(jitter(100, 3))
    cattle.feed({"fixes": fixes}, as_of=START)
    fixes["received"] = 5
    cattle.feed({"fixes": fixes[10:50]}, as_of=START)
    assert smoothed_rows == [100]


def test_a_long_rewind_goes_in_slices_beside_the_live_animals(cattle, monkeypatch):
    monkeypatch.setattr(replay, "ROWS_A_SLICE", 100)
    history, live = track(jitter(2000, 3)), track(jitter(3, 3), name="b")
    cattle.feed({"fixes": history[1:]}, as_of=START)
    cattle.submit("fixes", history[:1])
    for index in range(len(live)):
        cattle.submit("fixes", live[index : index + 1])
        cattle.engine.poll()
        latest = cattle.latest("smoother")
        assert latest["time"][latest["animal"] == key_of("b")] == live["time"][index]
        assert latest["time"][latest["animal"] == key_of("a")] == history["time"][-1]
    assert cattle.engine.backlog() > 0
    assert len(cattle.feed({}).rows(POSITIONS)) == 2003


def test_late_fixes_withdraw_a_stay(tmp_path):
    birds = Pipeline(tmp_path / "store", load_profile("migratory-bird"))
    fixes = track(np.outer([0, 1, 2, 3, 4, 0], [2e5, 0]), every_s=86_400)
    assert len(birds.feed({"fixes": fixes[[0, 5]]}).rows(SPOTS)) == 1
    assert len(birds.feed({"fixes": fixes}).rows(SPOTS)) == 0


def test_a_haulout_that_comes_days_late_revises_the_states(tmp_path):
    seals = Pipeline(tmp_path / "store", load_profile("seal-haulout"))
    assert seals.feed({"fixes": track(jitter(200, 50), 3600)}, as_of=START).rows(STATES)["chances"][4, 2] == 0
    haulout = spans(HAULOUTS, "a", np.array([START + DAY]), np.array([START + DAY + 6 * HOUR]))
    assert seals.feed({"haulouts": haulout}, as_of=START).rows(STATES)["chances"][4, 2] == 1


def test_a_model_version_applies_from_its_time_whenever_it_is_added(cattle, tmp_path):
    always_foraging = {
        "foraging": [0] * (terms_for(len(FEATURES)) - 1) + [9],
        "resting": [0] * terms_for(len(FEATURES)),
    }
    scaling = {"means": [0] * len(FEATURES), "scales": [1] * len(FEATURES), "usual_minutes": (1, 1)}
    model = BehaviourModel(layers=[Layer(**scaling, weights=always_foraging, trust=1, examples=0)])
    fixes, switch = track(jitter(300, 3)), START + 100 * MINUTE
    early = Pipeline(tmp_path / "early", load_profile("cattle"))
    for pipeline in (early, cattle.feed({"fixes": fixes[:250]}, as_of=START)):
        with pipeline.store.writing() as db:
            db.population(pipeline.population).models.add("classifier", switch, model.model_dump_json())
        pipeline.feed({"fixes": fixes})
    assert_same(cattle.results(), early.results())
    rows = cattle.rows(BEHAVIOUR)[:-1]
    assert (rows["version"] == (rows["time"] >= switch)).all()
    assert ((rows["chances"][:, 1] > 0.9) == (rows["time"] >= switch)).all()


def test_a_stale_or_redelivered_message_is_harmless(cattle, smoothed_rows):
    intake, smoother = cattle.engine.lanes[:2]
    fixes, sent = track(jitter(30, 3)), []
    for piece in (fixes[:10], fixes[10:]):
        cattle.submit("fixes", piece)
        cattle.engine.step(intake)
        with cattle.store.reading() as db:
            sent += db.queue.addressed_to("smoother", 0)
        cattle.engine.drain()
    expected = cattle.results()
    cattle.restart()
    smoother = cattle.engine.lanes[1]
    with smoother.transaction() as db:
        smoother.handle(db, sent[:1])
    cattle.engine.drain()
    assert smoothed_rows == [10, 20]
    assert_same(cattle.results(), expected)


def test_a_worker_presumed_dead_cannot_write(cattle):
    cattle.submit("fixes", track(jitter(10, 3)))
    Lane(cattle.store, TOPOLOGY, "intake", 0)
    with pytest.raises(LostOwnershipError):
        cattle.engine.poll()
    assert cattle.engine.backlog() == 1


def test_a_batch_that_fails_leaves_nothing_behind(cattle, tmp_path, monkeypatch):
    fixes = track(jitter(60, 3))
    cattle.feed({"fixes": fixes[:30]}, as_of=START)
    save = LaneProgress.save
    with monkeypatch.context() as patch:
        patch.setattr(LaneProgress, "save", lambda self, *given: 1 / 0 if any(given[1:]) else save(self, *given))
        with pytest.raises(ZeroDivisionError):
            cattle.feed({"fixes": fixes[30:]})
    calm = Pipeline(tmp_path / "calm", load_profile("cattle")).feed({"fixes": fixes})
    assert_same(cattle.feed({}).results(), calm.results())


def test_a_record_that_breaks_a_stage_is_set_aside_and_the_rest_go_on(cattle, tmp_path, monkeypatch):
    fixes, advance = np.concatenate([track(jitter(50, 3), name=name, hdop=1) for name in "ab"]), SmootherStage.advance
    calm = Pipeline(tmp_path / "calm", load_profile("cattle"), "ab").feed({"fixes": np.delete(fixes, 20)})

    def fragile(self, state, batch):
        output = advance(self, state, batch)
        assert not (batch.rows["hdop"] == 13).any()
        return output

    monkeypatch.setattr(SmootherStage, "advance", fragile)
    fixes["hdop"][20] = 13
    cattle.feed({"fixes": fixes[1:]})
    found, expected = cattle.feed({"fixes": fixes[:1]}).results(), calm.results()
    # The watch reads the fixes for itself, and that one has not broken it.
    del found["latest of watch"], expected["latest of watch"]
    assert_same(found, expected)
    with cattle.store.reading() as db:
        (rejection,) = db.population(cattle.population).rejections.all()
    assert "broke the smoother stage" in rejection.reason
    assert rejection.content == "the fixes at 2016-01-04T00:20:00.000000Z of a"


def test_a_months_backlog_from_one_collar_does_not_hold_up_the_others(cattle, monkeypatch):
    monkeypatch.setattr(replay, "ROWS_A_SLICE", 500)
    cattle.submit("fixes", track(jitter(8640, 3), every_s=300))
    cattle.submit("fixes", track(jitter(10, 3), name="b"))
    cattle.engine.poll()
    assert key_of("b") in cattle.rows(POSITIONS)["animal"]
    assert len(cattle.rows(POSITIONS)) <= 510
    assert len(cattle.feed({}).rows(POSITIONS)) == 8650


def test_a_duplicate_beside_the_tick_does_not_keep_a_track_from_ending(cattle):
    fixes = track(jitter(100, 3))
    cattle.feed({"fixes": fixes}, as_of=START)
    assert len(cattle.feed({"fixes": fixes[-5:]}, as_of=START + DAY).rows(POSITIONS)) == 100


def test_a_provisional_estimate_that_breaks_costs_only_itself(cattle, monkeypatch):
    latest = SmootherStage.latest
    monkeypatch.setattr(
        SmootherStage,
        "latest",
        lambda self, state, animals: 1 / 0 if key_of("a") in animals else latest(self, state, animals),
    )
    cattle.feed({"fixes": np.concatenate([track(jitter(20, 3), name=name) for name in "ab"])})
    assert (cattle.latest("smoother")["animal"].tolist(), len(cattle.rows(POSITIONS))) == ([key_of("b")], 40)
