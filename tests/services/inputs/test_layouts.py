import gzip

import numpy as np
import pytest

from ethostream.services.base.errors import InputError
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.records import usable_fixes
from ethostream.streams.core.rows import EARLIEST, LATEST
from tests.support.files import at, fixes_of, read_path


def test_movebank(read):
    found = read(
        "visible,timestamp,location-long,location-lat,argos:lc,gps:hdop,tag-voltage,sensor-type,"
        "tag-local-identifier,individual-local-identifier\n"
        'true,2020-01-02 03:04:05.250,1,2,"A",,,argos-doppler-shift,t9,007\n'
        "true,2020-01-02 04:00:00.000,1,2,,1.5,3600,gps,t9,007\n"
        "false,2020-01-02 05:00:00.000,1,2,B,,,argos-doppler-shift,t9,007\n"
    )
    argos, gps = found.records["fixes"]
    assert (argos["time"], argos["argos_class"]) == (at("2020-01-02 03:04:05.25"), b"A")
    assert (gps["argos_class"], gps["hdop"], gps["battery_v"]) == (b"G", 1.5, pytest.approx(3.6))
    assert (found.names[gps["animal"]], found.names[gps["device"]]) == ("007", "t9")
    assert [(each.row, "visible" in each.reason) for each in found.rejections] == [(4, True)]


def test_movebanks_geolocators_are_listed_and_other_coarse_sensors_noted(read):
    sensors = ["gps", "solar-geolocator", "3886361", "914097241", "radio-transmitter"]
    found = read(
        "timestamp,location-long,location-lat,sensor-type,individual-local-identifier\n"
        + "".join(f"2020-01-02 03:04:05,1,2,{sensor},{sensor}\n" for sensor in sensors)
    )
    assert [fix[0] for fix in fixes_of(found)] == ["gps", "radio-transmitter"]
    assert ["from light levels" in each.reason for each in found.rejections] == [True] * 3
    assert ["sensor radio-transmitter count as GPS" in note for note in found.notes] == [True]


def test_animotum(read):
    (fix,) = read("id,date,lc,lon,lat,smaj,smin,eor\nNA,2020-01-02T03:04:05Z,b,1,2,900,80,45\n").records["fixes"]
    assert fix[["argos_class", "semi_major_m", "semi_minor_m", "orientation_deg"]].tolist() == (b"B", 900, 80, 45)


def test_smru(read):
    diag = "REF\tD_DATE\tLQ\tLAT\tLON\n" + "".join(
        f"s\t2020-01-0{day}\t{lq}\t2\t1\n" for day, lq in enumerate([3, -1, -2, -9], 1)
    )
    assert read(diag).records["fixes"]["argos_class"].tolist() == [b"3", b"A", b"B", b"Z"]
    (summary,) = read("ref,S_DATE,E_DATE,DIVE_TM\ns,13/01/2020 18:00,14/01/2020 00:00,25\n").records["dives"]
    assert summary[["time", "end", "dive_fraction"]].tolist() == (at("2020-01-13 18:00"), at("2020-01-14"), 0.25)
    haulouts = read(
        "ref,S_DATE,E_DATE,HAULOUT_NUMBER,end_number\ns,2020-01-01,2020-01-02,7,0\ns,2020-01-04,2020-01-03,1,1\n"
    )
    assert haulouts.records["haulouts"][["first_number", "last_number"]].tolist() == [(7, 0)]
    assert haulouts.rejections[0].reason == "it ends before it starts"


def test_labels_may_use_other_words(read):
    words = ["Grazing", "ruminating", "lying", "travelling", "flying"]
    found = read("animal,time,behavior\n" + "".join(f"a,2020-01-0{day},{word}\n" for day, word in enumerate(words, 1)))
    assert found.records["labels"]["behaviour"].tolist() == [b"foraging", b"resting", b"resting", b"walking"]
    assert found.rejections[0].reason == 'behavior "flying" is none of walking, foraging, resting'


