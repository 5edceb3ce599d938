import doctest
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import ethostream
from ethostream.services import public
from tests.support.examples import code_blocks


def test_importing_it_loads_nothing_else():
    script = "import sys, ethostream; print(*{name.partition('.')[0] for name in sys.modules})"
    assert not {"numba", "numpy", "polars", "pydantic"} & {
        *subprocess.getoutput(f'{sys.executable} -c "{script}"').split()
    }


def test_every_public_name_is_there_and_described():
    assert all(getattr(ethostream, name).__doc__ for name in ethostream.__all__)
    assert not hasattr(ethostream, "absent")


def test_the_examples_in_docstrings_run():
    names = [ethostream.__name__, *(each.name for each in pkgutil.iter_modules(public.__path__, f"{public.__name__}."))]
    results = [doctest.testmod(importlib.import_module(name), verbose=False) for name in names]
    assert sum(each.failed for each in results) == 0 < sum(each.attempted for each in results)


def test_the_examples_in_the_manual_run(cows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("herd").mkdir()
    cows.write_csv("herd/fixes.csv")
    made = {}
    exec("\n".join(code_blocks(Path(__file__).parents[3] / "docs/library.md", "python")), made)
    assert made["draws"]["draw"].max() == 20
    assert Path("results/tracks.geojson").is_file()
