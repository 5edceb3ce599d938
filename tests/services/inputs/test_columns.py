"""Which column gives what: the user's word, times in parts, and what stands beside a position."""

import numpy as np
import pytest

from ethostream.services.base.choices import DateOrder
from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import sheets
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import read_blocks
from tests.support.files import NOW, fixes_of

WHEN = "2026-05-24T06:30:00Z"


def times(found):
    return [fix[1] for fix in fixes_of(found)]


def beside(header, *cells):
    rows = (f"a,2026-05-24T06:{minute:02}:00Z,1,2,{each}\n" for minute, each in enumerate(cells))
    return f"animal,time,lon,lat,{header}\n" + "".join(rows)


@pytest.mark.parametrize("who", ["Beast", "Collar ID", "device_id", "ref", "tag_id"])
def test_a_choice_of_columns_never_makes_a_table_a_makers(read, who):
    content = f"{who},Taken,Latitude,Longitude,lc,Duration\na,2026-05-24 08:30,2,1,B,9\n"
    found = read(content, columns={"animal": who, "time": "Taken"}, time_zone="Europe/Madrid")
    assert (times(found), found.records["fixes"]["argos_class"][0]) == (["2026-05-24 06:30:00"], b"B")


def test_a_makers_habits_hold_only_for_its_own_columns(read):
    content = (
        "timestamp,location-long,location-lat,tag-local-identifier,clock,q\n2026-05-24 06:30,1,2,a,2026-05-24 09:30,A\n"
    )
    own = read(content, time_zone="UTC+2")
    assert (times(own), "--time-zone does not hold" in own.notes[0]) == (["2026-05-24 06:30:00"], True)
    assert times(read(content, time_zone="UTC+2", columns={"time": "clock"})) == ["2026-05-24 07:30:00"]
    assert read(content, columns={"argos_class": "q"}).records["fixes"]["argos_class"][0] == b"A"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Year;Month;Day;Hour;Minute;Second", "2026;5;24;6;30;7"),
        ("Sec;Min;Hr;Day;Mon;Yr", "7.0;30;6;24;May;26"),
        ("year;doy;hour;minute;second", "2026;144;6;30;7"),
        ("year;month;day;time", "2026;05;24;06:30:07"),
        ("Year;Julian day;Time", "26;144;0.270914352"),
        ("date;hour;min;sec", "24/05/2026;6;30;7"),
        ("date;time;second", "2026-05-24;06:30;7"),
        ("date;year;month;day;hour", "2026-05-24 06:30:07;2026;5;24;6"),
        ("DateTime;Date;Time", "24.05.2026 06:30;24.05.2026;06:30:07"),
        ("timestamp;fix_time", "24.05.2026 06:30;24.05.2026 06:30:07"),
        ("time (UTC+2)", "2026-05-24 08:30:07"),
        *(
            ("time", f"{date} 06:30:07")
            for date in ("24-mai-2026", "24 de mayo de 2026", "24. Mai 2026", "dom, 24-mag-2026", "24 maja 2026")
        ),
    ],
)
def test_a_time_over_several_columns_or_in_another_language(read, header, cells):
    assert times(read(f"animal;{header};lon;lat\na;{cells};1;2\n")) == ["2026-05-24 06:30:07"]


def test_every_months_name(read):
    names = ["ene", "févr.", "Mrz", "abr", "mei", "giu", "juil.", "août", "set", "Okt", "marraskuuta", "dic", "jui"]
    found = read("animal,time,lon,lat\n" + "".join(f"a,15-{name}-2025 10:00,1,2\n" for name in names))
    assert ([int(time[5:7]) for time in times(found)], len(found.rejections)) == ([*range(1, 13)], 1)


def test_parts_that_make_no_time_are_rejected_and_other_names_go_by_their_order(read):
    rows = "a,2025,365,0,0,1,2\na,2025,366,0,0,1,2\na,2025,1,24,30,1,2\na,2025,,1,0,1,2\n"
    found = read(f"animal,year,doy,hour,minute,lon,lat\n{rows}")
    assert (times(found), len(found.rejections)) == (["2025-12-31 00:00:00"], 3)
    with pytest.raises(InputError, match=r'"6\.25 h" is not a time'):
        read("animal,year,doy,hour,lon,lat\na,2025,1,6.25,1,2\n")
    named = read("animal,J,Ma,T,S,Mi,lon,lat\na,2025,3,4,5,6,1,2\n", columns={"time": "J+Ma+T+S+Mi"})
    assert times(named) == ["2025-03-04 05:06:00"]


def test_a_finer_column_of_other_times_is_not_taken(read):
    assert times(read("animal,timestamp,gps_time,lon,lat\na,2026-05-24 06:30,2026-05-24 06:45:07,1,2\n")) == [
        "2026-05-24 06:30:00"
    ]


