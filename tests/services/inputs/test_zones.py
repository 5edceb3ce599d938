import io
import json
import zipfile

import pyproj
import pytest
import shapefile
import shapely

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import map_features
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.zones import read_zones
from tests.support.files import at

FIELD = [(-3, 54), (-3, 54.1), (-2.9, 54.1), (-2.9, 54), (-3, 54)]
POND = [(-2.96, 54.04), (-2.94, 54.04), (-2.94, 54.06), (-2.96, 54.04)]
TO_BRITISH_GRID = pyproj.Transformer.from_crs(4326, 27700, always_xy=True).transform


@pytest.fixture
def read(tmp_path):
    def read(content, name="farm.geojson"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_zones(tmp_path / name, ReadOptions())

    return read


def geojson(coordinates, shape="Polygon", crs=None, **properties):
    geometry = {"type": shape, "coordinates": coordinates}
    feature = {"type": "Feature", "properties": {"name": "Pré"} | properties, "geometry": geometry}
    return json.dumps({"type": "FeatureCollection", "crs": crs, "features": [feature]})


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def kml():
    field, pond = (" ".join(f"{lon},{lat},0" for lon, lat in ring) for ring in (FIELD, POND))
    return f"""<?xml version="1.0" encoding="UTF-8"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document><Folder>
    <Placemark><name>Gate</name><Point><coordinates>-3,54</coordinates></Point></Placemark>
    <Placemark><name>Pré</name><TimeSpan><begin>2026-05-24</begin></TimeSpan><ExtendedData>
    <Data name="kind"><value>Keep out</value></Data>
    <SchemaData schemaUrl="#farm"><SimpleData name="Group">heifers</SimpleData></SchemaData></ExtendedData>
    <MultiGeometry><Polygon><outerBoundaryIs><LinearRing><coordinates>
    {field}
    </coordinates></LinearRing></outerBoundaryIs><innerBoundaryIs><LinearRing><coordinates>{pond}</coordinates>
    </LinearRing></innerBoundaryIs></Polygon></MultiGeometry></Placemark></Folder></Document></kml>"""


def shapefile_on_the_british_grid(encoding, **sidecars):
    parts = {extension: io.BytesIO() for extension in ("shp", "shx", "dbf")}
    with shapefile.Writer(**parts, encoding=encoding) as writer:
        for name, kind in (("NAME", "C"), ("KEEP_OUT", "L"), ("GROUP", "C"), ("START", "D")):
            writer.field(name, kind)
        writer.poly([[TO_BRITISH_GRID(*point) for point in ring] for ring in (FIELD, POND)])
        writer.record("Pré", True, "heifers", "20260524")
    members = {extension: part.getvalue() for extension, part in parts.items()} | sidecars
    return zipped({f"Farm/Fields.{extension.upper()}": content for extension, content in members.items()})


PRJ = pyproj.CRS(27700).to_wkt("WKT1_ESRI")
SAID = {"kind": "keep-out", "group": "heifers", "start": "24/05/2026"}
SAME_ZONE = {
    "a.geojson": lambda: geojson([FIELD, POND], **SAID),
    "projected.geojson": lambda: geojson(
        [[TO_BRITISH_GRID(*point) for point in ring] for ring in (FIELD, POND)],
        crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::27700"}},
        **SAID,
    ),
    "0 to 360.json": lambda: geojson([[(lon + 360, lat) for lon, lat in ring] for ring in (FIELD, POND)], **SAID),
    "a.kml": kml,
    "old.kml": lambda: kml().replace("www.opengis.net/kml/2.2", "earth.google.com/kml/2.1"),
    "bare.kml": lambda: kml().replace(' xmlns="http://www.opengis.net/kml/2.2"', ""),
    "loose.kml": lambda: kml().replace(",54", ", 54").replace("<TimeSpan>", "<open>yes!</open><TimeSpan>"),
    "a.kmz": lambda: zipped({"doc.kml": kml(), "__MACOSX/._doc.kml": b"\0\5"}),
    "a.zip": lambda: shapefile_on_the_british_grid("utf-8", prj=PRJ, cpg="UTF-8"),
    "no code page.zip": lambda: shapefile_on_the_british_grid("cp1252", prj=PRJ),
}


@pytest.mark.parametrize("name", SAME_ZONE)
def test_every_kind_of_file_gives_the_same_zone(read, name):
    (zone,) = read(SAME_ZONE[name](), name).zones
    assert (zone.name, zone.keep_out, zone.group, zone.start) == ("Pré", True, "heifers", at("2026-05-24"))
    assert zone.shape.symmetric_difference(shapely.Polygon(FIELD, [POND])).area < 1e-7


def test_a_zone_is_keep_in_for_all_unless_it_says_otherwise_and_points_are_named(read):
    (zone,) = read(geojson(FIELD, "LineString", type="arable")).zones
    assert (zone.keep_out, zone.group, zone.shape.area) == (False, None, pytest.approx(0.01))
    assert read(geojson([FIELD], name="Bog (keep out)")).zones[0].keep_out
    assert "Gate went unread" in read(kml(), "a.kml").notes[0]


@pytest.mark.parametrize(
    ("said", "keep_out", "noted"),
    [({"type": "keep-in"}, False, False), ({"kind": "paddock"}, False, False), ({"type": "paddock"}, True, True)],
)
def test_a_stated_kind_outweighs_free_text_and_a_guess_is_noted(read, said, keep_out, noted):
    found = read(geojson([FIELD], description="Fence to keep out deer", **said))
    assert (found.zones[0].keep_out, "taken as keep-out" in "".join(found.notes)) == (keep_out, noted)


def test_a_self_crossing_polygon_is_mended_and_named(read):
    found = read(geojson([[(0, 50), (2, 52), (2, 50), (0, 52)]]))
    assert (found.zones[0].shape.is_valid, found.zones[0].shape.area) == (True, 2)
    assert 'zone "Pré" was mended' in found.notes[0]


@pytest.mark.parametrize(
    "parts",
    [
        [[[(179, 0), (-179, 0), (-179, 1), (179, 1)]]],
        [[[(-179, 0), (-179, 1), (179, 1), (179, 0)]]],
        [[[(179, 0), (180, 0), (180, 1), (179, 1)]], [[(-180, 0), (-179, 0), (-179, 1), (-180, 1)]]],
    ],
)
def test_a_zone_across_180_keeps_its_shape(read, parts):
    assert read(geojson(parts, "MultiPolygon")).zones[0].shape.equals(shapely.box(179, 0, 181, 1))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.geojson", geojson([[(0, 0), (1, 1), (2, 2)]]), '"Pré" encloses nothing'),
        ("a.geojson", geojson([[(54, -113), (55, -113), (55, -114)]]), '"Pré" is not in degrees of longitude and then'),
        ("a.geojson", geojson([[(0, 80), (120, 80), (-120, 80)]]), "round a pole"),
        ("a.geojson", geojson([1, 2]), "not those of a polygon"),
        ("a.geojson", geojson([1, 2], "Point"), "holds no polygon"),
        ("a.geojson", geojson([FIELD], kind="keep-out", keep_out=False), "keep-in by one of .* keep-out by another"),
        ("a.geojson", geojson([FIELD], kind="kep-out"), 'kind "kep-out", which is neither'),
        ("a.geojson", geojson([FIELD], end="spring"), 'date "spring"'),
        ("a.geojson", geojson([FIELD], start="2026-05-02", end="2026-05-01"), "does not end after it starts"),
        ("a.geojson", "[]", "no GeoJSON"),
        ("a.kml", "<kml><Document>", "cannot be read as KML"),
        ("a.kml", kml().replace("-2.9,54.1,0", "-2.9,north,0"), '"Pré" has coordinates or dates that cannot be read'),
        ("a.kml", kml().replace("-2.94,54.04,0", "x,54.04,0"), '"Pré" has coordinates or dates that cannot be read'),
        ("a.kmz", "text", "not a zip file"),
        ("a.zip", shapefile_on_the_british_grid("utf-8"), "export it in WGS84"),
        ("a.zip", zipped({"a.shp": "short"}), "cannot be read as a shapefile"),
        ("a.shp", "", "zip it together"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[:12],
)
def test_a_bad_zone_is_refused_with_its_name_and_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_an_archive_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(map_features, "LARGEST_DOCUMENT", 1 << 20)
    with pytest.raises(InputError, match="more than 1 MB unpacked"):
        read(zipped({"doc.kml": " " * (2 << 20)}), "a.kmz")


@pytest.mark.parametrize(
    ("properties", "use"),
    [
        ({"kind": "shared"}, "shared"),
        ({"kind": "Parlour"}, "shared"),
        ({"kind": "housing", "keep_out": False}, "housing"),
        ({"kind": "shed", "keep_out": True}, None),
        ({"type": "housing"}, None),
        ({"kind": "Trough"}, "water"),
        ({"kind": "water", "keep_out": True}, None),
    ],
)
def test_a_zone_may_be_shared_ground_housing_or_water(tmp_path, properties, use):
    feature = {
        "type": "Feature",
        "properties": properties,
        "geometry": shapely.box(10, 50, 10.1, 50.1).__geo_interface__,
    }
    (tmp_path / "yard.geojson").write_text(json.dumps(feature))
    (zone,) = read_zones(tmp_path / "yard.geojson", ReadOptions()).zones
    assert (zone.use, zone.keep_out) == (use, properties.get("keep_out", False))
