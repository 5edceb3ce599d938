"""Faults under load, and then a comparison with a calm service that has only the acknowledged records and models."""

import json
import time
from collections import defaultdict
from contextlib import ExitStack, closing

import numpy as np
from kafka import KafkaConsumer

from ethostream.services.base import clock
from ethostream.services.pipeline.topology import plan_for
from ethostream.streams.core.rows import LATEST
from ethostream.streams.runtime import routing
from tests.chaos.disk import small_disk
from tests.chaos.load import ROUND_S, Sender, rounds_of
from tests.chaos.site import Site
from tests.support.broker import wait_until
from tests.support.service import Service, as_items

# The cattle's tracks stay open, so their fixes take the live path. Ticks keep ending the seals', which then rewind.
PROFILES = {"cattle": 'extends = "cattle"\nquiet_after = "1000 d"\n', "seals": 'extends = "seal-haulout"\n'}
LOAD_S_A_FAULT, SPARE_LOAD_S = 30, 400


def run_trial(folder, faults, crews, cattle, seed, disk_size, tell=print):
    """Gives the seconds that each fault took to mend once it was over, and the number of acknowledged records."""
    rng, recoveries = np.random.default_rng(seed), defaultdict(list)
    rounds = rounds_of(cattle, int((LOAD_S_A_FAULT * len(faults) + SPARE_LOAD_S) / ROUND_S), seed)
    with ExitStack() as stack:
        site = Site(stack, stack.enter_context(small_disk(disk_size)), folder, crews)
        rough = add_populations(site.service, folder)
        site.sender = Sender(site.service, rounds)
        site.sender.start()
        site.wait_for_flow()
        for number, fault in enumerate(faults, 1):
            time.sleep(rng.uniform(0, 1))
            fault(site, rng)
            over = time.monotonic()
            site.wait_for_flow()
            recoveries[fault.__name__].append(time.monotonic() - over)
            tell(f"{number:3} {fault.__name__}: flowing after {recoveries[fault.__name__][-1]:.0f} s")
        site.sender.stopping.set()
        site.sender.join()

        versions = stop_learning(site)
        tell(f"The service has learned {sum(map(len, versions.values()))} model versions.")
        found, expected = final_exports(site.service, rough), calm_exports(folder, site.sender.acknowledged, versions)
        for name, files in expected.items():
            assert found[name].keys() == files.keys()
            assert [file for file in files if found[name][file] != files[file]] == [], f"see the exports in {folder}"
        fixes = {
            (population, *fix)
            for population, stream, rows, _ in site.sender.acknowledged
            for fix in (rows[["animal", "time"]].tolist() if stream == "fixes" else ())
        }
        assert sum(files["positions.csv"].count(b"\n") - 1 for files in found.values()) == len(fixes)
        if crews:
            check_result_topic(site, rough["seals"])
        return recoveries, sum(len(rows) for _, _, rows, _ in site.sender.acknowledged)


def add_populations(service, folder):
    for name, profile in PROFILES.items():
        (folder / f"{name}.toml").write_text(profile)
    return {name: service.population(name, str(folder / f"{name}.toml")) for name in PROFILES}


def stop_learning(site):
    """Start the service afresh without learning, and give each population's model versions."""
    assert site.service.server.stop() == 0
    site.service.start(*site.options, "--no-learning")
    with site.service.store.reading() as db:
        return {
            population.name: [(stage, each) for stage, own in population.models.versions().items() for each in own]
            for population in db.populations()
        }


def final_exports(service, populations):
    """As of the end of time, as the two services' clocks differ."""
    with service.store.writing() as db:
        for key in db.population_ids().values():
            plan = plan_for(db.population(key).config())
            db.queue.put(routing.ticks(key, plan, LATEST, service.store.partitions))
    return {name: population.export() for name, population in populations.items()}


def calm_exports(folder, posts, versions):
    joined = defaultdict(list)
    for population, stream, rows, names in posts:
        joined[population, stream] += as_items(stream, rows, names)
    with Service(folder / "calm") as service:
        populations = add_populations(service, folder)
        with service.store.writing() as db:
            for population in db.populations():
                for stage, version in versions[population.name]:
                    population.models.add(stage, version.applies_from, version.model)
        service.start("--no-learning")
        for (population, stream), items in joined.items():
            for start in range(0, len(items), 5000):
                populations[population].post(stream, items[start : start + 5000])
        return final_exports(service, populations)


def check_result_topic(site, population):
    """Applying its records in turn ends in the stored positions."""
    animals = [each["animal"] for each in population.get("animals")]
    final = {name: [row for row in population.get("positions", animal=name) if row.pop("final")] for name in animals}
    assert all(final.values())
    revisions = defaultdict(int)
    topic, replayed = f"{site.service.prefix}.results.positions", {name: [] for name in final}
    with closing(KafkaConsumer(topic, bootstrap_servers=site.broker.address, auto_offset_reset="earliest")) as consumer:

        def has_all():
            for record in (record for batch in consumer.poll(200, 20_000).values() for record in batch):
                change = json.loads(record.value)
                if change["population"] == population.name and change["revision"] >= revisions[record.key]:
                    revisions[record.key] = change["revision"]
                    rows, since = replayed[change["animal"]], clock.parse_time(change["replaces_from"] or 0)
                    while rows and clock.parse_time(rows[-1]["time"]) >= since:
                        rows.pop()
                    rows += [{"animal": change["animal"]} | row for row in change["rows"]]
            return replayed == final

        wait_until(has_all, "the result topic to hold all final positions")
