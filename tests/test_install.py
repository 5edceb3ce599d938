"""The package as users get it, away from the checkout. Both ways install the last commit."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.command import contents, read_csv, succeeds

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]


def test_it_runs_from_a_git_url_and_a_wheel_holds_the_same_files(broker, tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    pip = [tmp_path / "env/bin/pip", "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([*pip, f"git+{(tmp_path / 'clone').as_uri()}"], check=True)

    (wheel,), (installed,) = tmp_path.glob("*.whl"), tmp_path.glob("env/lib/*/site-packages/ethostream")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name: archive.read(name) for name in archive.namelist() if name.startswith("ethostream/")}
    files = (path for path in installed.rglob("*") if path.is_file())
    assert packed == {str(path.relative_to(installed.parent)): path.read_bytes() for path in files}

    static = tmp_path / "clone/services/views/console/static"
    for path in static.rglob("*.*"):
        assert f"ethostream/services/views/console/static/{path.relative_to(static)}" in packed

    options = {"command": tmp_path / "env/bin/ethostream", "cwd": tmp_path}
    succeeds("simulate", "cattle", "--animals", 4, "--days", 1, "--out", "herd", **options)
    run = ("run", "herd/fixes.csv", "herd/labels.csv", "--profile", "cattle", "--out")
    succeeds(*run, "embedded", **options)
    succeeds(*run, "kafka", "--kafka", broker.address, **options)
    assert len(read_csv(tmp_path / "kafka/positions.csv")) == len(read_csv(tmp_path / "herd/fixes.csv"))
    assert contents(tmp_path / "kafka") == contents(tmp_path / "embedded")