# Each holds the same fix, at 06:30 UTC on 24 May 2026, and most a failed one. The values are invented.
SAMPLES = {
    "Movebank": (
        "individual.local.identifier,timestamp,location.long,location.lat,sensor_type_id\n"
        "a,2026-05-24 06:30:00.000,-2.5,54.25,653\na,2026-05-24 07:30:00.000,NA,NA,653\n",
        {"argos_class": b"G"},
    ),
    "Movebank, from a shapefile": (
        "timestamp,location_l,location_1,individual,tag_local_,individu_1\n2026-05-24 06:30:00,-2.5,54.25,Ovis,t,a\n",
        {},
    ),
    "Wildlife Computers Locations": (
        "DeployID,Ptt,Instr,Date,Type,Quality,Latitude,Longitude,Error Semi-major axis,Error semi-minor axis\n"
        ",a,Mk10,06:30:00 24-May-2026,Argos,A,54.25,-2.5,900,80\n,a,Mk10,12:00:00 24-May-2026,GPE,,50,-2,,\n",
        {"argos_class": b"A", "semi_major_m": 900, "semi_minor_m": 80},
    ),
    "Wildlife Computers FastGPS": (
        ",,\n\nName,Day,Time,Satellites,InitLat,InitLon,Latitude,Longitude,Id,Range,Id,Range\n"
        "a,24-May-2026,06:30:00,6,50,-2,54.25,-2.5,1,2,3,4,5,6\na,24-May-2026,07:30:00,3,50,-2,,,1,2,3,4\n",
        {"argos_class": b"G", "satellites": 6},
    ),
    "SMRU GPS": ("REF,D_DATE,LAT,LON,NSATS_DETECTED\na,05/24/26 06:30:00,54.25,-2.5,7\n", {"argos_class": b"G"}),
    "Argos CLS web service": (
        "platformId;bestMsgDate;locationDate;latitude;longitude;locationClass;latitude2;semiMajor;orientation;name;name\n"
        + "a;2026-05-24T06:29:00.000Z;2026-05-24T06:30:00.000Z;54.25;357.5;B;40;0.0;84.0;x;y\n" * 2
        + "a;2026-05-24T08:00:00.000Z;;;;;;;;x;y\n",
        {"argos_class": b"B", "semi_major_m": 0, "orientation_deg": 84},
    ),
    "Argos CLS ArgosWeb": (
        "Platform ID No.;Latitude;Longitude;Loc. quality;Loc. date=yyyy/MM/dd HH:mm:ss;Msg Date;Semi-major axis\n"
        "a;54.25;-2.5;Z;2026/05/24 06:30:00;2026/05/24 06:29:00;900\na;;;;;2026/05/24 08:00:00;\n",
        {"argos_class": b"Z", "semi_major_m": 900},
    ),
    "Lotek web service": (
        "Device Name,Device ID,Date & Time [GMT],Date & Time [Local],Latitude,Longitude,Fix Status,DOP,Main [V]\n"
        "a,9,46166.27083,46166.0625,54.25,-2.5,3D-V Fix,2,3.5\na,9,46166.5,46166.3,54.25,-2.5,No Sats,0,3.5\n",
        {"hdop": 2, "battery_v": 3.5},
    ),
    "Lotek collar": (
        "Product Type: Some collar\nProduct ID: a\n\nGMT Time, Latitude, Longitude, Duration, DOP, Satellites\n"
        "5/24/2026 6:30:00 AM, 54.25, -2.5, 40, 1.5, 6\n5/24/2026 7:30:00 AM, 0, 0, 70, 0, 0\n",
        {"hdop": 1.5, "satellites": 6},
    ),
    "Vectronic": (
        "CollarID;AnimalID;UTC_Date;UTC_Time;LMT_Date;LMT_Time;Latitude [°];Longitude [°];DOP;FixType\n"
        "a;N/A;24.05.2026;06:30:00;24.05.2026;08:30:00;54,25;-2,5;1,5;val. GPS-3D\n"
        "a;N/A;24.05.2026;07:30:00;24.05.2026;09:30:00;N/A;N/A;0,0;No Fix\n",
        {"hdop": 1.5},
    ),
    "Telonics": (
        "Telonics Data Report\nCTN,a\nRange Minimum,,,-90,-180\n\nAcquisition Time,GPS Fix Time,GPS Fix Attempt,"
        "GPS Latitude,GPS Longitude,GPS Horizontal Error,Iridium Latitude,Predeployment Data\n"
        "2026.05.20 06:00:00,2026.05.20 06:00:00,Succeeded,50,-2,5,,Yes\n"
        "2026.05.24 06:31:00,2026.05.24 06:30:00,Succeeded,54.25,-2.5,6.5,,No\n"
        "2026.05.24 07:30:00,2026.05.24 07:30:00,Unresolved QFP,55,-3,,,No\n2026.05.24 08:00:00,,,,,,54,No\n",
        {"accuracy_m": 6.5},
    ),
    "Ornitela": (
        "device_id,UTC_datetime,UTC_date,UTC_time,datatype,satcount,U_bat_mV,bat_soc_pct,Latitude,Longitude\n"
        "a,24/05/2026 06:30,2026-05-24,06:30:00,GPSS,6,3500,40,54.25,-2.5\n"
        "a,24/05/2026 06:30,2026-05-24,06:30:01,SEN_ACC_20Hz,,,,54.25,-2.5\n"
        "a,24/05/2026 07:30,2026-05-24,07:30:00,GPS,0,3500,40,0,0\n",
        {"satellites": 6, "battery_v": 3.5, "battery_pct": 40},
    ),
    "Druid": (
        "UUID,Transmitting time,Collecting time,Longitude,Latitude,Satellite used,HorAccuracy\n"
        "a,2026-05-24T09:00:00Z,2026-05-24T06:30:00Z,-2.5,54.25,6,4.5\n"
        "a,2026-05-24T09:00:00Z,2026-05-24T07:30:00Z,200.0,200.0,-99999,-99999.9\n",
        {"satellites": 6, "accuracy_m": 4.5},
    ),
    "ATS": (
        "CollarSerialNumber,Year,Julianday,Hour,Minute,Latitude,Longitude,HDOP,FixTime\na,26,144,6,30,54.25,-2.5,1.5,40\n",
        {"hdop": 1.5},
    ),
    "Ecotone": (
        "Logger ID;Year;Month;Day;Hour;Minute;Second;Latitude;Longitude;Searching time;Voltage;No GPS - timeout\n"
        "a;2026;5;24;6;30;0;54.25;-2.5;20;3.5;\na;2026;5;24;7;30;0;54.25;-2.5;90;3.5;1\n",
        {"battery_v": 3.5},
    ),
    "EarthRanger": (
        "chronofile,recordserial,collar_id,fixtime (GMT-3:-30),dloadtime (GMT-3:-30),lon,lat,height,voltage\n"
        ",0,a,05/24/2026 03:00:00,05/24/2026 04:00:00,-2.5,54.25,,3.5\n",
        {"battery_v": 3.5},
    ),
    "Digitanimal": (
        ",id_collar,id_user,lat,lng,time_stamp\n0,a,1,54.25,-2.5,2026-05-24 06:30:00\n"
        "1,a,1,1.00390631,0.0,2026-05-24 07:30:00\n",
        {},
    ),
    "Domodis": ("Dispositivo;Latitud;Longitud;Fecha;Batería\na;54.25;-2.5;24-05-2026 06:30:00;LOW;\n", {}),
    "i-gotU": (
        "Index, Date, Time, Latitude, Longitude, MSVs_QCN, EHPE\n"
        "1, 2026/05/24, 06:30:00, 54.25, -2.5, CB, 1250\n2, 2026/05/24, 06:40:00, 0, 0, C0, 0\n",
        {"accuracy_m": 12.5},
    ),
}