def test_dotted_dates_are_day_first_with_a_note_unless_that_scatters_them(read):
    def dated(*dates):
        return "animal,time,lon,lat\n" + "".join(f"a,{date} 06:00,1,2\n" for date in dates)

    found = read(dated("3.5.2025", "4.5.2025"))
    assert (times(found)[0][:10], "taken as day-first" in found.notes[0]) == ("2025-05-03", True)
    with pytest.raises(InputError, match="--date-order"):
        read(dated("5.3.2025", "5.4.2025"))
    assert times(read(dated("5.3.2025", "5.4.2025"), date_order=DateOrder.MDY))[1][:10] == "2025-05-04"


@pytest.mark.parametrize(
    "content",
    [
        f'# animal,time,lon,lat: see "notes\n#,"x\nlat,lon,time,animal\n2,1,{WHEN},a\n',
        "# remark\n" * 150 + f"animal,time,lon,lat\na,{WHEN},1,2\n",
        f"# animal,time,lon,lat\na,{WHEN},1,2\n",
        f"#,animal,time,lon,lat\n1,a,{WHEN},1,2\n",
        f'"ANIMAL,C,80","TIME,C,24","LON,N,19,11","LAT,N,19,11"\na,{WHEN},1,2\n',
        f'"animal" "time" "lon"  "lat"\n"a" "{WHEN}" 1.0  2.0\n',
        f"Logger ID,time,lon,lat\na,{WHEN},1,2\n",
    ],
    ids=lambda content: content[:20],
)
def test_headers_among_comments_and_as_programs_write_them(read, content):
    found = read(content)
    assert (fixes_of(found), found.rejections) == ([("a", "2026-05-24 06:30:00", 1, 2)], [])


def test_an_unknown_header_is_shown_and_no_comment_in_its_place(read):
    with pytest.raises(InputError, match="It has wann, wo1, wo2"):
        read(f"# tag,which one\n# date,of the fix,in UTC\nwann,wo1,wo2\n{WHEN},1.5,2.5\n".replace("date", "day"))


@pytest.mark.parametrize("title", ["", "Logger 7\n"])
def test_a_file_with_no_header_says_so_and_its_columns_go_by_number(read, title):
    content = title + "24-05-2026,06:30:00\t54,25\t1\t2\t3\n24-05-2026,06:31:00\t54,5\t1\t2\t3\n"
    with pytest.raises(InputError, match=r"has no header.* 1 to 5.*--column time=1"):
        read(content)
    found = read(content, columns={"time": "1", "lat": "2", "lon": "3"}, animal="a")
    assert [fix[1:] for fix in fixes_of(found)] == [("2026-05-24 06:30:00", 1, 54.25), ("2026-05-24 06:31:00", 1, 54.5)]


@pytest.mark.parametrize(("last", "is_cut"), [("54.3", True), ("5", True), ("54.30012", False), ("54.300123", False)])
def test_a_last_line_that_is_cut_off_inside_its_latitude_is_listed(read, last, is_cut):
    rows = "".join(
        f"a,2026-05-2{day},1,{lat}\n" for day, lat in enumerate(["54.300052", "54.29995", "54.300169", last])
    )
    assert ["cut off" in each.reason for each in read(f"animal,time,lon,lat\n{rows[:-1]}").rejections] == [
        True
    ] * is_cut
    assert read(f"animal,time,lon,lat\n{rows}").rejections == []


def test_an_odd_optional_value_is_left_out_with_a_note_and_its_fix_kept(read):
    found = read(beside("hdop,accuracy,battery_v,lc", "-99999,poor,3731,?", "1.5,5,3.5,3"))
    odd, sound = found.records["fixes"][["hdop", "accuracy_m", "battery_v", "argos_class"]].tolist()
    assert (np.isnan(odd[:3]).all(), odd[3], sound, found.rejections) == (True, b"Z", (1.5, 5, 3.5, b"3"), [])
    assert ["on line 2" in note for note in found.notes] == [True] * 4


def test_a_blank_class_is_gps_unless_its_animal_has_argos_fixes(read, monkeypatch):
    monkeypatch.setattr(sheets, "ROWS_A_BLOCK", 2)
    rows = [("gull", "NA"), ("seal", ""), ("gull", ""), ("seal", "B")]
    found = read(
        "id,date,lc,lon,lat\n" + "".join(f"{id_},2026-05-24 6:0{n},{lc},1,2\n" for n, (id_, lc) in enumerate(rows))
    )
    classes = sorted((found.names[fix["animal"]], fix["argos_class"]) for fix in found.records["fixes"])
    assert classes == [("gull", b"G"), ("gull", b"G"), ("seal", b""), ("seal", b"B")]
    assert sorted("count as GPS" in note for note in found.notes) == [False, True]


