"""An imported study gets the results that `run` gives it."""

import numpy as np
import pytest

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base.choices import Species
from ethostream.services.base.errors import InputError
from ethostream.services.learning.learners import learn_for_all_time
from ethostream.services.learning.movement import MovementLearner, StayLearner
from ethostream.services.learning.states import StateLearner
from ethostream.services.profiles import load_profile
from ethostream.services.results import budgets
from ethostream.services.results.source import StoredResults
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import EARLIEST
from tests.support.pipeline import Pipeline
from tests.support.tracks import changed, jitter, track

MAMMAL = changed(load_profile("mammal"), alerts=None, patterns=None)


def budgets_of(pipeline, **options):
    with pipeline.handle.reading() as population:
        return budgets.table(StoredResults(population), **options)


@pytest.mark.parametrize("years_ago", [0, 5])
def test_a_study_that_is_imported_in_parts_gets_the_budgets_of_a_run(tmp_path, years_ago):
    study, now = simulate(Species.CATTLE, animals=4, days=8, seed=4), START + (8 + 365 * years_ago) * DAY
    fixes = study.records["fixes"][::30]
    run, service = (Pipeline(tmp_path / name, MAMMAL, study.names.values()) for name in ("run", "service"))
    learn_for_all_time(run.handle, {name: each.blank() for name, each in RECORD_STREAMS.items()} | {"fixes": fixes})

    learners = MovementLearner(), StateLearner(), StayLearner()
    for minute, part in enumerate(np.array_split(fixes, 2)):
        service.feed({"fixes": part})
        for learner in learners:
            learner.refresh(service.handle, now + minute * MINUTE)
    with service.handle.reading() as population:
        versions = population.models.versions()
    assert {stage: own[-1].applies_from for stage, own in versions.items()} == dict.fromkeys(
        ("smoother", "tracker", "spots"), EARLIEST
    )
    assert budgets_of(service.feed({})).equals(budgets_of(run.feed({"fixes": fixes})))


def test_too_many_periods_are_refused_before_any_result_is_read(tmp_path, monkeypatch):
    year = Pipeline(tmp_path / "store", MAMMAL).feed({"fixes": track(jitter(365, 5), 86_400)})
    assert budgets_of(year, since=START + 9 * DAY, until=START + 10 * DAY, every=HOUR)["start"].n_unique() == 24
    monkeypatch.delattr(StoredResults, "rows")
    with pytest.raises(InputError, match="at most 50,000 periods"):
        budgets_of(year, every=10 * MINUTE)
