"""The pictures must say what the tables say."""

import base64
import json
import re
import zlib
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import shapely

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base.choices import Species
from ethostream.services.base.errors import InputError
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.profiles import load_profile
from ethostream.services.results import budgets
from ethostream.services.results.source import StoredResults
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.services.views import report
from ethostream.services.views.chart_data import agreement, animal_timeline, coast, health, land_use, present, recent
from ethostream.services.views.chart_data.recent import Window
from ethostream.services.views.console.tiles import load_tiles
from ethostream.services.views.export import load_results
from ethostream.streams.core.records import HAULOUTS, RECORD_STREAMS, SPAN_STREAMS
from ethostream.streams.store.animals import Fate
from tests.support.farm import Farm, east
from tests.support.pipeline import Pipeline
from tests.support.tracks import jitter, track

ALL_TIME = Window(None, None, 0)


def filled(url):
    """A store with a day and a half of three simulated cows, whose last rows are provisional."""
    simulation = simulate(Species.CATTLE, animals=3, days=1.5, seed=5)
    pipeline = Pipeline(url, load_profile("cattle"), simulation.names.values()).feed(simulation.records, START)
    return pipeline.store, pipeline.population


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    store, population = filled(f"sqlite:///{tmp_path_factory.mktemp('pictures')}/store.db")
    with closing(store), store.reading() as db:
        yield StoredResults(db.population(population))


@pytest.fixture(scope="module")
def tables(source):
    return load_results(source.population)