def test_a_generic_location_has_the_errors_that_it_states(read):
    round_, long_ = read(beside("lc,x.sd,y.sd", "GL,30,40", "GL,1000,2000")).records["fixes"]
    assert round_[["argos_class", "accuracy_m"]].tolist() == (b"G", 50)
    assert long_[["semi_major_m", "semi_minor_m", "orientation_deg"]].tolist() == pytest.approx(
        (2828.4, 1414.2, 0), 1e-4
    )
    (by_light,) = read(beside("lc,lonerr,laterr", "GL,0.5,1")).records["fixes"]
    assert by_light["semi_major_m"] == pytest.approx(111_195 * 2**0.5, 1e-4)


@pytest.mark.parametrize(
    ("column", "cell", "volts", "percent", "noted"),
    [
        ("Battery Voltage", "3.5", 3.5, None, False),
        ("tag-voltage", "3500", 3.5, None, False),
        ("Batt [mV]", "3500", 3.5, None, False),
        ("Battery (%)", "9", None, 9, False),
        ("battery", "9%", None, 9, False),
        ("battery", "81", None, 81, True),
        ("battery", "3.5", 3.5, None, True),
        ("battery", "3500", 3.5, None, True),
        ("battery", "3", None, None, False),
        ("battery", "LOW", None, None, False),
        ("bat", "81", None, None, False),
    ],
)
def test_a_battery_in_any_unit(read, column, cell, volts, percent, noted):
    found = read(beside(column, cell))
    levels = [None if np.isnan(level) else level for level in found.records["fixes"][["battery_v", "battery_pct"]][0]]
    assert (levels, "names no unit" in "".join(found.notes)) == ([volts, percent], noted)


@pytest.mark.parametrize(
    ("column", "alive", "dead"),
    [
        ("Mortality", "No", "Yes"),
        ("mortality", "0", "1"),
        ("mortality-status", "alive", "dead"),
        ("Mort. Status", "Low Activity no radius", "Mortality no radius"),
        ("Mort. Status", "1", "5"),
    ],
)
def test_a_tags_mortality_flag(read, column, alive, dead):
    assert read(beside(column, alive, "", dead)).records["fixes"]["mortality"].tolist() == [0, 0, 1]


def test_the_user_may_say_that_a_status_of_1_is_death(read):
    assert "--column mortality=mort_status" in read(beside("mort_status", "1")).notes[0]
    assert read(beside("mort_status", "1"), columns={"mortality": "mort_status"}).records["fixes"]["mortality"] == 1


def test_rows_marked_as_outliers_are_listed_unless_a_person_overruled_that(read):
    found = read(beside("algorithm-marked-outlier,manually-marked-valid", "true,", "TRUE,true", "false,"))
    assert [(each.row, each.reason) for each in found.rejections] == [(2, "the file marks it as an outlier")]


def test_argos_fixes_beside_gps_fixes_are_read_too(read):
    content = beside("Argos Latitude,Argos Longitude,Argos Location Class", "4,3,A", ",,", "6,5,")
    found = read(content.replace("1,2,6", ",,6"))
    fixes = sorted(found.records["fixes"][["lon", "argos_class"]].tolist())
    assert (fixes, found.rejections) == ([(1, b"G"), (1, b"G"), (3, b"A"), (5, b"Z")], [])


def test_the_taxon_is_the_species(read):
    assert read(beside("Taxon", "Ovis aries")).attributes == {"a": {"species": "Ovis aries"}}
    assert read("animal,taxon,sex\na,Ovis aries,f\n").attributes == {"a": {"species": "Ovis aries", "sex": "f"}}


def test_the_columns_that_are_not_read_are_named(tmp_path):
    (tmp_path / "a.csv").write_text(beside("Height,hdop,outlier,Temp [C]", "5,1,false,9"))
    (block,) = read_blocks([tmp_path / "a.csv"], NOW, ReadOptions())
    assert block.unused == ["Height", "Temp [C]"]


def test_a_name_with_a_nul_or_past_its_limit_is_rejected(read):
    found = read(beside("device,species", "d,x\0y", "d\0e,x") + f"a\0b,{WHEN},1,2,d,x\n")
    assert [each.reason for each in found.rejections] == [
        f"{name} has a NUL character in it" for name in ("device", "animal")
    ]
    assert (sorted(found.names.values()), found.attributes) == (["a", "d"], {})
    listed = read(f"animal,group,note\na,{'g' * 201},\nb,g\0h,\nc,g,{'n' * 1001}\nd,g,n\ne,g,n\nf,g,n\ng,g,n\n")
    assert [each.reason[-16:] for each in listed.rejections] == [
        "n 200 characters",
        " character in it",
        "1,000 characters",
    ]
    with pytest.raises(InputError, match="name is longer than 200"):
        read(f"animal,{'x' * 201}\na,b\n")
    with pytest.raises(InputError, match="animal has a NUL"):
        read(f"time,lon,lat\n{WHEN},1,2\n", animal="a\0b")
