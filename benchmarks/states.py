"""What it costs to fit and filter seals, and what the filter costs a step and an animal under each profile.

Run with `python -m benchmarks.states [FILE...]`. The files are fixes and haulouts; without any, it simulates as many
seals and steps as Bestley et al. 2016 had Weddell seals.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.yardstick import filterpy_step_s
from ethostream.services.base.choices import Species
from ethostream.services.inputs.files.reader import read_files
from ethostream.services.learning.state_sample import sample_records
from ethostream.services.learning.states import fit_sample, verdict, with_spells, with_upstream
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.pipeline.tracker import TRACKER
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.rows import EARLIEST, Rows
from ethostream.streams.core.stage import run_whole


@contextmanager
def timed(title: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{title}: {time.process_time() - cpu:.1f} s of CPU, {time.perf_counter() - wall:.1f} s in all")


def fit_and_filter(records: dict[str, Rows]) -> str:
    profile = load_profile("seal-haulout")
    population = PopulationConfig(1, "seals", profile.model_dump_json(), {})
    found = fit_sample(population, sample_records(records, profile.tracker), profile.tracker)
    versions = {TRACKER: [ModelVersion(1, EARLIEST, found.model.model_dump_json())]} if found.model else {}
    stage = plan_for(PopulationConfig(1, "seals", population.profile, versions)).stages[TRACKER]
    streams = with_spells(with_upstream(population, records), profile.tracker)
    steps = run_whole(stage, streams[stage.source.name], streams)
    return f"{verdict(found)} It took {found.sweeps:,} sweeps a chain, and {len(steps):,} steps were filtered."


def filter_cost(name: str, species: Species, yardstick_s: float) -> str:
    profile = load_profile(name)
    population = PopulationConfig(1, name, profile.model_dump_json(), {})
    stage, streams = plan_for(population).stages[TRACKER], with_upstream(population, simulate(species).records)
    source = streams[stage.source.name]
    run_whole(stage, source[:100], streams)
    started = time.process_time()
    steps = run_whole(stage, source, streams)
    spent, state_bytes = time.process_time() - started, sum(part.itemsize for part in stage.layout)
    return (
        f"{name}: {spent / len(steps) * 1e6:.0f} µs a step ({spent / len(steps) / yardstick_s:.1f} filterpy steps), "
        f"{spent / len(source) * 1e6:.1f} µs a fix, {state_bytes / 1000:.1f} kB an animal"
    )


def main(files: list[Path]) -> None:
    records = read_files(files, time.time_ns() // 1000).records if files else simulate(Species.SEALS, 7, 117).records
    with timed("Loading or compiling the kernels"):
        fit_and_filter(simulate(Species.SEALS, 2, 30).records)
    with timed("Smoothed, fitted and filtered"):
        print(fit_and_filter(records))
    yardstick_s = filterpy_step_s()
    for name, species in (("seal-haulout", Species.SEALS), ("cattle", Species.CATTLE)):
        print(filter_cost(name, species, yardstick_s))


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
