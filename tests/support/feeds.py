"""A population that feeds write to."""

from ethostream.services.base import clock
from ethostream.streams.core.records import FIXES, usable_fixes
from tests.support.pipeline import Pipeline

ACCOUNT = {"population": "test", "username": "ann", "password": "s3cret"}


class Farm(Pipeline):
    def fixes(self):
        self.engine.drain()
        with self.store.reading() as db:
            names = db.population(self.population).names.of()
        return sorted(
            (names[fix["animal"]], clock.format_time(int(fix["time"])), fix["lat"])
            for fix in usable_fixes(self.rows(FIXES))
        )

    def reasons(self):
        with self.store.reading() as db:
            return [rejection.reason for rejection in db.population(self.population).rejections.all()]
