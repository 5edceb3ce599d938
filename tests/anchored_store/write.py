"""The script that wrote the files beside it. It runs in a checkout of d8c1e1e, the first release, and nowhere else.

    python -m tests.anchored_store.write

The store has simulated cattle and seals whose old records retention has dropped, and one note of each kind that the
service keeps. `records.npz` has all their records, also those that were dropped and those that have yet to come.
"""

import json
import lzma
import tempfile
from pathlib import Path

import numpy as np
import shapely

from ethostream.models.parameters import DAY
from ethostream.services import animals, zones
from ethostream.services.learning import behaviour, movement, states
from ethostream.services.options import Species
from ethostream.services.profiles import load_profile
from ethostream.services.reading.zones import Zone
from ethostream.services.retention import Retention
from ethostream.services.simulation.cattle import FARM
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.services.stages.plan import plan_for
from ethostream.streams import routing
from ethostream.streams.backup.taking import take_backup
from ethostream.streams.records import RECORD_STREAMS
from ethostream.streams.rows import EARLIEST, take
from ethostream.streams.store import alert_tables, catalogue, horizons
from ethostream.streams.store.database import upsert
from tests.support.pipeline import Pipeline

HERE = Path(__file__).parent
NOTES = {
    "Argos account a: b: polled": "1700000000000000",
    "Argos account a: b: checkpoint": "42",
    "Argos account expired: checkpoint": "",
    "Movebank study 7: sensor 653": "1700000001000000",
    "folder /data/in: 'k\\xf6: 1.csv'": "120 1700000002000000000",
    "digest for phone": "2026-01-04",
    "published events": "3",
    movement.LAST_FIT: "1700000003000000",
    behaviour.LAST_EXAMPLES: "abc",
    behaviour.LAST_DRIFT: "1700000004000000",
    states.MEMO: json.dumps({"time": 1700000005000000, "size": 9, "hashes": ["aa", "bb"]}),
}


def fill(path):
    cows, seals = simulate(Species.CATTLE, animals=2, days=6, seed=3), simulate(Species.SEALS, animals=1, days=16)
    farm = Pipeline(path, load_profile("cattle"), cows.names.values())
    with farm.store.writing() as db:
        pond = Zone("pond", shapely.Point(FARM[0] + 0.0039, FARM[1] - 0.004).buffer(0.002, 2), keep_out=True)
        zones.add(db, farm.population, [pond], EARLIEST)
        animals.AnimalChange(animal="calf").apply(db, farm.population)
        animals.rename(db, farm.population, "calf", "Clover")
        colony = catalogue.add_population(db, "seals", load_profile("seal-haulout").model_dump_json())
    kept = {}
    for population, simulation, now in ((farm.population, cows, START + 5 * DAY), (colony, seals, START + 14 * DAY)):
        for name in simulation.records.keys() & {"fixes", "haulouts"}:
            rows = kept[f"{population} {name}"] = simulation.records[name][:: 10 if simulation is cows else 1].copy()
            if simulation is cows:
                rows["battery_pct"] = 10
            # Each seventh record of the last day is held back, to come late.
            sent = (rows["time"] < now) & ((rows["time"] < now - DAY) | (np.arange(len(rows)) % 7 > 0))
            stream = RECORD_STREAMS[name]
            farm.engine.submit(routing.deliveries(population, stream, take(rows, sent), simulation.names, 1))
        with farm.store.writing() as db:
            plan = plan_for(catalogue.load_population(db, population))
            horizons.change(db, population, keep=DAY)
        farm.engine.submit(routing.ticks(population, plan, now, 1))
        farm.engine.settle()
        for _ in Retention(farm.store, farm.engine).sweep(population, now):
            farm.engine.turn()
    with farm.store.writing() as db:
        for name, value in NOTES.items():
            catalogue.save_memo(db, farm.population, name, value)
        catalogue.add_rejections(db, farm.population, [catalogue.Rejection("a.csv", 2, "it's odd", "é")], START * 2)
        upsert(db, alert_tables.told, [("phone", 1, 1, START, False)])
        upsert(db, alert_tables.letters, [(5, farm.population, "phone", "A title", "{}", START, 1, START, "refused")])
    np.savez_compressed(HERE / "records.npz", **kept)
    return farm.store


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store = fill(Path(folder, "store.db"))
        take_backup(store, HERE / "backup.zip")
        store.close()
        (HERE / "store.db.xz").write_bytes(lzma.compress(Path(folder, "store.db").read_bytes()))
