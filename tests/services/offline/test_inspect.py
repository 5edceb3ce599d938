import json
import os

import pytest

from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.offline.inspection.report import inspect_files
from tests.support.command import ethostream, succeeds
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
        "Profile cattle, because these are frequent GPS fixes, and most animals stay within 5 km; "
        "without a taxon this is a guess",
    ):
        assert line in lines


@pytest.mark.parametrize(
    ("latitudes", "argos_class", "profile"),
    [
        ([50, 50, 50, 70, 50, 50, 50], "G", "mammal"),
        ([50, 50, 50, 70, 50, 50, 50], "B", "seal-haulout"),
        ([50, 51, 52, 53, 54, 55, 56], "G", "none fits"),
        ([50, 50, 50, 58, 58, 58, 58], "B", "migratory-bird"),
    ],
)
def test_the_profile_follows_from_the_movement_and_not_from_one_wild_fix(tmp_path, latitudes, argos_class, profile):
    rows = (f"a,2026-05-1{day},180,{lat},{argos_class}\n" for day, lat in enumerate(latitudes))
    (tmp_path / "a.csv").write_text("animal,time,lon,lat,argos_class\n" + "".join(rows))
    assert list(inspect_files([tmp_path], NOW, ReadOptions()))[-1].startswith(f"Profile    {profile},")


def study(folder, *taxa):
    rows = (f"{taxon}-1,2026-05-10T{hour:02}:00:00Z,10,50.00{hour:02}\n" for taxon in taxa for hour in range(24))
    (folder / "fixes.csv").write_text("animal,time,lon,lat\n" + "".join(rows))
    (folder / "animals.csv").write_text("animal,species\n" + "".join(f"{taxon}-1,{taxon}\n" for taxon in taxa))
    return [folder / "fixes.csv", folder / "animals.csv"]


@pytest.mark.parametrize(
    ("taxa", "said"),
    [
        (["Ovis aries"], "sheep, because the taxon is Ovis aries"),
        (["Ovis canadensis", "red deer"], "mammal, because the taxon is"),
        (["Ciconia ciconia"], "soaring-bird,"),
        (["southern elephant seal"], "seal-haulout,"),
        (["Chelonia mydas"], "none fits, because none is made for Chelonia mydas"),
        (["Puma concolor", "Anser anser"], "none fits, because Anser anser"),
        (["Vombatus ursinus"], "guess (Vombatus ursinus is not among the known taxa)"),
    ],
)
def test_the_taxon_decides_where_there_is_one(tmp_path, taxa, said):
    assert said in list(inspect_files(study(tmp_path, *taxa), NOW, ReadOptions()))[-1]


def test_run_takes_the_suggestion_and_says_so_or_asks_for_a_profile(tmp_path):
    said = succeeds("run", *study(tmp_path, "Puma concolor"), "--out", tmp_path / "out")
    assert said.startswith("Profile    mammal, because the taxon is Puma concolor")
    assert json.loads((tmp_path / "out" / "provenance.json").read_text())["profile"]["name"] == "mammal"
    refused = ethostream("run", *study(tmp_path, "Chelonia mydas"), "--out", tmp_path / "out")
    assert (refused.returncode, "no built-in profile fits" in refused.stderr) == (1, True)