def data_in(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def unpacked(text):
    return json.loads(zlib.decompress(base64.b64decode(text)))


def test_an_animals_budget_and_timeline_are_those_of_the_tables_in_the_console_and_the_report(source, tables):
    own = tables["budgets.csv"].filter(pl.col("animal") == "cow-002", pl.col("daylight").is_null()).head(3)
    live = recent.animal(source, "cow-002", ALL_TIME, START)["story"]
    (reported,) = (each for each in data_in(tables["report.html"])["animals"] if each["name"] == "cow-002")
    for budget, told in ((live["budget"], live), (reported["budget"], unpacked(reported["story"]))):
        assert budget["behaviour"] == pytest.approx(own.select("share", "low95", "high95").to_numpy(), abs=1e-3)
        assert np.mean(told["lanes"]["behaviour"], axis=1) / 100 == pytest.approx(own["share"].to_list(), abs=0.005)
        assert told["fixes"] == len(tables["positions.csv"].filter(animal="cow-002"))


def test_a_budget_counts_the_step_that_outlasts_the_last_fix_as_the_export_does(tmp_path):
    bird = simulate(Species.GEESE, animals=1, days=4, seed=1)
    pipeline = Pipeline(tmp_path / "store", load_profile("migratory-bird"), bird.names.values()).feed(bird.records)
    with pipeline.handle.reading() as population:
        source, (name,) = StoredResults(population), bird.names.values()
        exported = budgets.table(source).filter(pl.col("daylight").is_null(), animal=name)
        story = recent.animal(source, name, Window(365 * DAY, None, 0), START)["story"]
        assert source.rows(STATES)["end"].max() > 1000 * story["until"]
    assert story["budget"]["states"] == exported.select("share", "low95", "high95").to_numpy().tolist()


def test_a_dead_animal_whose_collar_still_sends_has_the_page_of_its_last_days(tmp_path):
    fixes, died = track(jitter(3000, 3)), START + 600 * MINUTE
    pipeline = Pipeline(tmp_path / "store", load_profile("cattle")).feed({"fixes": fixes}, START)
    with pipeline.handle.writing() as population:
        population.animals.set_fate("a", Fate("died", died))
    with pipeline.feed({}, START).handle.reading() as population:
        story = recent.animal(StoredResults(population), "a", Window(120 * MINUTE, None, 0), START)["story"]
    assert (story["until"], story["fixes"]) == (died // 1000, 121)


def test_days_follow_the_clock_that_is_asked_for(source):
    def hours(ahead):
        periods = recent.animal(source, "cow-001", Window(None, None, ahead), START)["story"]["periods"]
        return periods["behaviour"]["observed_h"]

    assert hours(0) == pytest.approx([24, 12], abs=0.15)
    assert hours(-5 * HOUR) == pytest.approx([5, 24, 7], abs=0.15)


def test_a_window_ends_at_the_newest_fix_or_where_it_is_told_to(source):
    newest = recent.animal(source, "cow-001", Window(6 * HOUR, None, 0), START)["story"]
    assert newest["track"]["time"][-1] == newest["until"] == pytest.approx((START + 1.5 * DAY) / 1000, abs=180_000)
    assert newest["fixes"] == pytest.approx(360, abs=20)
    assert recent.animal(source, "cow-001", Window(HOUR, START - DAY, 0), START)["story"] is None


def test_a_large_population_is_sampled_and_says_so(source, monkeypatch):
    whole = recent.population(source, ALL_TIME)["kinds"]["behaviour"]
    assert (whole["sampled"], whole["budgets"][0]["animals"]) == (None, 3)
    assert np.sum(whole["land_use"]["hours"]) == pytest.approx(whole["budgets"][0]["observed_h"], rel=0.01)
    monkeypatch.setattr(recent, "MOST_SAMPLED_ROWS", 3000)
    assert recent.population(source, ALL_TIME)["kinds"]["behaviour"]["sampled"] == 2


def test_what_an_animal_is_doing_is_unknown_once_it_has_been_silent_for_long(source):
    heard = present.snapshot(source, 0, START)["animals"]
    quiet_at = 1000 * np.array(heard["time"]) + source.profile.quiet_after
    before, after = (present.snapshot(source, 0, now)["animals"] for now in (quiet_at.min(), quiet_at.max() + MINUTE))
    for kind in ("behaviour", "states"):
        assert min(before[kind]) >= 0
        assert (after[kind], after[f"{kind}_chance"]) == ([-1] * 3, [None] * 3)
    assert after["lon"] == heard["lon"]


def test_an_estimate_says_how_long_before_the_last_fix_it_ends(tmp_path):
    farm = Farm(tmp_path / "store", load_profile("cattle")).feed({"fixes": east(*range(0, 600, 10))}, START + 5 * HOUR)
    with farm.handle.reading() as population:
        found = present.snapshot(StoredResults(population), 0, START + 5 * HOUR)["animals"]
    behind = (1000 * found["time"][0] - farm.latest("tracker")["end"][0]) // MINUTE
    assert found["states_behind_min"] == [behind]
    assert found["behaviour_behind_min"][0] < 30 < behind


def test_the_score_is_the_share_of_labels_that_the_table_agrees_with(source, tables):
    labels = source.rows(RECORD_STREAMS["labels"])
    said = []
    for key, start, end, behaviour in labels[["animal", "time", "end", "behaviour"]].tolist():
        middle, (opens, closes) = (start + end) // 2, (pl.col(name).dt.epoch("us") for name in ("start", "end"))
        row = tables["behaviour.csv"].filter(opens <= middle, closes > middle, animal=source.names[key])
        said += [guess == behaviour.decode() for guess in row["behaviour"] if guess != "unknown"]
    found = agreement.with_labels(source)
    assert (found["right"], found["scored"]) == (sum(said), len(said))
    assert 0 < sum(said) < len(said)


def test_the_report_thins_and_leaves_out_to_keep_its_size(source, monkeypatch):
    monkeypatch.setattr(report, "TRACK_POINTS", 400)
    monkeypatch.setattr(report, "MOST_DRAWN_ANIMALS", 2)
    animals = data_in(load_results(source.population, only_report=True)[report.FILE])["animals"]
    stories = [unpacked(each["story"]) for each in animals if each["story"]]
    assert (len(animals), len(stories)) == (3, 2)
    for told in stories:
        assert 200 <= len(told["track"]["time"]) <= 210
        assert (told["track"]["time"][0], told["track"]["time"][-1]) == (told["since"], told["until"])
        assert any(told["track"]["outlier"])


def test_every_picture_is_the_same_from_postgresql(source, postgres):
    def pictures(each):
        now = present.snapshot(each, 0, START)
        assert present.snapshot(each, now["turn"], START)["animals"]["name"] == []
        assert sorted(present.snapshot(each, 1, START)["animals"]["name"]) == ["cow-001", "cow-002", "cow-003"]
        own = recent.animal(each, "cow-001", ALL_TIME, START), recent.population(each, ALL_TIME)
        return (
            now["animals"],
            own,
            present.trails(each),
            agreement.with_labels(each),
            health.troubles(each.population, [], START),
        )

    store, population = filled(postgres.new_database())
    with closing(store), store.reading() as db:
        assert pictures(StoredResults(db.population(population))) == pictures(source)


def test_a_lane_counts_overlapping_haulouts_once_and_leaves_the_rest_unknown():
    rows = {stream.name: stream.blank() for stream in (POSITIONS, *SPAN_STREAMS)} | {HAULOUTS.name: HAULOUTS.blank(3)}
    rows[HAULOUTS.name]["time"], rows[HAULOUTS.name]["end"] = np.array([[0, 10, 30], [60, 20, 90]]) * MINUTE
    assert animal_timeline.timeline(rows, 0, 3 * HOUR, 10, 3)["lanes"] == {"haulouts": [[100, 50, 0]]}


def test_land_use_across_the_date_line_is_one_place():
    rows = BEHAVIOUR.blank(2)
    rows["time"], rows["end"], rows["chances"] = 0, HOUR, [[1, 0, 0], [0, 0, 1]]
    rows["raw_lon"], rows["raw_lat"] = [179.99, -179.99], 0
    cells = land_use.hours_by_cell(rows)
    assert cells["cell_m"] < 100
    assert np.sum(cells["hours"], axis=1).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("box", "land", "water"),
    [
        ((-12, 48, 4, 60), (-1.5, 52.5), (-5, 53.8)),  # England and the Irish Sea
        ((170, -22, 190, -12), (178, -17.8), (183, -20)),  # Fiji, across the date line
        ((-100, 35, -40, 60), (-95, 40), (-87.5, 47.6)),  # Lake Superior
        ((-180, -90, 180, 90), (20, 50), (34, 43)),  # the Black Sea, behind its narrow strait
        ((-180, -90, 180, 90), (90, -80), (-30, 0)),  # Antarctica and the Atlantic
    ],
)
def test_shores_part_land_from_water(box, land, water):
    rings = coast.within(coast.Box(*box))["rings"]

    def is_land(place):
        over = [
            each["land"]
            for each in rings
            if shapely.Polygon(np.reshape(each["points"], (-1, 2))).contains(shapely.Point(place))
        ]
        return bool(over) and over[-1]

    assert (is_land(land), is_land(water)) == (True, False)


def test_there_are_no_tiles_unless_a_source_and_its_credit_are_given(monkeypatch):
    assert load_tiles() is None
    monkeypatch.setenv("ETHOSTREAM_TILES", "https://{s}.tiles.example.org/{z}/{x}/{y}.png?key=1")
    with pytest.raises(InputError, match="needs ETHOSTREAM_TILES_CREDIT"):
        load_tiles()
    monkeypatch.setenv("ETHOSTREAM_TILES_CREDIT", "Example")
    assert load_tiles().origin == "https://*.tiles.example.org"
    for address in ("https://example.org/map.png", "https://a.org; script-src */{z}/{x}/{y}", "file:///{z}/{x}/{y}"):
        monkeypatch.setenv("ETHOSTREAM_TILES", address)
        with pytest.raises(InputError, match="must be an address"):
            load_tiles()
