"""Positions in other forms than decimal degrees."""

import json
import struct

import polars as pl
import pyproj
import pytest

from ethostream.services.base.errors import InputError
from tests.support.files import fixes_of, read_path

WHEN = "2026-05-24T06:30:00Z"


def places(found):
    return [(round(lon, 4), round(lat, 4)) for *_, lon, lat in fixes_of(found)]


def table(header, *rows):
    return f"animal;time;{header}\n" + "".join(f"{number};{WHEN};{row}\n" for number, row in enumerate(rows))


# An easting of 500,000 lies on the zone's middle meridian, and 45° north is 4,982,950 m from the equator there.
@pytest.mark.parametrize(
    ("header", "row", "crs", "place"),
    [
        ("easting;northing", "500000;4982950.4", "EPSG:32612", (-111, 45)),
        ("x;y", "500000;4982950.4", "26912", (-111, 45)),
        ("lon;lat", "500000;4982950,4", "epsg:32631", (3, 45)),
        ("UTM_E;UTM_N", "500,000;4,982,950", "EPSG:32612", (-111, 45)),
        ("UTM_E;UTM_N", "500.000,0;4.982.950,4", "EPSG:32612", (-111, 45)),
        ("X;Y", "155,000;463,000", "EPSG:28992", (5.3872, 52.1552)),
        ("x;y", "3;45", "EPSG:4326", (3, 45)),
        ("easting;northing;zone", "500000;4982950.4;12N", None, (-111, 45)),
        ("x;y;UTM zone", "500000;4982950.4;12T", None, (-111, 45)),
        ("easting;northing;zone", "500000;4982950.4;12", None, (-111, 45)),
        ("easting;northing;zone", "500000;5017049.6;59G", None, (171, -45)),
        ("easting;northing;zone", "500000;5017049.6;59 S", None, (171, -45)),
        ("easting;northing;zone", "500000;9999999;36", None, (33, 0)),
        ("easting;northing;zone", "500000;4982950.4;13N", "EPSG:32612", (-111, 45)),
        ("lat;N/S;lon;E/W", "5415.000;N;00230.000;W", None, (-2.5, 54.25)),
        ("lat;lon", "5415.000S;30.000E", None, (0.5, -54.25)),
        ("lat_deg;lat_min;lon_deg;lon_min", "54;15.0;-0;30", None, (-0.5, 54.25)),
        ("LatD;LatM;LatS;LonD;LonM;LonS;E/W", "54;15;36;2;30;0;W", None, (-2.5, 54.26)),
        ("lat;lon", "54° 15.0' N;W 2 30.0", None, (-2.5, 54.25)),
        ("geometry", "POINT (-2.5 54.25)", None, (-2.5, 54.25)),
        ("WKT", "Point Z (-2.5 54.25 100)", None, (-2.5, 54.25)),
        ("geometry", "c(-2.5, 54.25)", None, (-2.5, 54.25)),
        ("geom", '"SRID=32612;POINT(500000 4982950.4)"', None, (-111, 45)),
        ("geometry", "POINT (500000 4982950.4)", "EPSG:32612", (-111, 45)),
        ("the_geom", struct.pack("<BIdd", 1, 1, -2.5, 54.25).hex(), None, (-2.5, 54.25)),
    ],
)
def test_each_form_of_a_position(read, header, row, crs, place):
    found = read(table(header, row), crs=crs)
    assert (places(found), found.rejections) == ([place], [])


@pytest.mark.parametrize(
    ("header", "row", "crs", "cause"),
    [
        ("easting;northing", "500000;4982950", None, "easting and northing are not degrees.*--crs"),
        ("lon;lat", "500000;4982950", None, "not degrees.*--crs"),
        ("geometry", "POINT (500000 4982950)", None, "not degrees.*--crs"),
        ("easting;northing;zone", "500000;4982950;top field", None, "not degrees.*--crs"),
        ("x;y;z", "0.1;0.2;0.9", None, "has x and y; if they are positions.*--crs"),
        ("easting;northing;zone", "500000;4000000;12S", None, "band from 32°.*EPSG:32612.*EPSG:32712"),
        ("easting;northing;zone", "500000;7000000;34", None, "names no hemisphere"),
        ("x;y", "1;2", "UTM", "--crs UTM is not a coordinate system"),
        ("geometry", "LINESTRING (0 0, 1 1)", None, "is not a point"),
    ],
)
def test_positions_that_cannot_be_placed_are_refused(read, header, row, crs, cause):
    with pytest.raises(InputError, match=cause):
        read(table(header, row), crs=crs)


