"""The package as users get it, away from the checkout. Every way installs the last commit."""

import json
import re
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

from tests.support.command import contents, read_csv, succeeds
from tests.support.examples import code_blocks

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]


def site_packages(environment):
    (folder,) = environment.glob("lib/*/site-packages")
    return folder


def installed(environment):
    found = distributions(path=[str(site_packages(environment))])
    return {normalised(each.name): each.version for each in found}


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def wheel(clone, folder):
    """It is built from the source archive, so a file that either one lacks is missed."""
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, clone], check=True)
    (built,) = folder.glob("*.whl")
    return built


def git_url(clone, _):
    return f"git+{clone.as_uri()}"


def test_the_demo_installs_no_developers_tool(clone):
    names = installed(clone / ".venv")
    assert "numba" in names
    assert not {"geopandas", "mypy", "pandas", "playwright", "pytest", "ruff"} & names.keys()


def test_all_that_is_installed_is_pinned(clone):
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = {normalised(name): version for name, _, version in (line.partition("==") for line in lines)}
    for environment in (clone / ".venv", Path(sys.prefix)):
        unpinned = {name for name, version in installed(environment).items() if pins.get(name) != version}
        assert unpinned <= {"ethostream", "pip", "setuptools"}


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_runs_outside_the_checkout(source, clone, user_environment, broker, tmp_path):
    pip = [clone / ".venv/bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "uninstall", "--yes", "ethostream"], check=True)
    subprocess.run([*pip, "install", "--no-compile", source(clone, tmp_path)], check=True)

    package = site_packages(clone / ".venv") / "ethostream"
    listed = ["git", "ls-files", "models", "services", "streams", ":!*.d.ts"]
    for name in subprocess.check_output(listed, cwd=clone, text=True).splitlines():
        assert (package / name).read_bytes() == (clone / name).read_bytes(), name

    options = {"command": clone / ".venv/bin/ethostream", "cwd": tmp_path, "env": user_environment}
    succeeds("simulate", "cattle", "--animals", 4, "--days", 1, "--out", "herd", **options)
    run = ("run", "herd/fixes.csv", "herd/labels.csv", "--profile", "cattle", "--out")
    succeeds(*run, "embedded", **options)
    assert len(read_csv(tmp_path / "embedded/positions.csv")) == len(read_csv(tmp_path / "herd/fixes.csv"))
    # The two hold the same files, so one run on Kafka speaks for both.
    if source is wheel:
        succeeds(*run, "kafka", "--kafka", broker.address, **options)
        assert contents(tmp_path / "kafka") == contents(tmp_path / "embedded")
        follow_the_tutorial(clone, user_environment, tmp_path / "tutorial")


def follow_the_tutorial(clone, environment, folder):
    folder.mkdir()
    for program, language in (("bash", "sh"), (clone / ".venv/bin/python", "python")):
        script = "\n".join(code_blocks(clone / "docs/tutorial.md", language))
        subprocess.run([program, "-c", script], cwd=folder, env=environment, check=True)
    assert {"directed", "resident"} <= {row["state"] for row in read_csv(folder / "results/states.csv")}
    assert all(each["geometry"] for each in json.loads((folder / "results/ranges.geojson").read_text())["features"])
    assert (folder / "range.png").stat().st_size > 20_000
