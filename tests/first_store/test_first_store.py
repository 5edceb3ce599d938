import json
import lzma
from contextlib import closing

import numpy as np
import pytest

from ethostream.models.parameters import HOUR, SECOND
from ethostream.services.pipeline.topology import STAGES, TOPOLOGY
from ethostream.services.views.export import load_results
from ethostream.streams.backup import archive
from ethostream.streams.backup.restoring import restore_backup
from ethostream.streams.core.records import FIXES
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.runtime import routing
from ethostream.streams.store.database import Store
from tests.first_store.holdings import BACKUP, HOLDINGS, STORE, holdings


@pytest.fixture(params=["store", "backup"])
def first_store(request, tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    if request.param == "store":
        (tmp_path / "store.db").write_bytes(lzma.decompress(STORE.read_bytes()))
    else:
        with archive.reading(BACKUP) as backup, closing(Store(url)) as empty:
            restore_backup(empty, backup, STAGES)
    with closing(Store(url, durable=False)) as store:
        yield store


def test_it_opens_whole_and_goes_on_taking_fixes(first_store):
    written = json.loads(HOLDINGS.read_text())
    assert holdings(first_store) == written["held"]

    with first_store.reading() as db:
        (population,) = db.population_ids().values()
        fixes = db.population(population).rows(FIXES)
    recent = fixes[fixes["time"] > fixes["time"].max() - HOUR]
    late, new = recent[::10].copy(), recent.copy()
    late["time"] += 20 * SECOND
    new["time"] += 2 * HOUR
    engine = EmbeddedEngine(first_store, TOPOLOGY)
    engine.submit(routing.deliveries(population, FIXES, np.concatenate([late, new]), {}, first_store.partitions))
    engine.drain()

    with first_store.reading() as db:
        assert len(load_results(db.population(population))["positions.csv"]) == written["accepted fixes"] + len(
            late
        ) + len(new)
        assert not db.population(population).rejections.all()
    later = holdings(first_store)
    assert all(later[name]["rows"] > written["held"][name]["rows"] for name in ("behaviour", "states"))
    assert later["alerts"][0] == written["held"]["alerts"][0]
