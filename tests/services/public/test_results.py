import pickle
from datetime import UTC, date, datetime, timedelta
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal

import ethostream
from ethostream import InputError
from tests.support.command import contents, succeeds
from tests.support.tracks import SPHERE

NOON = datetime(2016, 1, 5, 12, tzinfo=UTC)


def test_it_writes_what_the_command_does(cows, results, tmp_path):
    cows.write_csv(tmp_path / "fixes.csv")
    succeeds("run", tmp_path / "fixes.csv", "--profile", "cattle", "--out", tmp_path / "command")
    results.write(tmp_path / "library")
    assert contents(tmp_path / "library") == contents(tmp_path / "command")


def test_each_table_is_an_attribute(results):
    assert {"positions", "states", "alerts", "daily", "patterns", "ranges", "tracks"} <= {*results.tables}
    assert all(isinstance(getattr(results, name), pl.DataFrame) and name in dir(results) for name in results.tables)
    assert results.provenance["profile"]["name"] == results.profile.name == "cattle"
    assert_frame_equal(pickle.loads(pickle.dumps(results)).positions, results.positions)
    with pytest.raises(AttributeError, match="no table dives; with this profile there are positions, "):
        _ = results.dives


def test_a_notebook_shows_names_as_text(cows):
    name = "<b>&$x$"
    shown = ethostream.run(cows[:50].with_columns(animal=pl.lit(name)))._repr_html_()
    page = ElementTree.fromstring(shown)
    assert page.find("pre").text.startswith("Profile")
    assert page.find(".//{*}polyline/{*}title").text == name
    assert not page.findall(".//{*}b")


@pytest.mark.parametrize("name", ["positions", "states", "spots", "alerts", "patterns", "ranges", "tracks"])
def test_tables_with_places_become_geodataframes(results, name):
    table = getattr(results, name)
    layer = ethostream.to_geopandas(table)
    assert (layer.crs.to_epsg(), len(layer)) == (4326, len(table))
    assert layer.geometry.within(shapely.box(-3.2, 54.3, -2.9, 54.6)).all()
    assert all(str(layer[each].dt.tz) == "UTC" for each in table.select(pl.col(pl.Datetime("us", "UTC"))).columns)


def test_a_table_without_places_is_refused(results):
    with pytest.raises(InputError, match="with lon and lat"):
        ethostream.to_geopandas(results.daily)


def test_layers_open_in_a_gis(cows, tmp_path):
    silent = cows.filter((pl.col("animal") != "cow-002") | ~pl.col("time").is_between(NOON, NOON + timedelta(days=2)))
    results = ethostream.run(silent, "cattle")
    results.write(tmp_path, "geojson")
    kinds = {"tracks": "MultiLineString", "spots": "Point", "alerts": "Point", "ranges": "MultiPolygon"}
    for name, kind in kinds.items():
        layer = geopandas.read_file(tmp_path / f"{name}.geojson")
        assert (set(layer.geom_type.dropna()), len(layer)) == ({kind}, len(getattr(results, name)))
    assert results.tracks["animal"].to_list() == ["cow-001", "cow-002", "cow-002", "cow-003"]


def test_a_track_is_cut_at_180_degrees():
    times = [NOON + timedelta(hours=hour) for hour in range(4)]
    fixes = pl.DataFrame({"animal": "a", "time": times, "lon": [179.985, 179.995, -179.995, -179.985], "lat": -17.0})
    (line,) = shapely.from_wkb(ethostream.run(fixes, "mammal").tracks["geometry"])
    assert [part.bounds[::2] for part in line.geoms] == [
        pytest.approx(each) for each in [(179.985, 180), (-180, -179.985)]
    ]


def test_a_column_has_one_form_of_time(cows, tmp_path):
    ragged = cows[:200].with_columns(pl.col("time") + pl.duration(milliseconds=250 * (pl.int_range(200) % 2)))
    ethostream.run(ragged, "cattle").write(tmp_path)
    assert pd.read_csv(tmp_path / "positions.csv", parse_dates=["time"])["time"].to_list() == ragged["time"].to_list()


