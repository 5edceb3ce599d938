import tomllib
from pathlib import Path

from tests.support.command import succeeds

ROOT = Path(__file__).parents[3]


def test_it_says_its_version_and_the_changes_have_that_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert succeeds("--version").strip() == f"ethostream {version}"
    assert f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
