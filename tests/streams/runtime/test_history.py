import numpy as np

from ethostream.models.parameters import MINUTE
from ethostream.models.smoothing.parameters import MovementModel
from ethostream.services.base.choices import Species
from ethostream.services.learning import learners
from ethostream.services.pipeline.alerts.alerts_job import AlertsJob
from ethostream.services.pipeline.patterns.patterns_job import PatternsJob
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, key_of
from ethostream.streams.runtime import intake, replay
from ethostream.streams.runtime.intake import Intake
from tests.support.pipeline import Pipeline, assert_same
from tests.support.tracks import changed, jitter, track


def test_records_still_on_their_way_go_with_a_deleted_animal_but_later_ones_stay(store_url):
    pipeline = Pipeline(store_url, load_profile("cattle"), ["c7"], partitions=3)
    with pipeline.store.writing() as db:
        db.population(pipeline.population).deployments.add([Deployment("c7", "Daisy", EARLIEST)])
    pipeline.submit("fixes", track(jitter(10, 3), name="c7", received=1))
    with pipeline.store.writing() as db:
        db.population(pipeline.population).delete_animal("Daisy", now=2**60)
    assert len(pipeline.feed({}).rows(FIXES)) == 0
    assert len(pipeline.feed({"fixes": track(jitter(4, 3), name="c7", received=2**60 + 1)}).rows(FIXES)) == 4


def test_a_collar_keeps_its_records_on_a_name_that_was_once_deleted(store_url):
    pipeline = Pipeline(store_url, load_profile("cattle"), ["c7"], partitions=3)
    pipeline.feed({"fixes": track(jitter(10, 3), name="c7", received=1)})
    with pipeline.store.writing() as db:
        db.population(pipeline.population).delete_animal("Daisy", now=2)
        db.population(pipeline.population).deployments.add([Deployment("c7", "Daisy", EARLIEST)])
    assert pipeline.feed({}).rows(FIXES)["animal"].tolist() == [key_of("Daisy")] * 10


def test_many_new_deployments_are_applied_a_few_tracks_at_a_time(store_url, monkeypatch):
    monkeypatch.setattr(intake, "MOST_REVIEWED_ROWS", 15)
    pipeline = Pipeline(store_url, load_profile("cattle"), "abcdef")
    pipeline.feed({"fixes": np.concatenate([track(jitter(10, 3), name=name) for name in "abcdef"])})
    with pipeline.store.writing() as db:
        db.population(pipeline.population).deployments.add(
            [Deployment(name, name.upper(), EARLIEST) for name in "abcdef"]
        )
    pipeline.engine.poll()
    wearers = [key_of(name) for name in "ABCDEF"]
    assert np.isin(pipeline.rows(FIXES)["animal"], wearers).sum() == 20
    assert sorted(pipeline.feed({}).rows(POSITIONS)["animal"].tolist()) == sorted(wearers * 10)


def test_reprocessing_rebuilds_every_stage_also_those_that_read_no_fixes(store_url):
    seals, profile = simulate(Species.SEALS, animals=2, days=20), load_profile("seal-haulout")
    records = seals.records
    records["haulouts"]["first_number"] = records["haulouts"]["last_number"] = (
        2 * np.arange(len(records["haulouts"])) % 8
    )
    pipeline = Pipeline(store_url, profile, seals.names.values(), partitions=2).feed(records)
    expected = pipeline.results()
    assert len(expected["haulouts"])
    with pipeline.store.writing() as db:
        db.population(pipeline.population).reprocess(profile.model_dump_json(), pipeline.plan.outputs)
    assert_same(pipeline.feed({}).results(), expected)


def test_a_job_that_fails_is_listed_and_holds_nothing_up(store_url, monkeypatch):
    monkeypatch.setattr(PatternsJob, "run", lambda *_: 1 / 0)
    pipeline = Pipeline(store_url, load_profile("cattle")).feed({"fixes": track(jitter(10, 3))})
    with pipeline.store.reading() as db:
        reasons = [each.reason for each in db.population(pipeline.population).rejections.all()]
    assert (pipeline.engine.backlog(), reasons) == (0, ["the patterns job failed, with ZeroDivisionError"])


def test_reprocessing_applies_the_newest_fit_to_all_history_unless_its_settings_have_changed(store_url):
    profile = load_profile("cattle")
    pipeline = Pipeline(store_url, profile).feed({"fixes": track(jitter(20, 3))})
    with pipeline.store.writing() as db:
        fit = MovementModel.unlearned(profile.smoother).model_dump_json()
        db.population(pipeline.population).models.add("smoother", 2**60, fit)
    for new, version in ((changed(profile, quiet_after="1 h"), 2), (load_profile("sheep"), 0)):
        with pipeline.store.writing() as db:
            learners.reprocess(db.population(pipeline.population), new)
        assert set(pipeline.feed({}).rows(POSITIONS)["version"]) == {version}


def test_a_record_that_breaks_the_intake_is_set_aside_and_stops_no_other(store_url, monkeypatch):
    pipeline, store = Pipeline(store_url, load_profile("cattle"), ["a", "nul\0"]), Intake._store_fixes

    def fragile(self, population, fixes, quiet_since):
        change = store(self, population, fixes, quiet_since)
        assert not (fixes["hdop"] == 13).any()
        return change

    monkeypatch.setattr(Intake, "_store_fixes", fragile)
    good, odd = track(jitter(10, 3)), track(jitter(1, 3), name="nul\0")
    good["hdop"][4] = 13
    pipeline.feed({"fixes": np.concatenate([good, odd])})
    with pipeline.handle.reading() as stored:
        reasons = {each.reason.removeprefix("it broke the intake, with ") for each in stored.rejections.all()}
    on_sqlite = store_url.startswith("sqlite")
    assert reasons == {"AssertionError", *([] if on_sqlite else ["UnstorableError"])}
    assert len(pipeline.rows(POSITIONS)) == 9 + on_sqlite


def test_a_run_that_a_new_profile_overtakes_stores_nothing(store_url, monkeypatch):
    pipeline, review = Pipeline(store_url, load_profile("cattle")), AlertsJob.review

    def overtaken(*arguments):
        write = review(*arguments)
        with pipeline.handle.writing() as stored:
            learners.reprocess(stored, load_profile("cattle").model_copy(update={"alerts": None}))
        return write

    monkeypatch.setattr(AlertsJob, "review", overtaken)
    pipeline.feed({"fixes": track(jitter(10, 3), battery_pct=3)})
    with pipeline.handle.reading() as stored:
        assert stored.alerts.listed() == []


def test_a_live_position_is_current_while_a_long_history_is_computed_again(store_url, monkeypatch):
    fixes, now = track(jitter(1002, 3)), START + 1002 * MINUTE
    pipeline = Pipeline(store_url, load_profile("cattle")).feed({"fixes": fixes[:1000]}, now)
    monkeypatch.setattr(replay, "ROWS_A_SLICE", 20)
    with pipeline.handle.writing() as stored:
        learners.reprocess(stored, load_profile("sheep"))
    for newest in (999, 1000, 1001):
        pipeline.submit("fixes", fixes[newest : newest + 1])
        pipeline.engine.poll()
        assert pipeline.latest("smoother")["time"].tolist() == [fixes["time"][newest]]
    assert len(pipeline.rows(POSITIONS)) < 100
