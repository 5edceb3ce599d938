import pytest
from typer.testing import CliRunner

from ethostream.services.cli.app import app


@pytest.mark.parametrize("command", ["fit", "classifier report", "patterns sweep"])
def test_a_command_on_files_says_what_it_left_out_and_assumed(tmp_path, command):
    file = tmp_path / "Daisy.csv"
    file.write_text("time,lon,lat\n" + "2020-05-01 06:00,0,0\n" * 7)
    printed = CliRunner().invoke(app, [*command.split(), str(file), "--profile", "cattle"]).stdout.splitlines()
    assert printed[0] == f"Rejected   {file}, line 2: it has no position, and counts only as a sign of life"
    assert printed[5].startswith("Rejected   2 more rows")
    assert "therefore called Daisy" in printed[6]
