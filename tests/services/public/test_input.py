"""Frames and files on their way in."""

import geopandas
import pandas as pd
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal

import ethostream
from ethostream import InputError

FIXES = pl.DataFrame(
    {
        "animal": ["007", "007", "Åsa"],
        "time": pl.Series(["2026-05-04T06:00:00", "2026-05-04T07:00:00.25", "2026-05-04T06:00:00"]),
        "lon": [10.123456789, 10.2, 10.3],
        "lat": [50.0, 50.1, 50.2],
        "Temp (°C)": [11.5, None, -3.25],
        "count": [1, 2, None],
    }
).with_columns(pl.col("time").str.to_datetime("%FT%T%.f", time_zone="UTC"))
PANDAS = pd.DataFrame(FIXES.to_dict(as_series=False)).astype({"count": "Int64"})


def as_points(crs):
    points = geopandas.points_from_xy(PANDAS["lon"], PANDAS["lat"], crs=4326)
    return geopandas.GeoDataFrame(PANDAS.drop(columns=["lon", "lat"]), geometry=points).to_crs(crs)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (FIXES, {}),
        (FIXES.lazy(), {}),
        ([FIXES[:1], FIXES[1:], FIXES], {}),
        (FIXES.rename({"lon": "across"}), {"columns": {"lon": "across"}}),
        (PANDAS, {}),
        (PANDAS.set_index(["animal", "time"]), {}),
        (PANDAS.set_index("time").rename_axis(None), {}),
        (PANDAS.astype({"animal": "category"}).assign(time=PANDAS["time"].dt.tz_convert("Asia/Tokyo")), {}),
        (PANDAS.assign(time=PANDAS["time"].dt.tz_convert("Asia/Tokyo").dt.tz_localize(None)), {"time_zone": "UTC+9"}),
        (as_points(4326), {}),
        (as_points(32632).rename_geometry("place"), {}),
        (as_points(32632).set_crs(None, allow_override=True), {"crs": "EPSG:32632"}),
    ],
)
def test_every_kind_of_frame_gives_the_same_fixes(frame, options):
    assert_frame_equal(ethostream.read(frame, **options).fixes.select(FIXES.columns), FIXES, abs_tol=1e-6, rel_tol=0)


def test_a_frame_gets_the_checks_of_a_file(tmp_path):
    faulty = FIXES.with_columns(lat=pl.Series([50.0, 95.0, 50.2]))
    faulty.write_csv(tmp_path / "fixes.csv")
    of_frame, of_file = ethostream.read(faulty), ethostream.read(tmp_path / "fixes.csv")
    assert_frame_equal(of_frame.fixes, of_file.fixes)
    assert of_frame.rejected.select("source", "row").rows() == [("frame", 2)]
    assert of_frame.rejected["reason"][0].split('" ')[1] == of_file.rejected["reason"][0].split('" ')[1]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FIXES.drop("time"), {}, "^frame .*time"),
        (FIXES.clear(), {}, "none of the files holds a fix"),
        (pd.DataFrame(), {}, "frame"),
        ([], {}, "nothing to read"),
        ({"animal": []}, {}, "a dict is neither a path nor"),
        (None, {}, "neither a path nor"),
        ("absent.csv", {}, "cannot read absent.csv"),
        (PANDAS.rename(columns={"lat": "lon"}), {}, "more than one column called lon"),
        (as_points(4326).set_geometry([shapely.box(0, 0, 1, 1)] * 3), {}, "must be points.*Polygon"),
        (FIXES, {"date_order": "ymd"}, 'date_order is "dmy" or "mdy"'),
        (FIXES, {"columns": ["lon=X"]}, "from our names to yours"),
        (FIXES, {"time_zone": "Mars"}, "Mars is not a zone"),
        (FIXES, {"profile": "yeti"}, "neither a file nor one of"),
        (FIXES, {"profile": 3}, "a profile is a name"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        ethostream.run(data, **{"profile": "mammal"} | options)


def test_a_mistyped_option_is_named():
    with pytest.raises(TypeError, match="no option timezone"):
        ethostream.read(FIXES, timezone="UTC")


def test_other_numeric_columns_follow_their_fixes(tmp_path):
    (tmp_path / "fixes.csv").write_text(
        "device;time;lon;lat;Höhe;remark;final;+sum;blank\n"
        "c1;2026-05-04 07:00;10,001;50;1204,5;lame;2;1;\n"
        "c1;2026-05-04 06:00;10;50;NA;7;1;1;\n"
        "c1;2026-05-04 06:00;10;50;1.200;well;1;1;\n"
        "c1;never;10;50;1;;1;1;\n"
        "c1;2026-05-04 08:00;10,002;50;-3;lame;3;1;\n"
    )
    worn = pl.DataFrame({"device": "c1", "animal": "elk", "start": "2026-01-01", "end": "2026-12-01"})
    more = pl.DataFrame({"animal": "fox", "time": "2026-05-04 06:00", "lon": 10, "lat": 50, "depth": 4})
    results = ethostream.run([tmp_path / "fixes.csv", worn, more], "mammal")
    assert results.positions.columns[-4:] == ["Höhe", "final_input", "+sum", "depth"]
    assert results.positions.select("animal", "Höhe", "final_input", "depth").rows() == [
        ("elk", 1200, 1, None),
        ("elk", 1204.5, 2, None),
        ("elk", -3, 3, None),
        ("fox", None, None, 4),
    ]
    results.write(tmp_path / "out")
    assert (tmp_path / "out/positions.csv").read_text("utf-8-sig").splitlines()[0].endswith(",'+sum,depth")
    assert (tmp_path / "out/positions.csv").read_bytes().startswith(b"\xef\xbb\xbf")
