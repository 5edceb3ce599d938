"""`ethostream run`: learns from the input, then sends it through the same stages as a live feed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import counted, listed
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.census import Census, sample_of, take_census
from ethostream.services.inputs.files.reader import Contents
from ethostream.services.inputs.files.spool import Spool, temporary_spool
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.learning.learners import learn_for_all_time
from ethostream.services.offline.temporary_engine import temporary_engine
from ethostream.services.pipeline.names import TRACKER
from ethostream.services.pipeline.plan import plan_for
from ethostream.services.populations.zones import add as add_zones
from ethostream.services.profiles import Profile
from ethostream.services.results.source import Files
from ethostream.services.views.export import load_results
from ethostream.streams.core.records import FIXES, LABELS, RECORD_STREAMS
from ethostream.streams.core.rows import EARLIEST, LATEST, cut_between_times
from ethostream.streams.core.stage import Plan
from ethostream.streams.runtime import routing
from ethostream.streams.store import catalogue, registry
from ethostream.streams.store.database import Store

RECORDS_A_ROUND = 16_384
BACKLOG_BETWEEN_ROUNDS = 24


@dataclass(frozen=True)
class RunResult:
    given: Contents
    results: Files
    notes: list[str]
    """What the user should know about how the input was used."""


def run(
    blocks: Iterable[Block],
    profile: Profile,
    received: int,
    kafka: str | None,
    progress: Callable[[int, int], None] = lambda sent, total: None,
    zones: Sequence[Zone] = (),
) -> RunResult:
    """`progress` is told how many fixes have been sent, and of how many."""
    with temporary_spool() as spool, temporary_engine(kafka) as (store, engine):
        with store.writing() as db:
            population = catalogue.add_population(db, "run", profile.model_dump_json())
            about_zones = add_zones(db, population, zones, EARLIEST)
            plan = plan_for(catalogue.load_population(db, population))
        _take_in(blocks, spool, store, population, received)
        census = take_census(spool)
        if not census.fixes:
            where = " within a deployment" if census.undeployed_fixes else ""
            raise InputError(f"none of the files holds a fix with a position{where}")
        lessons = _learn(spool, census, store, population)

        # What the tracker looks up goes first, so that nothing need be rewound.
        sent, names = 0, spool.contents.names
        for stream in sorted(RECORD_STREAMS.values(), key=lambda stream: stream is FIXES):
            for records in (
                each for piece in spool.pieces(stream) for each in cut_between_times(piece, RECORDS_A_ROUND)
            ):
                engine.submit(routing.deliveries(population, stream, records, names, store.partitions))
                engine.settle(BACKLOG_BETWEEN_ROUNDS if kafka else 0)
                sent += len(records) if stream is FIXES else 0
                progress(sent, spool.counts[FIXES.name])
        # One at a time, so that the jobs, which come last, run once.
        for tick in routing.ticks(population, plan, LATEST, store.partitions):
            engine.submit([tick])
            engine.settle()
        notes = [*spool.contents.notes, *_notes(spool.contents, census, profile, plan), *about_zones, *lessons]
        with store.reading() as db:
            return RunResult(spool.contents, load_results(db, population), notes)


def _take_in(blocks: Iterable[Block], spool: Spool, store: Store, population: int, received: int) -> None:
    """Deployments may come in the last file, so no record is sent before all have been read."""
    for block in blocks:
        spool.add(block)
        with store.writing() as db:
            catalogue.add_rejections(db, population, block.rejections, received)
    with store.writing() as db:
        catalogue.add_names(db, population, spool.contents.names.values())
        registry.add_deployments(db, population, dict.fromkeys(spool.contents.deployments))
        for animal, attributes in spool.contents.attributes.items():
            registry.set_attributes(db, population, animal, attributes)
        assigner = registry.load_assigner(db, population)
    spool.sort(assigner)


def _learn(spool: Spool, census: Census, store: Store, population: int) -> list[str]:
    sample = sample_of(spool, census)
    notes = learn_for_all_time(store, population, sample)
    if (seen := len(sample[FIXES.name])) < census.fixes:
        notes.append(f"Learning saw {seen:,} of the {census.fixes:,} fixes.")
    return notes


def _notes(given: Contents, census: Census, profile: Profile, plan: Plan) -> Iterator[str]:
    tracked = census.animals[FIXES.name].keys()
    for stream, animals in census.animals.items():
        if stream == FIXES.name or not animals:
            continue
        if not (profile.classifier if stream == LABELS.name else plan.readers(stream)):
            yield f"This profile has no use for the {stream}."
        elif strangers := [given.names[key] for key in animals.keys() - tracked]:
            yield f"The {stream} of {listed(strangers)} were not used: no fix has such an animal."

    names = {given.names[key] for key in tracked}
    if census.undeployed_fixes:
        yield f"Left out as outside any deployment: {counted(census.undeployed_fixes, 'fix', 'fixes')}."
    if given.deployments and names.isdisjoint(each.animal for each in given.deployments):
        yield f"No fix falls in the deployments of {listed(each.device for each in given.deployments)}."
    elif given.attributes and names.isdisjoint(given.attributes):
        yield f"The attributes of {listed(given.attributes)} were not used: no fix has such an animal."

    if profile.tracker and not profile.classifier:
        sensors = [stream.name for stream in plan.stages[TRACKER].context]
        if profile.tracker.formulation == "activity" and not any(census.animals[name] for name in sensors):
            yield "Without dive summaries, resident and inactive cannot be told apart."
    if profile.classifier and census.argos_fixes > census.fixes / 2:
        yield "Most fixes are Argos fixes, too coarse to tell behaviours apart: this profile is meant for GPS."
