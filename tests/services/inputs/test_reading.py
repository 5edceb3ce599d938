import gzip

import numpy as np
import pytest

from ethostream.services.base.choices import DateOrder
from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import sheets
from ethostream.services.inputs.files.options import ReadOptions, parse_columns
from ethostream.services.inputs.files.reader import read_blocks
from tests.support.files import NOW, at, fixes_of

CLEAN = "animal,time,lon,lat\nBœuf,2026-05-24T06:30:00Z,-2.5,54.25\nBœuf,2026-05-24T18:31:00Z,-2.75,54.5\n"
SAVED_AS = {
    "newest first": "\n".join(CLEAN.splitlines()[index] for index in (0, 2, 1)),
    "twice": CLEAN + CLEAN.partition("\n")[2],
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "marked utf-8": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "titles and empty rows": "Herd 2026,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "capitals and spaces": CLEAN.replace("animal,time,lon,lat", "Animal,TIME,Lon,Lat").replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "0 to 360": CLEAN.replace("-2.5", "357.5").replace("-2.75", "357.25"),
    "no zone": CLEAN.replace("T", " ").replace("Z", ""),
    "offsets": CLEAN.replace("06:30:00Z", "08:30:00+02:00").replace("18:31:00Z", "15:01:00-0330"),
    "day first": CLEAN.replace("2026-05-24T", "24/05/2026 ").replace(":00Z", ""),
    "month first": CLEAN.replace("2026-05-24T06:30:00Z", "5/24/26 6:30 AM").replace(
        "2026-05-24T18:31:00Z", "5/24/26 6:31 PM"
    ),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "a title that names an animal": "Animal,Bœuf\nSite,Hill\n" + CLEAN,
    "joined end to end": CLEAN + CLEAN,
    "padded with NUL": CLEAN.replace("Bœuf", "Bœuf\0"),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "hemispheres": CLEAN.replace("-2.5", "2.5 W").replace("54.25", "N54°15'").replace("-2.75", "2°45′00″W"),
    "hemisphere columns": CLEAN.replace("lat", "lat,E/W").replace(",-", ",").replace("5\n", "5,W\n"),
    "hemispheres in words": CLEAN.replace("lat", "lat,lon_dir").replace(",-", ",").replace("5\n", "5 North,West\n"),
    "ordinal signs for degrees": CLEAN.replace("5\n", "5º\n"),
    "common names": CLEAN.replace("animal,time,lon,lat", "Animal ID,DateTime (UTC),Longitude [deg],Latitude [deg]"),
    "a wrapped header": CLEAN.replace("lon,", '"Longitude\n(deg)",'),
    "date and clock apart": CLEAN.replace("time", "date,time").replace("T", ","),
    "a date beside the time": CLEAN.replace("time", "date,time").replace("f,", "f,2026-05-24,"),
    "serial date and clock": CLEAN.replace("time", "date,time")
    .replace("2026-05-24T06:30:00Z", "46166,0.270833333")
    .replace("2026-05-24T18:31:00Z", "46166,0.771527778"),
    "named month": CLEAN.replace("2026-05-24T", "24-May-2026 "),
}


@pytest.mark.parametrize("content", [CLEAN, *SAVED_AS.values()], ids=["clean", *SAVED_AS])
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    found = read(content)
    assert found.records["fixes"][["time", "lon", "lat"]].tolist() == [
        (at("2026-05-24 06:30"), -2.5, 54.25),
        (at("2026-05-24 18:31"), -2.75, 54.5),
    ]
    assert (list(found.names.values()), found.rejections) == (["Bœuf"], [])


def test_gzip(read):
    assert len(read(gzip.compress(CLEAN.encode()), "file.csv.gz").records["fixes"]) == 2


