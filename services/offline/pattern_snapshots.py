"""The stays that a command works on: those of some files, or those in a stored population's window."""

from collections.abc import Sequence
from pathlib import Path

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.learning.learners import learned_for
from ethostream.services.offline.inspection.omissions import read_and_report
from ethostream.services.pipeline.patterns.patterns_job import PATTERNS
from ethostream.services.pipeline.smoother import SMOOTHER
from ethostream.services.pipeline.spots import SPOT_FINDER, SPOTS
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.profiles import Profile
from ethostream.services.results.source import StoredResults
from ethostream.streams.core.job import Snapshot
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import key_of, with_finality
from ethostream.streams.core.stage import run_whole
from ethostream.streams.runtime.jobs import window_snapshot


def of_files(paths: Sequence[Path], profile: Profile, options: ReadOptions | None = None) -> Snapshot:
    """As in `run`, the smoother and the finder of stays learn from the tracks first."""
    given = read_and_report(paths, options or ReadOptions())
    if not len(given.records[FIXES.name]):
        raise InputError("none of the files holds a fix with a position")
    plan = plan_for(learned_for((SMOOTHER, SPOT_FINDER), profile, given.records))
    spots = run_whole(plan.stages[SPOT_FINDER], run_whole(plan.stages[SMOOTHER], given.records[FIXES.name]))
    attribute = plan.jobs[PATTERNS].attribute
    groups = {
        key_of(animal): own[attribute] for animal, own in given.attributes.items() if attribute and attribute in own
    }
    return Snapshot(with_finality(SPOTS, spots, spots[:0]), groups)


def of_population(source: StoredResults) -> Snapshot:
    """The stays in a stored population's window, as the job last saw it."""
    as_of = source.population.clocks.newest(PATTERNS)
    return window_snapshot(source.population, source.plan.jobs[PATTERNS], SPOT_FINDER, as_of)
