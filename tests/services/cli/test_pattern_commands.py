import numpy as np
import pytest
from typer.testing import CliRunner

from ethostream.services.base.choices import Species
from ethostream.services.base.errors import InputError
from ethostream.services.cli.app import app
from ethostream.services.offline import pattern_snapshots
from ethostream.services.pipeline.patterns.pattern_set import parse
from ethostream.services.pipeline.patterns.patterns_job import PatternsJob
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.files import write_simulation
from ethostream.services.simulation.species import simulate
from tests.support.command import read_csv
from tests.support.pipeline import Pipeline
from tests.support.tracks import changed


@pytest.fixture(scope="module")
def geese(tmp_path_factory):
    """The same simulated fixes in a file and in a store."""
    folder, simulation = tmp_path_factory.mktemp("geese"), simulate(Species.GEESE, animals=8, seed=8)
    write_simulation(simulation, folder)
    profile = changed(load_profile("migratory-bird"), tracker=None)
    Pipeline(folder / "store", profile, simulation.names.values()).feed(simulation.records)
    return folder


def patterns(folder, words):
    words, store = words.replace("DIR", str(folder)).split(), {"ETHOSTREAM_STORE": f"sqlite:///{folder / 'store'}"}
    return CliRunner().invoke(app, ["patterns", *words], env=store, catch_exceptions=False).stdout


def test_show_tells_the_headline_routes(geese):
    window, *lines = patterns(geese, "show test").splitlines()
    assert window.startswith("Window     the stays from 2016-01-04 to ")
    assert [line[:32] for line in lines] == [f"Route {number}    4 animals: wintering?" for number in (1, 2)]


def test_a_sweep_gives_the_same_on_files_and_in_the_store(geese):
    shown = patterns(geese, "sweep DIR/fixes.csv --profile migratory-bird --out DIR/out")
    assert shown == patterns(geese, "sweep --population test")
    rows = read_csv(geese / "out" / "sweep.csv")
    assert {row["symbol"] for row in rows} == {"MaxI", "EPS.d", "EPS.t", "MinPts"}
    assert {row["value"]: row["closed"] for row in rows if row["symbol"] == "MinPts"} == dict(
        zip("2346", "2220", strict=True)
    )


def test_a_sweep_on_files_is_split_by_their_attributes(geese):
    (geese / "split.toml").write_text('extends = "migratory-bird"\npatterns.split_by = "site"')
    (geese / "animals.csv").write_text("animal,site\n" + "".join(f"goose-0{number},Texel\n" for number in "1357"))
    patterns(geese, "sweep DIR/fixes.csv DIR/animals.csv --profile DIR/split.toml --vary MinPts=4 --out DIR/split")
    assert [(row["group"], row["closed"]) for row in read_csv(geese / "split" / "sweep.csv")] == [
        ("", "1"),
        ("Texel", "1"),
    ]


def test_a_sweep_takes_the_values_that_it_is_given(geese):
    patterns(geese, "sweep --population test --vary MaxI=1h,5d --out DIR/own")
    assert [(row["value"], row["most_stages"]) for row in read_csv(geese / "own" / "sweep.csv")] == [
        ("1h", "1"),
        ("5d", "4"),
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("sweep DIR/fixes.csv", "either files and --profile, or --population"),
        ("sweep --population test --vary window=3d", "give one of longest_journey"),
        ("sweep --population test --vary longest_journey=3", "'3' is not a duration"),
        ("sweep --population test --vary MinPts=0", "least_animals = 0: Input should be greater"),
        ("show cranes", "no population called cranes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(geese, words, cause):
    with pytest.raises(InputError, match=cause):
        patterns(geese, words)


def test_the_brants_headlines_hold_their_published_route(real_tracks):
    birds = load_profile("migratory-bird")
    snapshot = pattern_snapshots.of_files(sorted((real_tracks / "brant").glob("*.csv.gz")), birds)
    found = parse(PatternsJob(birds.patterns, birds.spots).run(snapshot, None).document)
    routes = [
        [(stage.properties["name"], round(stage.properties["lat"])) for stage in found.stages_of(pattern)]
        for pattern in found.patterns
        if pattern.properties["headline"]
    ]
    assert [("summering", 76), ("stopover", 70), ("stopover", 66), ("stopover", 55), ("wintering", 49)] in routes


def test_a_real_herd_returns_to_places_in_order(real_tracks):
    cattle = load_profile("cattle")
    snapshot = pattern_snapshots.of_files([real_tracks / "herd" / "fixes.csv.gz"], cattle)
    found = parse(PatternsJob(cattle.patterns, cattle.spots).run(snapshot, None).document)
    first = found.stages_of(found.patterns[0])
    assert not found.capped
    assert len(first) >= 2
    assert np.min([stage.properties["occasions"] for stage in first]) >= 3