def test_dates_that_could_be_either_way_need_the_option(read):
    content = CLEAN.replace("2026-05-24T", "03/04/2026 ")
    with pytest.raises(InputError, match=r"03/04/2026 could be day-first or month-first.*--date-order"):
        read(content)
    assert read(content, date_order=DateOrder.DMY).records["fixes"]["time"][0] == at("2026-04-03 06:30")
    assert read(content, date_order=DateOrder.MDY).records["fixes"]["time"][0] == at("2026-03-04 06:30")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",2026-05-04T06:30:00Z,1,2", "animal is empty"),
        ("a" * 201 + ",2026-05-04T06:30:00Z,1,2", "animal is longer than 200 characters"),
        ("3.00434E+14,2026-05-04,1,2", "a spreadsheet has cut short"),
        ("a,2026-05-04 06:30 CET,1,2", "is not a time"),
        ("a,2026-05-04T06:30:00Z,2.5 N,2", 'lon "2.5 N" is not a number'),
        ("a,2026-05-04T06:30:00Z,3.7 O,2", 'lon "3.7 O" is not a number'),
        ("a,2026-05-04T06:30:00Z,1.234.5,2", "is not a number"),
        ("a,,1,2", "time is empty"),
        ("a,yesterday,1,2", 'time "yesterday" is not a time'),
        ("a,2026-02-30T06:30:00Z,1,2", "is not a time"),
        ("a,2026-02-03T25:30:00Z,1,2", "is not a time"),
        ("a,2031-05-04T06:30:00Z,1,2", "is in the future"),
        ("a,1900-01-01,1,2", "is before 1970"),
        ("a,2026-05-04T06:30:00Z,east,2", 'lon "east" is not a number'),
        ("a,2026-05-04T06:30:00Z,inf,2", 'lon "inf" is not a number'),
        ("a,2026-05-04T06:30:00Z,1,104.8575", 'lat "104.8575" is not between -90 and 90'),
        ("a,2026-05-04T06:30:00Z,1", "it has 3 cells, and the header has 4"),
        ("a,2026-05-04T06:30:00Z,1,5,2,5", "it has 6 cells"),
    ],
)
def test_a_bad_row_is_listed_with_its_line_and_reason(read, row, reason):
    found = read(f"{CLEAN}\n{row}\n")
    assert len(found.records["fixes"]) == 2
    (rejection,) = found.rejections
    assert rejection.row == 5
    assert reason in rejection.reason