def test_each_row_has_its_own_utm_zone_and_zeros_stay_a_failed_fix(read):
    rows = "500000;4982950.4;12N", "500000;4982950.4;13N", "0;0;", "0;0;12N", "500000;4982950;", "500000;x;12N"
    found = read(table("easting;northing;zone", *rows))
    assert places(found) == [(-111, 45), (-105, 45)]
    assert [each.reason.split()[-1] for each in found.rejections] == ["life", "life", "zone", "zone"]


def test_a_coordinate_system_that_does_not_suit_a_file_is_pointed_out(read):
    in_degrees = read(table("lon;lat", "3;45"), crs="EPSG:32612")
    assert (places(in_degrees), "--crs does not hold" in in_degrees.notes[0]) == ([(3, 45)], True)
    assert "far outside the area" in read(table("x;y", "4982950;500000"), crs="EPSG:32612").notes[0]


@pytest.mark.parametrize("name", ["a.parquet", "a.feather"])
def test_a_columnar_file_names_the_system_of_its_points(tmp_path, name):
    crs = pyproj.CRS("EPSG:32612").to_json_dict()
    points = pl.Series([struct.pack("<BIdd", 1, 1, 500_000, 4_982_950.4), None])
    fixes = pl.DataFrame({"animal": ["a", "b"], "time": WHEN, "geometry": points, "tags": [[1], [2]]})
    if name.endswith("parquet"):
        geo = {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB", "crs": crs}}}
        fixes.write_parquet(tmp_path / name, metadata={"geo": json.dumps(geo)})
    else:
        kind = pl.Extension("geoarrow.wkb", pl.Binary, json.dumps({"crs": crs}))
        fixes.with_columns(pl.col("geometry").ext.to(kind)).write_ipc(tmp_path / name, compression="lz4")
    found = read_path(tmp_path / name)
    assert (places(found), [each.row for each in found.rejections]) == ([(-111, 45)], [2])


def sentence(text):
    checksum = 0
    for byte in text.encode():
        checksum ^= byte
    return f"${text}*{checksum:02X}\r\n"


def test_an_nmea_log_joins_the_sentences_of_each_fix_and_lists_damaged_ones(read):
    place = "5415.000,N,00230.000,W"
    log = [
        sentence(f"GPGGA,235958.00,{place},1,07,1.5,10,M,,M,,"),
        sentence("GPGSV,1,1,01,05,40,083,46"),
        sentence(f"GNRMC,235958.00,A,{place},0,0,240526,,,A"),
        sentence(f"GPGGA,000001.50,{place},1,08,2.0,10,M,,M,,"),
        sentence(f"GPRMC,000100,V,{place},0,0,250526,,,N"),
        sentence(f"GPRMC,000200,A,{place},0,0,250526,,,A").replace("5415", "5515"),
        sentence(f"GPRMC,000300,A,{place},0,0,250526,,,A")[:-12],
    ]
    found = read("".join(log), "Ewe.log")
    assert fixes_of(found) == [
        ("Ewe", time, -2.5, 54.25) for time in ("2026-05-24 23:59:58", "2026-05-25 00:00:01.500000")
    ]
    assert found.records["fixes"][["satellites", "hdop"]][:2].tolist() == [(7, 1.5), (8, 2)]
    assert [(each.row, "damaged" in each.reason) for each in found.rejections] == [(5, False), (6, True), (7, True)]
    resaved = read("".join(log).replace(",", ";") + "\nBattery low\n", "Ewe.csv")
    assert (fixes_of(resaved), resaved.rejections[-1].reason) == (fixes_of(found), "it is no NMEA sentence")
    with pytest.raises(InputError, match="NMEA log with no dates"):
        read(log[0], "a.nmea")