@pytest.mark.parametrize("layout", SAMPLES)
@pytest.mark.parametrize("case", [str, str.lower])
def test_a_makers_export(read, layout, case):
    content, details = SAMPLES[layout]
    found = read(case(content), "a.csv")
    assert (found.tables[0].layout, fixes_of(found)) == (layout, [("a", "2026-05-24 06:30:00", -2.5, 54.25)])
    assert {name: usable_fixes(found.records["fixes"])[name][0] for name in details} == details


def test_a_maker_who_names_no_zone_gets_a_note(read):
    assert "name no zone, and were taken as UTC" in read(SAMPLES["Digitanimal"][0]).notes[0]
    assert read(SAMPLES["Digitanimal"][0], time_zone="UTC").notes == []


def test_digitanimals_failed_fix_is_known_under_any_header(read):
    found = read("animal,time,lon,lat\na,2026-05-24 06:30,0.0,1.003906\na,2026-05-24 07:30,0,1.004\n")
    assert [fix[3] for fix in fixes_of(found)] == [1.004]


def test_telonics_argos_fixes_and_a_mortality_message_with_no_fix(read):
    found = read(
        "CTN,a\nAcquisition Time,Argos Location Class,Argos Latitude,Argos Longitude,GPS Fix Attempt,GPS Latitude,"
        "GPS Longitude,Mortality\n2026.05.24 06:00:00,,,,Succeeded,2,1,\n2026.05.24 07:00:00,2,4,3,,,,\n"
        "2026.05.24 08:00:00,,,,,,,Yes\n"
    )
    assert found.records["fixes"][["argos_class", "mortality"]].tolist() == [(b"G", 0), (b"2", 0), (b"G", 1)]
    assert [each.row for each in found.rejections] == [5]