def test_steps_have_the_lengths_between_their_positions(results):
    steps = results.states.filter(pl.col("animal") == "cow-001")
    lon, lat = steps["lon"].to_numpy(), steps["lat"].to_numpy()
    assert steps["step_m"][:-1].to_numpy() == pytest.approx(
        SPHERE.inv(lon[:-1], lat[:-1], lon[1:], lat[1:])[2], abs=0.1
    )
    assert (steps["step_m"][-1], steps["turn_rad"][0]) == (None, None)
    assert steps["radius95_m"].is_between(1, 2000).mean() > 0.99


def test_a_range_is_for_its_period(results):
    assert results.ranges.select("animal", "level").rows()[:2] == [("cow-001", 0.5), ("cow-001", 0.95)]
    assert results.ranges.select((pl.col("low95_km2") < pl.col("area_km2")).all(ignore_nulls=False)).item()
    own = results.home_ranges(date(2016, 1, 5), "2016-01-08T00:00Z", animals="cow-002", levels=0.8).row(0, named=True)
    assert (own["level"], own["start"].day, own["end"].day) == (0.8, 5, 7)
    none = results.home_ranges(since="2020-01-01").row(0, named=True)
    assert (none["fixes"], none["area_km2"], none["geometry"]) == (0, None, None)
    assert none["note"].startswith("too few fixes")


def test_the_buffalo_has_the_published_range(real_tracks):
    fixes = pl.read_csv(real_tracks / "buffalo/fixes.csv.gz").filter(pl.col("animal") == "Pepper")
    ranges = ethostream.run(fixes, ethostream.load_profile("mammal", tracker=False, alerts=False)).ranges
    whole = ranges.row(1, named=True)
    assert whole["model"] == "OUF"
    assert (whole["area_km2"], whole["effective_fixes"]) == pytest.approx((761, 15.7), rel=0.15)


def test_a_regular_track_has_nothing_in_a_gap(cows):
    one = cows.filter(pl.col("animal") == "cow-001", pl.col("time") < NOON + timedelta(hours=12))
    results = ethostream.run(one.filter(~pl.col("time").is_between(NOON, NOON + timedelta(hours=8))), "cattle")
    track = results.regular_track("1 h")
    assert (track["time"].dt.truncate("1h") == track["time"]).all()
    assert track.filter(pl.col("time") >= NOON).row(0)[1:3] == (2, NOON + timedelta(hours=9))
    bridged = results.regular_track(timedelta(hours=1), longest_gap="1 d")
    assert (len(bridged), bridged["segment"].max()) == (len(track) + 9, 1)
    assert bridged["time"][bridged["radius95_m"].arg_max()] == NOON + timedelta(hours=4)


def test_draws_repeat_and_scatter_around_the_regular_track(results):
    draws = results.track_draws("45 min", 40, seed=3, animals=["cow-001", "cow-002"])
    few = results.track_draws("45 min", 2, seed=3, animals="cow-002")
    assert_frame_equal(few, draws.filter(pl.col("draw") <= 2, pl.col("animal") == "cow-002"))
    assert not few.equals(results.track_draws("45 min", 2, seed=4, animals="cow-002"))
    both = draws.join(results.regular_track("45 min", animals=["cow-001", "cow-002"]), on=["animal", "time"])
    apart = SPHERE.inv(*both.select("lon", "lat", "lon_right", "lat_right").to_numpy().T)[2]
    assert 0.94 < np.mean(apart < both["radius95_m"].to_numpy()) < 0.995


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda results: results.regular_track(60), "step: 60 is not a duration"),
        (lambda results: results.regular_track("1 h", animals="Daisy"), "no positions of Daisy"),
        (lambda results: results.track_draws("1 s", 100), "take a longer step"),
        (lambda results: results.track_draws("1 h", 0), "draws must be a whole number of at least 1"),
        (lambda results: results.home_ranges(since="May"), "since='May' is not a time"),
        (lambda results: results.home_ranges(since="2016"), "is not a time"),
        (lambda results: results.home_ranges("2016-02-01", "2016-01-01"), "since must be before until"),
        (lambda results: results.home_ranges(levels=95), "levels are shares"),
        (lambda results: results.write("out", "xlsx"), "one of csv, parquet, geojson"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(results, ask, message):
    with pytest.raises(InputError, match=message):
        ask(results)
