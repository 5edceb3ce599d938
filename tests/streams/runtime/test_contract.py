"""What every stage must obey: its output depends on its input alone, not on how that arrives."""

from functools import cache

import numpy as np
import pytest

from ethostream.models.behaviour.windows import SAMPLES
from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.base.choices import Species
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES, MOTION, RECORD_STREAMS
from ethostream.streams.core.rows import EARLIEST, LATEST, in_order, join, last_times, spread
from ethostream.streams.core.stage import Batch, run_whole
from ethostream.streams.core.states import States
from ethostream.streams.runtime import replay
from tests.support.pipeline import Pipeline, assert_same, disordered, without_ids
from tests.support.sensors import accelerometer, as_stored, counter, routine, torn
from tests.support.stays import from_scratch

SCENES = {
    "cattle": (Species.CATTLE, 0.7),
    "mammal": (Species.CATTLE, 9),
    "sheep": (Species.CATTLE, 5),
    "seal-haulout": (Species.SEALS, 40),
    "seal-activity": (Species.SEALS, 40),
    "migratory-bird": (Species.GEESE, 130),
}
SENSED, HOUSED = ("cattle", "seal-activity"), "housed"


def plan_of(profile):
    return plan_for(PopulationConfig(1, "test", load_profile(profile).model_dump_json(), {}))


def on_schedules(fixes):
    """One animal each with a steady rate, a change of rate, a duty cycle, bursts, a ride, and placeholders."""
    animal = np.unique(fixes["animal"], return_inverse=True)[1]
    minute = (fixes["time"] - fixes["time"].min()) // MINUTE
    late, by_day = minute > minute.max() / 2, minute % 1440 < 720
    every = np.choose(animal, [180, np.where(late, 240, 10), np.where(by_day, 30, 240), 240, 60, 60])
    fixes = fixes.copy()
    fixes["lat"] += 0.5 * (animal == 4) * np.clip((minute - 2000) / 180, 0, 3)
    failed = (animal == 5) & ((minute < 600) | (minute % 2000 > 1400))
    fixes["lon"][failed], fixes["lat"][failed] = np.where(late, 7.0, 0.0)[failed], 1.0
    return fixes[minute % every < np.where(animal == 3, 6, 1)]


