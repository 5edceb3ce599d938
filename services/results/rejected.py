"""What was left out, and why."""

from collections.abc import Iterable
from itertools import compress

import polars as pl

from ethostream.services.base.formats import to_json_lines
from ethostream.services.base.shelf import LongTable
from ethostream.services.results.records import record_frame
from ethostream.services.results.source import Part, StoredResults
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import take

FILES = ("rejected.csv",)
UNUSED = {
    "undeployed": "it is from outside its device's deployments, or from after its animal's fate",
    "superseded": "a higher revision has replaced it",
}


class Rejected:
    """The gatherer of what was rejected on arrival, and then of the fixes that are stored but not used."""

    def __init__(self, source: StoredResults) -> None:
        self.table = LongTable()
        self.table.append(rejection_frame(source.population.rejections.all()))

    def add(self, part: Part) -> None:
        fixes = part.rows(FIXES)
        unused = record_frame(FIXES, take(fixes, fixes["undeployed"] | fixes["superseded"]), part.names)
        lines = to_json_lines(unused.select("animal", "time", "lon", "lat"))
        flagged = zip(lines, unused.select(*UNUSED).iter_rows(), strict=True)
        reasons = ((reason, line) for line, flags in flagged for reason in compress(UNUSED.values(), flags))
        self.table.append(rejection_frame(Rejection(FIXES.name, 0, *each) for each in reasons))

    def files(self) -> dict[str, LongTable]:
        return {"rejected.csv": self.table}


gatherer = Rejected


def rejection_frame(rejections: Iterable[Rejection]) -> pl.DataFrame:
    schema = {"source": pl.String, "row": pl.Int64, "reason": pl.String, "content": pl.String}
    return pl.DataFrame([each[:4] for each in rejections], schema, orient="row")
