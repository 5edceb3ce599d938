"""The spellings and zones of times."""

import pytest

from ethostream.services.base.choices import DateOrder
from ethostream.services.inputs.files import sheets
from tests.support.files import fixes_of


@pytest.mark.parametrize(
    "time",
    [
        "2026-05-24 06:30",
        "2026.05.24 06:30:00",
        "24.5.2026 6.30",
        "06:30:00 24-May-2026",
        "Sunday, May 24, 2026 6:30 a.m.",
        "Sun, 24 May 2026 08:30:00 GMT+2",
        "24MAY2026 06:30",
        "2026年5月24日 6:30",
        "20260524T063000Z",
        "20260524063000",
        "202605240630",
        "1779604200",
        "1779604200.0",
        "1779604200000",
        "1779604200000000000",
        "46166.27083",
        "4.616627083E+04",
        "46166,2708333333",
    ],
)
def test_every_spelling_of_a_time(read, time):
    assert fixes_of(read(f"animal;time;lon;lat\na;{time};1;2\n")) == [("a", "2026-05-24 06:30:00", 1, 2)]


def test_a_zone_holds_only_for_times_that_name_none(read):
    times = ["2025-01-01 12:00", "2025-07-01 12:00", "2025-08-01 12:00Z", "2025-03-30 02:30", "2025-10-26 02:30"]
    content = "animal,time,lon,lat\n" + "".join(f"a,{time},1,2\n" for time in times)
    for found in (read(content, time_zone="Europe/Madrid"), read(f"Time zone: Europe/Madrid\n{content}")):
        assert [fix[1][5:13] for fix in fixes_of(found)] == ["01-01 11", "07-01 10", "08-01 12"]
        assert ["the clocks change" in rejection.reason for rejection in found.rejections] == [True, True]
    assert fixes_of(read(content.replace("time", "time_utc"), time_zone="Europe/Madrid"))[0][1] == "2025-01-01 12:00:00"


@pytest.mark.parametrize(("zone", "clock"), [("UTC+2", "10:00"), ("-03:30", "15:30"), ("gmt", "12:00")])
def test_a_zone_may_be_a_fixed_offset(read, zone, clock):
    content = "animal,time,lon,lat\na,2025-07-01 12:00,1,2\n"
    for found in (read(content, time_zone=zone), read(f"Time zone,{zone}\n{content}")):
        assert fixes_of(found)[0][1] == f"2025-07-01 {clock}:00"


def clocks(found):
    return [fix[1][11:16] for fix in fixes_of(found)]


def test_a_rows_own_zone_comes_before_the_option(read):
    zones = ["UTC", "-05:00", "5.5", "Asia/Tokyo", "", "CEST"]
    rows = "".join(f"{animal},2025-07-01 12:00,1,2,{zone}\n" for animal, zone in enumerate(zones))
    found = read(f"animal,time,lon,lat,tz\n{rows}", time_zone="Europe/Madrid")
    assert clocks(found) == ["12:00", "17:00", "06:30", "03:00", "10:00", "10:00"]
    assert ["is CEST, it was taken" in found.notes[0], "in spite of --time-zone" in found.notes[1]] == [True, True]
    assert clocks(read("animal,local time,lon,lat,utc_offset\na,2025-07-01 12:00,1,2,+2\n")) == ["10:00"]
    assert clocks(read("animal,utc_time,lon,lat,utc_offset\na,2025-07-01 12:00,1,2,+2\n")) == ["12:00"]


@pytest.mark.parametrize(
    ("times", "clock", "noted"),
    [
        ("2025-07-01 08:00,2025-07-01 06:00", "06:00", False),
        ("2025-07-01T08:00:00+01:00,2025-07-01 06:00", "07:00", False),
        ("2025-07-01 08:00,06:00", "08:00", True),
    ],
)
def test_a_whole_time_in_utc_comes_before_one_that_names_no_zone(read, times, clock, noted):
    found = read(f"animal,time,utc_time,lon,lat\na,{times},1,2\n")
    assert (clocks(found), "not those in utc_time" in "".join(found.notes)) == ([clock], noted)


@pytest.mark.parametrize(
    ("time", "time_format"),
    [
        ("01/07/2025 06:00 UTC", "%d/%m/%Y %H:%M UTC"),
        ("01/07/2025 09:00 GMT+3", "%d/%m/%Y %H:%M GMT+3"),
        ("01/07/2025 08:00", "%d/%m/%Y %H:%M"),
        ("2025-07-01T07:00:00+01:00", "%d%m%y %H%M"),
        ("25/07/01 08:00", "%y/%m/%d %H:%M"),
    ],
)
def test_a_zone_that_is_written_out_holds_beside_a_format(read, time, time_format):
    found = read(f"animal,time,lon,lat\na,{time},1,2\n", time_format=time_format, time_zone="Europe/Madrid")
    assert fixes_of(found)[0][1] == "2025-07-01 06:00:00"


@pytest.mark.parametrize(
    ("dates", "order", "last", "noted"),
    [
        (["23/05/24", "24/05/24"], None, "2024-05-24", False),
        (["05/01/24", "05/02/24"], DateOrder.MDY, "2024-05-02", False),
        (["24/05/01"], None, "2001-05-24", True),
        (["24/05/01", "24/05/02"], DateOrder.DMY, "2002-05-24", True),
    ],
)
def test_a_short_year_stands_last_with_a_note_where_it_might_not(read, dates, order, last, noted):
    found = read("animal,time,lon,lat\n" + "".join(f"a,{date} 06:00,1,2\n" for date in dates), date_order=order)
    assert (fixes_of(found)[-1][1][:10], "end with the year" in "".join(found.notes)) == (last, noted)


@pytest.mark.parametrize(
    ("written", "meant", "noted"),
    [
        (["0.30", "0.45", "13.30"], ["00:30", "00:45", "13:30"], False),
        (["0.25", "0.50", "0.75"], ["06:00", "12:00", "18:00"], False),
        (["0.25"], ["06:00"], True),
    ],
)
def test_the_whole_column_tells_a_clock_from_a_share_of_a_day(read, monkeypatch, written, meant, noted):
    monkeypatch.setattr(sheets, "ROWS_A_BLOCK", 2)
    found = read("animal,date,time,lon,lat\n" + "".join(f"a,2025-07-01,{clock},1,2\n" for clock in written))
    assert (clocks(found), "shares of a day" in "".join(found.notes)) == (meant, noted)


def test_a_column_of_am_and_pm_is_pointed_out_and_can_be_joined(read):
    content = "animal,date,time,AM/PM,lon,lat\na,2025-07-01,06:00,PM,1,2\n"
    assert "--column time=DATE+CLOCK+AM/PM" in read(content).notes[0]
    found = read(content, columns={"time": "date+time+AM/PM"})
    assert (clocks(found), found.notes) == (["18:00"], [])
