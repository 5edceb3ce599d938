import gzip
import json
import zipfile
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import archives, containers, sheets
from ethostream.services.inputs.files.reader import read_files
from tests.support.files import NOW, fixes_of, read_path

CLEAN = "animal,time,lon,lat\na,2026-05-24T06:30:00Z,-2.5,54.25\na,2026-05-24T18:31:00Z,-2.75,54.5\n"
WANTED = [("007", "2026-05-24 06:30:00", -2.5, 54.25), ("17989", "2026-05-24 18:31:07", -2.123456789, 54.5)]


def test_a_workbook_with_a_title_several_sheets_and_real_dates(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "farm.xlsx", {"remove_timezone": True}) as book:
        book.add_worksheet("About").write_row(0, 0, ["Collars", "bought in May"])
        sheet, day, clock = book.add_worksheet("Fixes"), *(book.add_format({"num_format": n}) for n in (14, 21))
        sheet.write_row(2, 1, ["Cow", "Date", "Time", "Lon", "Lat"])
        for row, (animal, (_, time, lon, lat)) in enumerate(zip(["007", 17989], WANTED, strict=True), 3):
            moment = datetime.fromisoformat(time)
            sheet.write_row(row, 1, [animal, None, None, lon, lat])
            sheet.write_datetime(row, 2, moment.date(), day)
            sheet.write_datetime(row, 3, moment.time(), clock)
        sheet.write_row(6, 1, ["Total", None, None, 2])
    found = read_path(tmp_path / "farm.xlsx")
    assert fixes_of(found) == WANTED
    assert [(each.source[-16:], each.row) for each in found.rejections] == [("farm.xlsx[Fixes]", 7)]
    assert "farm.xlsx[About] is not a table" in found.notes[0]


def test_parquet_keeps_the_instant_of_a_zoned_time(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "ROWS_A_BLOCK", 1)
    table = pl.DataFrame(WANTED, ["animal", "time", "lon", "lat"], orient="row")
    zoned = pl.col("time").str.to_datetime(time_zone="UTC").dt.convert_time_zone("Asia/Kolkata")
    table.with_columns(zoned, waves=[1, 2]).write_parquet(tmp_path / "a [1].parquet")
    assert fixes_of(read_path(tmp_path / "a [1].parquet", time_zone="Europe/Madrid")) == WANTED


def test_json_as_lines_or_as_a_list(read):
    objects = [
        {"animal": animal, "time": time, "location": {"lon": lon, "lat": lat}} for animal, time, lon, lat in WANTED
    ]
    objects[1] |= {"animal": 17989, "hdop": 2}
    lines = read("\n".join([*map(json.dumps, objects), "", '{"animal": ']), "a.jsonl")
    assert fixes_of(lines) == fixes_of(read(json.dumps(objects), "a.json")) == WANTED
    assert np.nansum(lines.records["fixes"]["hdop"]) == 2
    assert [(each.row, each.reason) for each in lines.rejections] == [(4, "it is not a JSON object")]


def test_gpx(read):
    point = '<trkpt lat="54.25" lon="-2.5"><time>2026-05-24T08:30:00+02:00</time><sat>7</sat><hdop>1.5</hdop></trkpt>'
    content = (
        '<?xml version="1.0" encoding="ISO-8859-1"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
        f'<wpt lat="1" lon="2"/><trk><name>Zoë</name><trkseg>{point}<trkpt lat="1" lon="2"/></trkseg></trk>'
        f"<trk><trkseg>{point}</trkseg></trk></gpx>"
    ).encode("latin-1")
    found = read(content, "ewe.gpx")
    assert fixes_of(found) == [(name, "2026-05-24 06:30:00", -2.5, 54.25) for name in ("Zoë", "ewe")]
    assert found.records["fixes"][["satellites", "hdop"]].tolist() == [(7, 1.5)] * 2
    assert ([each.row for each in found.rejections], "1 waypoints" in found.notes[0]) == ([2], True)
    assert [fix[0] for fix in fixes_of(read(content, "ewe.gpx", animal="Dolly"))] == ["Dolly"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", CLEAN, "cannot be read as a workbook"),
        ("a.parquet", CLEAN, "cannot be read as Parquet"),
        ("a.gpx", CLEAN, "cannot be read as GPX"),
        ("a.gpx", '<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', "declares XML entities"),
        ("a.jsonl", "[\n]", "neither a list of objects"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot read .*ended before"),
        ("a.kml", "<kml/>", "a file of zones"),
        ("a.zip", "", "not a zip file"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_damaged_file_of_any_kind_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_what_unpacks_past_its_limit_is_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "LARGEST_WORKBOOK", sheets.MEGABYTE)
    monkeypatch.setattr(sheets, "LARGEST_DOCUMENT", sheets.MEGABYTE)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2 * sheets.MEGABYTE)
    with pytest.raises(InputError, match="more than 1 MB unpacked"):
        read_path(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="more than 1 MB unpacked"):
        read(gzip.compress(b" " * 2 * sheets.MEGABYTE), "a.gpx.gz")


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "MOST_CELLS", 2799)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "animal")
        sheet.write("AB100", "x")
    with pytest.raises(InputError, match="reaches to cell AB100"):
        read_path(tmp_path / "a.xlsx")


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zip_gives_its_tables_and_names_the_rest(tmp_path):
    readme = "The columns are\nanimal,time,lon,lat\nwho,when,where,where\n"
    files = {"study/a.csv": CLEAN + "a,soon,1,2\n", "README.txt": readme, "__MACOSX/._a.csv": "\0", "b.zip": ""}
    archive = zipped(tmp_path / "study.zip", files | {"../../worn.csv": "device,animal\na,Daisy\n"})
    found = read_path(archive)
    assert [fix[0] for fix in fixes_of(found)] == ["Daisy"] * 2
    assert [table.source for table in found.tables] == [f"{archive}/study/a.csv", f"{archive}/worn.csv"]
    assert found.rejections[0].source == f"{archive}/study/a.csv"
    assert [note.split()[2] for note in found.notes] == [f"{archive}/README.txt", f"{archive}/b.zip"]
    with pytest.raises(InputError, match=r"study\.zip/a\.csv is not a table in a known layout.*--column"):
        read_path(zipped(archive, {"a.csv": CLEAN.replace("lat", "breite"), "notes.pdf": ""}))


def test_a_zip_past_a_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "LARGEST_ARCHIVE", sheets.MEGABYTE)
    with pytest.raises(InputError, match="more than 1 MB unpacked"):
        read_path(zipped(tmp_path / "a.zip", {"a.csv": " " * 600_000, "b.csv": " " * 600_000}))
    with pytest.raises(InputError, match="more than 1,000 files"):
        read_path(zipped(tmp_path / "a.zip", {f"{number}.csv": "" for number in range(1001)}))


def test_a_folder_gives_its_tables_and_names_the_rest(tmp_path):
    (tmp_path / "results").mkdir()
    with pytest.raises(InputError, match="holds no table"):
        read_files([tmp_path], NOW)
    files = {"a.CSV": CLEAN, "readme.txt": "Collars, 2026", "map.png": "", ".hidden.csv": "", "results/b.csv": CLEAN}
    for name, content in files.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    found = read_files([tmp_path], NOW)
    assert [(table.source, table.rows) for table in found.tables] == [(str(tmp_path / "a.CSV"), 2)]
    assert [note.split()[2] for note in found.notes] == [
        str(tmp_path / name) for name in ("map.png", "readme.txt", "results")
    ]
