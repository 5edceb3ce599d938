import json
import os

import pytest

from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.offline.inspection.report import inspect_files
from tests.support.command import succeeds
from tests.support.files import NOW


def test_it_says_how_a_folder_was_understood(tmp_path):
    rows = [f"c1;24/05/2026 08:{minute}0;5,5;52,25" for minute in (0, 1, 2, 2, 3, 4)] + ["c1;soon;5;52", "c1;late;5;52"]
    (tmp_path / "collars.csv").write_text("\n".join(["Halsband;Time;Lon;Lat", *rows]))
    (tmp_path / "worn.csv").write_text("device,animal,start,sex\nc1,Zoë,2026-05-24 08:05,f\n", encoding="utf-8")
    ring = [[0, 0], [0.001, 0], [0.001, 0.001], [0, 0.001]]
    (tmp_path / "farm.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    said = succeeds(
        "inspect", ".", "--column", "animal=Halsband", "--time-zone", "Europe/Berlin", cwd=tmp_path, env=ascii_only
    )
    lines = [" ".join(line.split()) for line in said.splitlines()]
    for line in (
        "Zone farm 1: keep-in for all animals, 1.23 ha at lon 0.0005, lat 0.0005",
        "Layout Ethostream fixes, 8 rows",
        "Columns animal Halsband",
        "time Time (day first, Europe/Berlin unless it names a zone)",
        'Rejected 2 rows, as line 8: Time "soon" is not a time such as 2026-05-04T06:30:00Z',
        r"Deployed c1 on Zo\xeb from 2026-05-24T06:05:00Z",
        r"Attributes Zo\xeb: sex f",
        r"Animals Zo\xeb: 4 fixes from 2026-05-24T06:10:00Z to 2026-05-24T06:40:00Z, usually 10 min apart",
        "Unused 2: copies, earlier revisions, and rows with no position or wearer, 1 of them outside deployments",
        "Profile cattle, because these are GPS fixes, and each animal stays within 50 km",
    ):
        assert line in lines


@pytest.mark.parametrize(
    ("latitudes", "argos_class", "profile"),
    [
        ([50, 50, 50, 70, 50, 50, 50], "G", "cattle"),
        ([50, 50, 50, 70, 50, 50, 50], "B", "seal-haulout"),
        ([50, 51, 52, 53, 54, 55, 56], "G", "seal-haulout"),
        ([50, 50, 50, 58, 58, 58, 58], "B", "migratory-bird"),
    ],
)
def test_the_profile_follows_from_the_movement_and_not_from_one_wild_fix(tmp_path, latitudes, argos_class, profile):
    rows = (f"a,2026-05-1{day},180,{lat},{argos_class}\n" for day, lat in enumerate(latitudes))
    (tmp_path / "a.csv").write_text("animal,time,lon,lat,argos_class\n" + "".join(rows))
    assert list(inspect_files([tmp_path], NOW, ReadOptions()))[-1].startswith(f"Profile    {profile},")