def test_vectronics_numbers_for_mortality(read):
    rows = "".join(f"7,2026-05-24T0{code}:00:00,2,1,{code}\n" for code in (1, 2, 5))
    found = read(f"idCollar,acquisitionTime,latitude,longitude,idMortalityStatus\n{rows}")
    assert (found.tables[0].layout, found.records["fixes"]["mortality"].tolist()) == ("Vectronic", [0, 0, 1])


def test_an_ats_transmission_brings_the_battery_and_the_mortality_flag_but_no_position(read):
    found = read(
        "CollarSerialNumber,Date,NumberFixes,BattVoltage,Mortality,Latitude,Longitude\n"
        "a,05/24/2026 06:30,4,7.5,Yes,2,1\n"
    )
    assert (found.records["fixes"][["battery_v", "mortality"]].tolist(), fixes_of(found)) == ([(7.5, 1)], [])


def test_a_makers_order_of_dates_decides_where_the_file_does_not(read):
    assert fixes_of(read(SAMPLES["Domodis"][0].replace("24-05", "04-05")))[0][1] == "2026-05-04 06:30:00"


def test_a_zone_does_not_shift_a_maker_who_writes_utc(read):
    hours = [
        fixes_of(read(SAMPLES[each][0], time_zone="Europe/Madrid"))[0][1][11:13] for each in ("Movebank", "Domodis")
    ]
    assert hours == ["06", "04"]


def test_gps_rows_among_argos_rows_and_a_blank_class(read):
    rows = ["Argos,3", "FastGPS,3", "FastGPS,9", "User,"]
    lines = (f"a,0{hour}:00:00 24-May-2026,{row},2,1\n" for hour, row in enumerate(rows))
    found = read("DeployID,Date,Type,Quality,Latitude,Longitude\n" + "".join(lines))
    assert found.records["fixes"]["argos_class"].tolist() == [b"3", b"G", b"G", b""]


