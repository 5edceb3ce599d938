"""Whole files through the API."""

import gzip
import io
import json
import zipfile

import pytest

from ethostream.services.api.limits import LARGEST_BODY_BYTES
from tests.support.zones import square

LOCAL_TIMES = "time,lon,lat\n03/04/2025 12:00,10,50\n03/04/2025 12:05,10.0001,50\n"


def upload(herd, name, content, status=200, path="files", **query):
    return herd.post(path, status=status, content=content, params={"filename": name, **query}).json()


def test_an_upload_is_read_with_its_options_and_may_be_larger_than_other_bodies(herd):
    options = {"animal": "Daisy", "date_order": "dmy", "time_zone": "UTC+2"}
    answer = upload(herd, "daisy.csv.gz", gzip.compress(LOCAL_TIMES.encode()), **options)
    assert [(table["rows"], table["rejected"]) for table in answer["tables"]] == [(2, 0)]
    assert [fix["time"] for fix in herd.get("fixes", animal="Daisy")] == [
        "2025-04-03T10:00:00Z",
        "2025-04-03T10:05:00Z",
    ]
    assert "larger" not in upload(herd, "large.parquet", bytes(LARGEST_BODY_BYTES + 1), 422)["detail"]


@pytest.mark.parametrize("name", ["../up.csv", "/up.csv", "..", "a\0b.csv", "x" * 300])
def test_a_name_that_is_not_just_a_files_is_refused(herd, name):
    assert "without a folder" in upload(herd, name, LOCAL_TIMES, 422)["detail"]


def test_a_file_that_is_refused_is_called_by_its_name_and_leaves_nothing(herd):
    assert upload(herd, "notes.csv", "shopping,list\neggs,6\n", 422)["detail"].startswith("notes.csv")
    assert herd.get("animals") == herd.get("rejected") == []


def test_a_preview_says_how_a_file_would_be_read_and_stores_nothing(herd):
    content = "Koe,time,X,Y,Temp\nMies,2025-04-03T12:00:00Z,155000,463000,4\nBep,soon,155000,463000,4\n"
    refused = upload(herd, "a.csv", content, path="files/preview")
    assert (refused["problem"][:17], refused["header"][0], refused["rows"][1][0]) == ("a.csv has x and y", "Koe", "Bep")
    seen = upload(herd, "a.csv", content, path="files/preview", column=["animal=Koe"], crs="EPSG:28992")
    (table,) = seen["tables"]
    assert (seen["problem"], seen["animals"], table["rejected"], table["unused"]) == (None, ["Mies"], 1, ["Temp"])
    assert table["records"][0]["lat"] == pytest.approx(52.1552, abs=1e-4)
    assert herd.get("animals") == herd.get("rejected") == []


def test_overlapping_files_list_a_row_once(herd):
    rows = ["a,2025-04-03T12:00:00Z,0,0\n", "a,2025-04-03T13:00:00Z,1,95\n", "a,2025-04-03T14:00:00Z,0,0\n"]
    good = "animal,time,lon,lat\na,2025-04-03T11:00:00Z,1,2\n"
    upload(herd, "monday.csv", good + "".join(rows[:2]))
    upload(herd, "tuesday.csv", (good + "".join(rows[::-1])).replace("T", " ").replace(",", ";"))
    listed = [(row["source"], row["row"]) for row in herd.get("rejected")]
    assert listed == [("monday.csv", 3), ("monday.csv", 4), ("tuesday.csv", 3)]


def test_zones_come_from_a_file_and_moves_are_listed(herd):
    zone = {"type": "Feature", "properties": {}, "geometry": square(0, 0, 100).__geo_interface__}
    assert upload(herd, "top.geojson", json.dumps(zone), path="zones/files")["zones"] == ["top 1"]
    herd.post("moves", {"zone": "top 1", "start": "2100-01-01T06:00:00Z", "grace": "1 h"}, 204)
    assert herd.request("GET", "moves").json() == [
        {
            "group": None,
            "zone": "top 1",
            "zones": ["top 1"],
            "end": None,
            "start": "2100-01-01T06:00:00Z",
            "settled": "2100-01-01T07:00:00Z",
        }
    ]


def test_the_zip_of_a_population_with_no_records_has_its_empty_tables_and_report(herd):
    with zipfile.ZipFile(io.BytesIO(herd.request("GET", "export", params={"format": "parquet"}).content)) as archive:
        assert "positions.parquet" in archive.namelist()
        assert b"no positions to report on" in archive.read("report.html")