@pytest.mark.parametrize("place", ["0,0", "-0.000001,0.000001", "NA,NA", ",", "3,"])
def test_a_fix_with_no_position_is_a_sign_of_life(read, place):
    found = read(f"{CLEAN}Bœuf,2026-05-25,{place}\nBœuf,2026-05-26,0,5\n")
    assert np.isnan(found.records["fixes"]["lon"]).tolist() == [False, False, True, False]
    assert ["sign of life" in rejection.reason for rejection in found.rejections] == [True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (
            "animal,time,lon,latt\na,2026-05-04,1,2\n",
            "lacks the columns lat. It has animal, time, lon, latt; .*--column lat=NAME",
        ),
        ("animal,start,end,dive_fracton\n", "lacks the columns dive_fraction"),
        ("animal,time,lon,lat,lat\n", "more than one column called lat"),
        ("animal,time,lon,lat\na,noon,1,2\n", 'no usable row; line 2: time "noon"'),
        (CLEAN + '"a,2026-05-04,1,2\n' + CLEAN, "line 4: a quote is out of place"),
        (bytes(range(256)) * 9, "file.csv is not"),
        (CLEAN.replace("œ", "oe").encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        (CLEAN + "animal,time,lat,lon\n", "line 4: another table starts"),
        ("Product ID: 1\ntime,lon,lat\n2026-05-04,1,2\nProduct ID: 2\ntime,lon,lat\n", "line 5: another table starts"),
        (
            "id,time,lon,lat\n" + "".join(f"{n},2026-05-04 06:{n},1,2\n" for n in range(10, 30)),
            "another id in every row",
        ),
        ("animal,date,uur,lon,lat\n" + "".join(f"a,2026-05-04,{n},1,{n}\n" for n in range(20)), "has no time of day"),
        ("koe,time,lon,lat\n" + "".join(f"{n},2026-05-04 06:30,1,{n}\n" for n in range(20)), "--column animal=NAME"),
        ("animal,time,lon,lat\n" + "".join(f"a,{n * 5000},1,2\n" for n in range(9)), "no usable row.*--time-format"),
        ("animal,ptt,start,end\n" + "".join(f"a,1,2026-05-{n},2026-05-{n} 6:00\n" for n in range(10, 30)), "haulouts"),
        ("animal,when,x,y\na,1,2,3\na,2,3,4\n", "several rows for one animal"),
        ("animal,local time,lon,lat\na,2026-05-04 06:30,1,2\n", "local times.*--time-zone"),
        ("Time zone: CEST\n" + CLEAN.replace("Z", ""), "local times.*--time-zone"),
        ("animal,time,lon,lat,tz\na,2026-05-04 06:30,1,2,CEST\n", 'tz is "CEST".*--time-zone'),
        ("animal,time,lon,lat,tz\na,2026-05-04 06:30,1,2,-300\n", 'tz is "-300".*--time-zone'),
        (
            "animal,time,lon,lat\na,24/05/01,1,2\na,24/05/02,1,2\n",
            "24/05/01 seem to start with the year.*--time-format",
        ),
        ("animal,time,lon,lat\na,24-May-31,1,2\na,24-Jun-01,1,2\n", "seem to start with the year"),
        ("animal,ptt,start,end\n" + "".join(f"a,1,2026-05-0{n},2026-05-0{n} 6:00\n" for n in (1, 2)), "haulouts"),
        ("animal,time,lon,lat\na,13/01/2026,1,2\na,01/13/2026,1,2\n", "day-first in some rows and month-first in"),
        (CLEAN + "x," * 600_000, "a line of over 1,048,576 characters"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("lon", "accuracy", "metres"),
    [("1.5", "1,200", 1200), ("1,5", "1.200", 1200), ("1,5", "1,200", 1.2), ("1,5", "1\xa0200,5 m", 1200.5)],
)
def test_the_coordinates_tell_which_mark_is_the_decimal_one(read, lon, accuracy, metres):
    (fix,) = read(f"animal;time;lon;lat;accuracy_m\na;2026-05-24;{lon};{lon};{accuracy}\n").records["fixes"]
    assert (fix["lon"], fix["accuracy_m"]) == (1.5, pytest.approx(metres))


def test_a_fraction_may_be_shown_as_a_percentage(read):
    found = read("animal,start,end,dive_fraction\na,2026-05-01,2026-05-02,25%\na,2026-05-02,2026-05-03,0.5\n")
    assert found.records["dives"]["dive_fraction"].tolist() == [0.25, 0.5]


def test_a_column_that_may_hold_argos_classes_is_pointed_out(read):
    content = "animal,time,lon,lat,Quality\na,2025-07-01 06:00Z,1,2,B\n"
    assert "--column argos_class=Quality" in read(content).notes[0]
    assert read(content, columns={"argos_class": "Quality"}).notes == []


def test_a_hemisphere_that_is_unknown_or_contradicted_is_rejected(read):
    places = ["3.7,West,33.4,South", "-3.7,w,2,", "3.7,O,2,N", "-3.7,E,2,N", "3.7,E,2 N,S"]
    found = read(
        "animal,time,lon,E/W,lat,N/S\n" + "".join(f"{n},2025-07-01 6:00,{at}\n" for n, at in enumerate(places))
    )
    assert [fix[2:] for fix in fixes_of(found)] == [(-3.7, -33.4), (-3.7, 2)]
    assert [each.reason for each in found.rejections] == [
        'lon "3.7" does not go with E/W "O", which is neither east nor west',
        'lon "-3.7" does not go with E/W "E"',
        'lat "2 N" does not go with N/S "S"',
    ]


def test_spans_that_may_be_of_another_kind_are_read_with_a_note(read):
    spans = "a,2026-05-01 1:00,2026-05-01 5:00,7\na,2026-05-02 1:00,2026-05-02 5:00,7\n"
    found = read(f"animal,start,end,percent_dry\n{spans}")
    assert (len(found.records["haulouts"]), "whatever stands in percent_dry" in found.notes[0]) == (2, True)
    assert read("animal,start,end\n" + spans.replace(",7", "")).notes == []
    for found in (
        read(f"animal,start,end,device\n{spans}"),
        read(f"animal,start,end,ptt\n{spans}", columns={"device": "ptt"}),
    ):
        assert (len(found.deployments), "if these are haulouts" in found.notes[0]) == (2, True)
    seasons = read("animal,ptt,start,end\na,7,2025-01-01,2025-03-01\na,7,2026-01-01,\n")
    assert (len(seasons.deployments), seasons.notes) == (2, [])


def test_options_map_any_table(read):
    content = "Koe;Dag;Uur;X;Y;lat\nMies;240526;0830;5,5;52,25;1\n"
    columns = {"animal": "koe", "time": "Dag+Uur", "lon": "X", "lat": "Y"}
    found = read(content, columns=columns, time_format="%d%m%y %H%M", time_zone="Europe/Amsterdam")
    assert fixes_of(found) == [("Mies", "2026-05-24 06:30:00", 5.5, 52.25)]
    spans = read("Seal,Out,In\ns,2026-05-01,2026-05-02\n", columns={"start": "Out", "end": "In"})
    assert spans.records["haulouts"][["time", "end"]].tolist() == [(at("2026-05-01"), at("2026-05-02"))]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": {"time": "Tme"}}, "--column time=Tme: no file has such a column"),
        ({"columns": {"height": "lat"}}, "--column height=... names none of accuracy_m, "),
        ({"time_zone": "Madrid"}, "--time-zone Madrid is not a zone"),
        ({"time_zone": "localtime"}, "--time-zone localtime is not a zone"),
        ({"time_format": "%d/%m/%Y %H:%M %Z"}, "%Z is not read"),
        ({"encoding": "hex"}, "--encoding hex is not an encoding"),
        ({"encoding": "ascii"}, "is not all in ascii"),
        ({"time_format": "%H"}, "--time-format %H: "),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(read, options, cause):
    with pytest.raises(InputError, match=cause):
        read(CLEAN, **options)


@pytest.mark.parametrize("pair", ["lon", "=X", "lon=Y"])
def test_a_column_option_needs_both_names_once(pair):
    with pytest.raises(InputError, match="--column"):
        parse_columns(["lon=X", pair])


def test_the_animal_comes_from_the_option_the_title_or_the_name(read):
    content = "time,lon,lat\n2026-05-24,1,2\n"
    named = read(gzip.compress(content.encode()), "Ewe 4.2.csv.gz")
    assert (fixes_of(named)[0][0], "no column for the animal" in named.notes[-1]) == ("Ewe 4.2", True)
    assert fixes_of(read(f"Collar ID: 0042\n{content}"))[0][0] == "0042"
    assert fixes_of(read(f"Collar ID: 0042\n{content}", animal="Dolly"))[0][0] == "Dolly"
    assert fixes_of(read(CLEAN, animal="Dolly"))[0][0] == "Bœuf"


def test_names_stay_text_and_lookalikes_are_pointed_out(read):
    names = ["007", "7", "NA", "a/b", "=1+1", "<b>", "Zo\u00eb", "Zoe\u0308"]
    found = read(
        "animal,time,lon,lat\n" + "".join(f"{name},2026-05-24,1,2\n" for name in names).replace("-24", "-24 6:30")
    )
    assert sorted(found.names.values()) == sorted(names[:-1])
    assert found.notes == ['"007" and "7" look alike, but count as different names.']


def test_an_encoding_is_told_from_letters_that_come_late_or_else_by_the_option(read):
    plain = CLEAN.replace("œ", "oe").replace("lat", "lat,remark").replace("5\n", "5," + "x" * 100_000 + "\n")
    late = read((plain + plain.partition("\n")[2] * 6 + "Zoë,2026-05-24,1,2,\n").encode("cp1252"))
    assert ("Zoë" in late.names.values(), "--encoding" in late.notes[0]) == (True, True)
    assert fixes_of(read(CLEAN.replace("Bœuf", "Зорька").encode("cp1251"), encoding="cp1251"))[0][0] == "Зорька"


def test_a_row_may_lack_its_last_empty_cells_but_not_be_cut_off(read):
    found = read("animal,time,lon,lat,hdop\na,2026-05-24,1,2.25\na,2026-05-25,1,2.2")
    assert ([fix[3] for fix in fixes_of(found)], "fewer cells" in found.notes[0]) == ([2.25], True)
    assert [(each.row, each.reason) for each in found.rejections] == [(3, "it has 4 cells, and the header has 5")]


def test_what_is_passed_over_in_a_table_is_said(read):
    found = read("remark,animal,time,lon,lat,behaviour\n,a,2026-05-24,1,2,resting\ncollar lost,,,,,\n")
    assert [each.row for each in found.rejections] == [3]
    assert ["no time of day" in found.notes[0], "behaviours in" in found.notes[1]] == [True, True]


def test_a_files_own_dates_outweigh_the_option(read):
    found = read("animal,time,lon,lat\na,05/04/2026,1,2\na,05/24/2026,1,2\n", date_order=DateOrder.DMY)
    assert [fix[1][:10] for fix in fixes_of(found)] == ["2026-05-04", "2026-05-24"]
    assert "in spite of --date-order" in found.notes[0]


def test_a_failed_fix_does_not_count_at_its_old_position(read):
    found = read("animal,time,lon,lat,fixFailed\na,2026-05-24,1,2,false\na,2026-05-25,1,2,TRUE\n")
    assert np.isnan(found.records["fixes"]["lon"]).tolist() == [False, True]
    assert [each.row for each in found.rejections] == [3]


def test_blocks_are_bounded_and_a_late_date_decides_for_the_early_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "ROWS_A_BLOCK", 5)
    days = "".join(f"a,02/{day:02}/2026 06:30,1,2\n" for day in range(1, 14))
    (tmp_path / "a.csv").write_text(f"animal,time,lon,lat\n{days}a,never,1,2\n")
    blocks = list(read_blocks([tmp_path / "a.csv"], NOW, ReadOptions()))
    assert [len(block.records) for block in blocks] == [5, 5, 3]
    assert blocks[0].records[["time", "received"]][0].tolist() == (at("2026-02-01 06:30"), NOW)
    assert [each.row for each in blocks[2].rejections] == [15]