def test_the_highest_revision_of_a_doppler_fix_counts_and_gps_beside_it_too(read):
    found = read(
        "Device ID,Message date (UTC),GPS Date of position (UTC),GPS Longitude,GPS Latitude,Doppler Position ID,"
        "Doppler revision,Doppler Date (UTC),Doppler Longitude,Doppler Latitude,Doppler Class\n"
        "a,2026-05-24 07:00,,,,311,1,2026-05-24 06:30,70.2,-49.3,A\n"
        "a,2026-05-24 06:40,2026-05-24 05:00,70.1,-49.2,311,0,2026-05-24 06:35,70.2,-49.42,B\n"
    )
    assert [fix[1:] for fix in fixes_of(found)] == [
        ("2026-05-24 05:00:00", 70.1, -49.2),
        ("2026-05-24 06:30:00", 70.2, -49.3),
    ]
    assert found.rejections == []


def test_percent_dry_hours_become_haulouts(read):
    bins = ",".join(f"Bin{number}" for number in range(1, 25))
    day = ["", "", "", "100", "50", "40", *["10"] * 17, "90"]
    found = read(
        f"DeployID,Ptt,Instr,HistType,Date,Latitude,Longitude,{bins}\n"
        f"a,9,Mk10,Percent,03:00:00 24-May-2026,1,2,{','.join(day)}\n"
        f"a,9,Mk10,DiveDepth,06:00:00 24-May-2026,1,2,{','.join(['250'] * 24)}\n"
        f"a,9,Mk10,Percent,00:00:00 25-May-2026,1,2,{','.join(['250'] * 24)}\n"
    )
    assert found.records["haulouts"][["time", "end"]].tolist() == [
        (at("2026-05-24 03:00"), at("2026-05-24 05:00")),
        (at("2026-05-24 23:00"), at("2026-05-25")),
    ]
    assert [each.reason[-11:] for each in found.rejections] == ["percent dry", " percentage"]


def test_a_day_that_is_missing_from_percent_dry_data_is_not_reported_as_at_sea(read):
    bins, day = ",".join(f"Bin{number}" for number in range(1, 25)), ",".join(["", *["100"] * 5, *["0"] * 18])
    rows = "".join(f"a,Percent,00:00:00 {date}-May-2026,{day}\n" for date in (24, 26))
    reports = read(f"DeployID,HistType,Date,{bins}\n{rows}").records["activity"]
    assert reports[["time", "end", "inactive_fraction"]].tolist() == [
        (at("2026-05-24 01:00"), at("2026-05-24 06:00"), 1),
        (at("2026-05-24 06:00"), at("2026-05-25"), 0),
        (at("2026-05-26 01:00"), at("2026-05-26 06:00"), 1),
        (at("2026-05-26 06:00"), at("2026-05-27"), 0),
    ]


def test_a_sensor_table_that_repeats_a_position_holds_no_fixes(read):
    content = "DeployID,Instr,Date,Latitude,Longitude,Temperature\na,Mk10,06:30:00 24-May-2026,2,1,4\n"
    with pytest.raises(InputError, match="seems to be a table of something else"):
        read(content)
    assert len(fixes_of(read(content, columns={"lon": "Longitude"}))) == 1


def test_movebank_reference_data_are_deployments_that_include_their_last_moment(read):
    found = read(
        "tag-id,animal-id,animal-taxon,deploy-on-date,deploy-off-date,animal-sex,study-site,deploy-on-latitude\n"
        "t1,007,Anser anser,2026-01-01 00:00:00.000,2026-02-01 00:00:00.000,f,Fen,52\n"
        "t1,008,Anser anser,2026-02-01 00:00:00.000,2026-03-01 00:00:00.000,,Fen,52\nt2,009,,,,,,\n,010,,,,m,,\n"
    )
    assert found.deployments == [
        Deployment("t1", "007", at("2026-01-01"), at("2026-02-01")),
        Deployment("t1", "008", at("2026-02-01"), at("2026-03-01") + 1),
        Deployment("t2", "009", EARLIEST, LATEST),
    ]
    assert found.attributes["007"] == {"species": "Anser anser", "sex": "f", "site": "Fen"}
    assert found.attributes["010"] == {"sex": "m"}


