"""`ethostream run`: learns from the input, then sends it through the same stages as a live feed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import cast

import polars as pl

from ethostream.services.base.temporary_store import temporary_store
from ethostream.services.base.wording import counted, listed
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.census import Census, sample_of, take_census
from ethostream.services.inputs.files.reader import Contents
from ethostream.services.inputs.files.spool import Spool, temporary_spool
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.learning.learners import learn_for_all_time
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.services.pipeline.topology import TOPOLOGY, plan_for
from ethostream.services.pipeline.tracker import TRACKER
from ethostream.services.populations.imports import adopt
from ethostream.services.populations.zones import add as add_zones
from ethostream.services.profiles import Profile
from ethostream.services.views.export import Export, load_results
from ethostream.streams.core.records import FIXES, LABELS, MOTION, SPAN_STREAMS, RecordStream
from ethostream.streams.core.rows import EARLIEST, LATEST, cut_between_times, in_order, join
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.engines.engine import Engine
from ethostream.streams.runtime import routing
from ethostream.streams.runtime.plan import Plan
from ethostream.streams.runtime.provisional import provisional_rows
from ethostream.streams.store.database import PopulationHandle, Store

RECORDS_A_ROUND = 16_384
BACKLOG_BETWEEN_ROUNDS = 24

EngineStarter = Callable[[], AbstractContextManager[tuple[Store, Engine]]]


@dataclass(frozen=True)
class RunResult:
    given: Contents
    results: Export
    notes: list[str]
    """What the user should know about how the input was used."""


@contextmanager
def temporary_engine() -> Iterator[tuple[Store, Engine]]:
    """An embedded engine on a store that lasts for one run."""
    with temporary_store() as store:
        yield store, EmbeddedEngine(store, TOPOLOGY)


def run(
    blocks: Iterable[Block],
    profile: Profile,
    received: int,
    start_engine: EngineStarter = temporary_engine,
    progress: Callable[[int, int], None] = lambda sent, total: None,
    zones: Sequence[Zone] = (),
) -> RunResult:
    """Send blocks of input through the pipeline. `progress` is told how many records are sent, and of how many."""
    with temporary_spool() as spool, start_engine() as (store, engine):
        with store.writing() as db:
            population = db.add_population("run", profile.model_dump_json())
            about_zones = add_zones(population, zones, EARLIEST)
            handle, plan = store.handle(population.id), plan_for(population.config())
        _take_in(blocks, spool, handle, received)
        census = take_census(spool)
        census.require_tracks()
        sent, total = 0, spool.counts[FIXES.name] + spool.counts[MOTION.name]

        def send(stream: RecordStream) -> None:
            nonlocal sent
            for records in (
                each for piece in spool.pieces(stream) for each in cut_between_times(piece, RECORDS_A_ROUND)
            ):
                engine.submit(routing.deliveries(handle.id, stream, records, spool.contents.names, store.partitions))
                engine.drain(0 if isinstance(engine, EmbeddedEngine) else BACKLOG_BETWEEN_ROUNDS)
                sent += len(records) if stream in (FIXES, MOTION) else 0
                progress(sent, total)

        # The learners take a sensor's windows from the store, as its samples are too many to go through twice.
        send(MOTION)
        engine.drain()
        learned = _learn(spool, census, handle, plan)
        # What the tracker looks up goes first, so that nothing need be rewound.
        for stream in (*SPAN_STREAMS, FIXES):
            send(stream)
        # One at a time, so that the jobs, which come last, run once.
        for tick in routing.ticks(handle.id, plan, LATEST, store.partitions):
            engine.submit([tick])
            engine.drain()
        notes = [*spool.contents.notes, *_notes(spool.contents, census, profile, plan), *about_zones, *learned]
        with handle.reading() as population:
            results, assigner = load_results(population), population.assigner()
    if (others := spool.contents.other_columns).parts:
        positions = cast(pl.DataFrame, results["positions.csv"])
        results.files["positions.csv"] = others.added_to(positions, assigner, results.tracks.names)
    return RunResult(spool.contents, results, notes)


def _take_in(blocks: Iterable[Block], spool: Spool, handle: PopulationHandle, received: int) -> None:
    """Read all input into the spool. Deployments may come in the last file, so no record can be sent before."""
    for block in blocks:
        spool.add(block)
        with handle.writing() as population:
            population.rejections.add(block.rejections, received)
    with handle.writing() as population:
        population.names.add(spool.contents.names.values())
        adopt(population, spool.contents.deployments, spool.contents.attributes)
        assigner = population.assigner()
    spool.sort(assigner)


def _learn(spool: Spool, census: Census, handle: PopulationHandle, plan: Plan) -> list[str]:
    sample = sample_of(spool, census)
    if census.animals[MOTION.name]:
        with handle.reading() as population:
            last = provisional_rows(population, plan.leading_to(WINDOWS))[WINDOWS.name]
            sample[WINDOWS.name] = in_order(join([population.rows(WINDOWS), last]))
    notes = learn_for_all_time(handle, sample)
    if (seen := len(sample[FIXES.name])) < census.fixes:
        notes.append(f"Learning saw {seen:,} of the {census.fixes:,} fixes.")
    return notes


def _notes(given: Contents, census: Census, profile: Profile, plan: Plan) -> Iterator[str]:
    tracked = census.animals[FIXES.name].keys() | census.animals[MOTION.name].keys()
    for stream, animals in census.animals.items():
        if stream in (FIXES.name, MOTION.name) or not animals:
            continue
        if not (profile.classifier if stream == LABELS.name else plan.readers(stream)):
            yield f"This profile has no use for the {stream}."
        elif strangers := [given.names[key] for key in animals.keys() - tracked]:
            yield f"The {stream} of {listed(strangers)} were not used: no fix has such an animal."

    if census.fixes and (unplaced := [given.names[key] for key in tracked - census.animals[FIXES.name].keys()]):
        yield f"No fix has the animal of the motion reports of {listed(unplaced)}; if it should, give deployments."
    names = {given.names[key] for key in tracked}
    if census.undeployed_fixes:
        yield f"Left out as outside any deployment: {counted(census.undeployed_fixes, 'fix', 'fixes')}."
    if given.deployments and names.isdisjoint(each.animal for each in given.deployments):
        yield f"No fix falls in the deployments of {listed(each.device for each in given.deployments)}."
    elif given.attributes and names.isdisjoint(given.attributes):
        yield f"The attributes of {listed(given.attributes)} were not used: no fix has such an animal."

    if profile.tracker and not profile.classifier:
        sensors = [MOTION.name if stream is WINDOWS else stream.name for stream in plan.stages[TRACKER].context]
        if profile.tracker.formulation == "activity" and not any(census.animals[name] for name in sensors):
            yield "Without dive summaries, resident and inactive cannot be told apart."
    if profile.classifier and census.argos_fixes > census.fixes / 2:
        yield "Most fixes are Argos fixes, too coarse to tell behaviours apart: this profile is meant for GPS."
