"""Imports as they come in and go out, and exports that are taken while one is under way."""

import io
import zipfile

from typer.testing import CliRunner

from ethostream.services.cli.app import app
from ethostream.services.views import export
from tests.support.collars import Yard
from tests.support.fixes import at


def table(count):
    return "animal,time,lon,lat\n" + "".join(f"a,{at(-minute)[:-1]},10,50.{minute % 7}\n" for minute in range(count))


def test_an_upload_in_the_wrong_time_zone_is_taken_back_and_an_export_waits_for_it(herd):
    wrong = herd.post("files?filename=a.csv&time_zone=Asia/Kolkata", content=table(3000)).json()["import"]
    answer = herd.request("GET", "export")
    with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
        assert archive.read("positions.csv").count(b"\n") == 3001
    assert "partial" not in answer.headers["Content-Disposition"]

    herd.post("files?filename=b.csv", content=table(3000))
    herd.request("DELETE", f"imports/{wrong}", status=204)
    listed = herd.get("imports")
    assert [(each["name"], each["records"], bool(each["undone"])) for each in listed] == [
        ("b.csv", 3000, False),
        ("a.csv", 3000, True),
    ]
    times = [each["time"] for each in herd.get("fixes", animal="a", limit=10_000)]
    assert times == [at(-minute) for minute in reversed(range(3000))]
    assert (listed[0]["first"], listed[0]["last"]) == (times[0], times[-1])
    herd.post(f"fixes?import={wrong}", [], status=409)


def test_what_send_has_brought_is_taken_back_by_the_command(herd, tmp_path):
    (tmp_path / "fixes.csv").write_text(table(5))
    (tmp_path / "animals.csv").write_text("animal,group,breed\na,heifers,Dexter\n")
    herd.service.command("send", tmp_path / "fixes.csv", tmp_path / "animals.csv", "--population", herd.name)
    assert [(each["group"], each["attributes"]) for each in herd.get("animals")] == [("heifers", {"breed": "Dexter"})]
    ((number, name, *_),) = (
        line.split("\t") for line in herd.service.command("import", "list", herd.name).splitlines()
    )
    assert name == "fixes.csv, animals.csv"
    herd.service.command("import", "undo", herd.name, number)
    assert herd.get("animals") == []


def test_an_export_says_that_it_is_partial_until_the_stages_have_run(tmp_path, monkeypatch):
    yard = Yard(tmp_path / "store").send(range(5), "a")
    monkeypatch.setenv("ETHOSTREAM_STORE", yard.store.url)
    monkeypatch.setattr(export, "LONGEST_IDLE_S", 0.1)
    for partial in (True, False):
        said = CliRunner().invoke(app, ["export", "test", "--out", str(tmp_path / "out")]).output
        assert ("results are partial" in said) == (tmp_path / "out/PARTIAL.txt").exists() == partial
        yard.engine.drain()