def test_deployments_give_a_moved_collars_fixes_to_each_wearer(read, tmp_path):
    read("collar,time,lon,lat\n" + "".join(f"c1,2026-0{month}-15,1,2\n" for month in range(1, 5)))
    read("animal,Birth date,sex\nBella,2020-04-01,f\n", "animals.csv")
    read("device,animal,start,end\nc1,Bella,2026-02-01,2026-03-01\nc1,Daisy,2026-04-01,\n", "worn.csv")
    found = read_path(tmp_path)
    assert [fix[:2] for fix in fixes_of(found)] == [("Bella", "2026-02-15 00:00:00"), ("Daisy", "2026-04-15 00:00:00")]
    assert found.records["fixes"]["undeployed"].sum() == 2
    assert found.attributes == {"Bella": {"birth_date": "2020-04-01", "sex": "f"}}
    with pytest.raises(InputError, match="c1 would be on Bella and on Daisy at once"):
        read("device,animal,start\nc1,Bella,2026-02-01\nc1,Daisy,2026-04-01\n")


@pytest.mark.parametrize(
    ("file", "count", "listed", "earliest"),
    [
        ("animotum.csv", 64, 0, "2012-03-05 05:09:33"),
        ("digitanimal.csv", 296, 3, "2022-02-01 00:11:25"),
        ("domodis.txt", 299, 0, "2022-07-21 10:20:37"),
        ("igotu.csv", 196, 2, "2017-12-12 00:55:03"),
        ("lotek-collar.csv", 12, 1, "2017-12-19 08:01:00"),
        ("lotek-web.csv", 14, 0, "2018-10-01 07:00:29"),
        ("movebank-failed-fixes.csv", 49, 350, "2013-08-09 07:43:22"),
        ("movebank-gps.csv.gz", 5259, 4, "2019-05-09 20:32:03"),
        ("smru-diag.txt", 1282, 0, "2022-05-20 19:19:28"),
        ("telonics.csv", 5, 0, "2018-07-18 18:01:18"),
        ("vectronic.csv", 21, 0, "2018-01-15 04:01:01"),
        ("wildlife-computers-FastGPS.csv", 116, 0, "2016-09-21 03:18:00"),
        ("wildlife-computers-Locations.csv", 2768, 0, "2016-09-21 03:28:00"),
    ],
)
def test_real_exports_of_fixes(real_tracks, file, count, listed, earliest):
    found = read_path(real_tracks / "formats" / file)
    fixes = fixes_of(found)
    assert (len(fixes), len(found.rejections)) == (count, listed)
    _, time, lon, lat = min(fixes, key=lambda fix: fix[1])
    with (gzip.open if file.endswith(".gz") else open)(real_tracks / "formats" / file, "rt") as lines:
        assert (time, any(str(lon) in line and str(lat) in line for line in lines)) == (earliest, True)


@pytest.mark.parametrize(
    ("file", "stream", "count"),
    [
        ("weddell/argos.csv", "fixes", 8213),
        ("weddell/haulout-smru.csv", "haulouts", 793),
        ("fur-seals/summary.csv", "dives", 1800),
        ("brant/2002.csv.gz", "fixes", 5638),
        ("formats/smru-haulout.txt", "haulouts", 66),
        ("formats/smru-summary.txt", "dives", 408),
    ],
)
def test_real_files_are_read_whole(real_tracks, file, stream, count):
    found = read_path(real_tracks / file)
    assert (len(found.records[stream]), found.rejections) == (count, [])


def test_real_percent_dry_hours_and_deployments(real_tracks):
    haulouts = read_path(real_tracks / "formats" / "wildlife-computers-Histos.csv").records["haulouts"]
    assert np.sum(haulouts["end"] - haulouts["time"]) == 533 * 3_600_000_000
    assert len(read_path(real_tracks / "formats" / "movebank-reference-data.csv").deployments) == 7
