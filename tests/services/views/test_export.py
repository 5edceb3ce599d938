import pickle

import polars as pl
import pytest
import shapely

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import shelf
from ethostream.services.base.choices import Format, Species
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.populations import zones
from ethostream.services.profiles import load_profile
from ethostream.services.results import budgets, source
from ethostream.services.results.source import StoredResults
from ethostream.services.simulation.cattle import FARM
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.services.views import export, report
from ethostream.services.views.export import load_results, write_results
from ethostream.streams.core.rows import EARLIEST, key_of
from tests.support.farm import east
from tests.support.pipeline import Pipeline


@pytest.fixture(scope="module")
def herd(tmp_path_factory):
    """Four cows with a long silence. The last by name alone needs a byte-order mark, and decimals in its times."""
    fixes = simulate(Species.CATTLE, animals=4, days=1.5, seed=2).records["fixes"]
    names = dict(zip(sorted(set(fixes["animal"].tolist())), ["=1+1", "b", "a", "Øy"], strict=True))
    fixes = fixes[(fixes["time"] < START + 10 * HOUR) | (fixes["time"] > START + 20 * HOUR)]
    fixes["animal"] = [key_of(names[key]) for key in fixes["animal"].tolist()]
    fixes["time"] += 250_000 * (fixes["animal"] == key_of("Øy"))
    path = tmp_path_factory.mktemp("export") / "store.db"
    pipeline = Pipeline(path, load_profile("cattle"), names.values())
    with pipeline.handle.writing() as stored:
        zones.add(stored, [Zone("hill", shapely.Point(FARM).buffer(0.01))], EARLIEST)
    with pipeline.feed({"fixes": fixes}, START).handle.reading() as stored:
        yield stored


@pytest.mark.parametrize("file_format", Format)
def test_an_export_in_parts_is_that_made_at_once(herd, tmp_path, monkeypatch, file_format):
    monkeypatch.setattr(report, "OVERVIEW_POINTS", 300)
    write_results(load_results(herd), tmp_path / "whole", file_format)
    monkeypatch.setattr(source, "PART_BYTES", 1000)
    monkeypatch.setattr(shelf, "IN_MEMORY_BYTES", 1000)
    parted = pickle.loads(pickle.dumps(load_results(herd)))
    write_results(parted, tmp_path / "parts", file_format)

    assert len(list(parted.pieces("positions.csv"))) == 4
    assert parted["zone_use.csv"]["animals"].max() == 4
    files = sorted(path.name for path in (tmp_path / "whole").iterdir())
    assert sorted(path.name for path in (tmp_path / "parts").iterdir()) == files
    for file in files:
        whole, parts = (tmp_path / folder / file for folder in ("whole", "parts"))
        if file.endswith(".parquet"):
            assert pl.read_parquet(parts).equals(pl.read_parquet(whole)), file
        else:
            assert parts.read_bytes() == whole.read_bytes(), file
    assert load_results(herd, only_report=True)[report.FILE] == parted[report.FILE]


@pytest.mark.parametrize(("since", "until"), [(3, 5), (12, 14), (15, 30), (35, 48)])
def test_a_periods_budgets_are_those_that_all_rows_give(herd, since, until):
    stored, period = StoredResults(herd), {"since": START + since * HOUR, "until": START + until * HOUR, "every": DAY}
    tables = [budgets.of_rows(stored, each, stored.rows(each), **period) for each in budgets.budgeted_streams(stored)]
    expected = pl.concat(tables).sort("start", "daylight", "group", "animal", maintain_order=True)
    assert len(expected) >= 30
    assert budgets.table(StoredResults(herd), **period).equals(expected)


def test_an_export_is_partial_until_the_jobs_have_had_their_first_tick(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "LONGEST_IDLE_S", 0.1)
    pipeline = Pipeline(f"sqlite:///{tmp_path}/store.db", load_profile("cattle"), ["a"])
    pipeline.submit("fixes", east(0, 10, 20))
    pipeline.engine.drain()
    assert export.PARTIAL_FILE in export.current_results(pipeline.handle, dict, 1)
    pipeline.feed({}, START + HOUR)
    assert export.PARTIAL_FILE not in export.current_results(pipeline.handle, dict, 1)
