"""The model versions that a population's learners have made, and what each learner last did."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import exists, func, select

from ethostream.streams.core.population import ModelVersion
from ethostream.streams.store.invalidation import Invalidation
from ethostream.streams.store.schema.populations import fits, model_versions
from ethostream.streams.store.scope import PopulationScope


class LastFit(NamedTuple):
    """What a learner needs to know to decide whether to fit again. Each uses only some of the fields."""

    time: int | None = None
    sample_size: int | None = None
    sample_digest: str | None = None
    drift_noticed: int | None = None


class Models(PopulationScope):
    """One population's model versions."""

    def versions(self, stages: Collection[str] | None = None) -> dict[str, list[ModelVersion]]:
        """The versions of these stages or of all, oldest first."""
        query = select(model_versions).where(*self._own(model_versions)).order_by(model_versions.c.number)
        found = defaultdict(list)
        for row in self.db.execute(query if stages is None else query.where(model_versions.c.stage.in_(stages))):
            found[row.stage].append(ModelVersion(row.number, row.applies_from, row.model))
        return dict(found)

    def add(self, stage: str, applies_from: int, model: str) -> int:
        """Store a version and give its number. Results from `applies_from` on are computed again with it."""
        newest = select(func.max(model_versions.c.number)).where(*self._own(model_versions, stage=stage))
        number = 1 + (self.db.scalar(newest) or 0)
        self._upsert(model_versions, stage=stage, number=number, applies_from=applies_from, model=model)
        self._sibling(Invalidation).stage_changed(stage, applies_from)
        return number

    def forget(self, stage: str) -> None:
        """Drop a stage's versions, so that its learner starts afresh. Only for a population that is reprocessed."""
        for table in (model_versions, fits):
            self._delete(table, stage=stage)

    def drop_superseded(self, before: int) -> None:
        """Drop the versions that apply to nothing from this time on."""
        later = model_versions.alias()
        same_stage = later.c.population == self.population, later.c.stage == model_versions.c.stage
        successor = exists().where(
            *same_stage, later.c.number > model_versions.c.number, later.c.applies_from <= before
        )
        if self._delete(model_versions, successor):
            self._sibling(Invalidation).plan_changed()

    def last_fit(self, stage: str) -> LastFit:
        query = select(*(fits.c[name] for name in LastFit._fields)).where(*self._own(fits, stage=stage))
        return LastFit(*self.db.execute(query).first() or ())

    def note_fit(self, stage: str, fit: LastFit) -> None:
        self._upsert(fits, stage=stage, **fit._asdict())