def motion_of(profile, names, days):
    """Bursts that end in a death, counts, and unbroken samples from an animal with no fixes; or only counts."""
    hours = np.arange(0, 24 * days, 1 / 12 if profile == "cattle" else 1)
    if profile != "cattle":
        return counter(names[0], hours[: 24 * 8])
    unbroken = accelerometer(HOUSED, 3 + np.arange(40) / 360, np.arange(40) // 7 % 3, seconds=10)
    dying = accelerometer(names[0], hours, routine(hours, dies=9))
    return join([dying, accelerometer(names[1], hours[::3]), counter(names[2], hours), unbroken])


@cache
def scene(profile):
    """Simulated records, roughened with what real feeds have, and each stream as whole tracks give it."""
    species, days = SCENES[profile]
    simulation, rng = simulate(species, animals=6, days=days, seed=9), np.random.default_rng(9)
    fixes = simulation.records["fixes"]
    fixes = on_schedules(fixes) if profile in ("mammal", "sheep") else fixes
    phase = (fixes["time"] - fixes["time"].min()) / np.ptp(fixes["time"])
    fixes = fixes[(fixes["animal"] != fixes["animal"][0]) | (phase < 0.3) | (phase > 0.7)]
    twins, wild, lifeless = (rng.choice(fixes, 20) for _ in range(3))
    twins["lon"] += 1e-5
    wild["time"], wild["lat"] = wild["time"] + 1, wild["lat"] - 5
    lifeless["time"], lifeless["lon"], lifeless["lat"] = lifeless["time"] + 2, np.nan, np.nan
    records = simulation.records | {"fixes": deduplicate(FIXES, join([fixes, twins, wild, lifeless]))}
    names = list(simulation.names.values())
    if profile in SENSED:
        records[MOTION.name] = deduplicate(MOTION, motion_of(profile, names, days))

    streams = {name: stream.blank() for name, stream in RECORD_STREAMS.items()} | as_stored(records)
    for stage in plan_of(profile).stages.values():
        output = run_whole(stage, streams[stage.source.name], streams)
        if stage.source is MOTION:
            # No tick ends a run of samples, so its last window is stored only when more follow.
            is_last = np.diff(output["animal"], append=-1) != 0
            output = output[~is_last | (output["sensor"] != SAMPLES)]
        streams[stage.output.name] = output
    return records, streams, [*names, HOUSED]


@pytest.mark.parametrize(
    ("profile", "name"),
    [
        (profile, name)
        for profile in SCENES
        for name in plan_of(profile).stages
        if profile in SENSED or "motion" not in name
    ],
)
@pytest.mark.parametrize("batches", [3, 200])
def test_any_split_with_a_restore_between_batches_gives_the_same_output(profile, name, batches):
    stage, (_, streams, _), rng = plan_of(profile).stages[name], scene(profile), np.random.default_rng(batches)
    source = streams[stage.source.name]
    everyone, turn = np.unique(source["animal"]), np.zeros(len(source), int)
    for animal in everyone:
        times = source["time"][source["animal"] == animal]
        turn[source["animal"] == animal] = np.searchsorted(np.sort(rng.choice(times, batches - 1)), times)

    saved, released, outputs = {}, dict.fromkeys(everyone, EARLIEST), []
    for number in range(batches + 1):
        rows, ends = source[turn == number], number == batches
        animals = everyone if ends else np.unique(rows["animal"])
        after = np.array([released[animal] for animal in animals], int)
        until = last_times(rows, animals, np.full(len(animals), LATEST))
        context = {}
        for stream in stage.context:
            own = streams[stream.name][np.isin(streams[stream.name]["animal"], animals)]
            context[stream.name] = own[
                (own["end"] > spread(after, animals, own)) & (own["time"] <= spread(until, animals, own))
            ]

        states = States.unpack(stage.layout, animals, [saved.get(animal) for animal in animals])
        outputs.append(stage.advance(states.parts, Batch(animals, rows, context, ends)))
        saved |= zip(animals, states.pack(), strict=True)
        assert (outputs[-1]["time"] > spread(after, animals, outputs[-1])).all()
        released |= zip(animals, last_times(outputs[-1], animals, after), strict=True)
        stage.latest(states.parts, animals)
        assert states.pack() == [saved[animal] for animal in animals]

    assert len(streams[stage.output.name]) >= (2 if name == "watch" else len(everyone))
    assert_same({name: in_order(join(outputs))}, {name: run_whole(stage, source, streams)})


@pytest.mark.parametrize("profile", SCENES)
def test_a_calm_feed_stores_what_whole_tracks_give(tmp_path, profile):
    records, streams, names = scene(profile)
    pipeline = Pipeline(tmp_path / "store", load_profile(profile), names).feed(records)
    expected = {name: streams[stage.output.name] for name, stage in pipeline.plan.stages.items()}
    assert_same({name: pipeline.rows(stage.output) for name, stage in pipeline.plan.stages.items()}, expected)
    assert pipeline.results()["patterns"] == without_ids(from_scratch(load_profile(profile), streams["spots"]))


@pytest.mark.parametrize("profile", SCENES)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("deep_buffers")
def test_order_duplicates_ticks_restarts_and_lagging_stages_change_nothing(tmp_path, monkeypatch, profile, seed):
    (records, _, names), rng = scene(profile), np.random.default_rng(seed)
    times = records["fixes"]["time"]
    # As of the end of time, as of the last fix, and as of when only some animals have been quiet for long enough.
    ends = last_times(records["fixes"], np.unique(records["fixes"]["animal"]), np.zeros(len(names) - 1, int))
    as_of = [LATEST, int(times.max()), int(np.median(ends)) + load_profile(profile).quiet_after][seed]
    expected = Pipeline(tmp_path / "calm", load_profile(profile), names).feed(records, as_of).results()

    monkeypatch.setattr(replay, "ROWS_A_SLICE", 400)
    pipeline = Pipeline(tmp_path / "rough", load_profile(profile), names, partitions=1 + seed % 2)
    records = {name: torn(rows, rng) if name == MOTION.name else rows for name, rows in records.items()}
    deliveries = disordered(records, rng, pieces=15)
    for number, (stream, rows) in enumerate(deliveries):
        pipeline.submit(stream, rows)
        if rng.random() < 0.3:
            pipeline.tick(min(int(times.min() + np.ptp(times) * number / len(deliveries)) + 100 * HOUR, as_of))
        if rng.random() < 0.15:
            pipeline.restart()
        for lane in rng.choice(pipeline.engine.lanes, rng.integers(25)):
            pipeline.engine.step(lane)
    assert_same(pipeline.feed({}, as_of).results(), expected)
