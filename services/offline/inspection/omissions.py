"""Reading for the commands that write no rejected.csv, and so must say what was left out or assumed."""

from collections.abc import Sequence
from pathlib import Path

from ethostream.services.base import clock
from ethostream.services.base.wording import counted, titled
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import Input, read_files
from ethostream.streams.core.records import FIXES

MOST_SHOWN = 5


def read_and_report(paths: Sequence[Path], options: ReadOptions) -> Input:
    given = read_files(paths, clock.now(), options)
    for rejection in given.rejections[:MOST_SHOWN]:
        print(titled("Rejected", f"{rejection.source}, line {rejection.row}: {rejection.reason}"))
    if (more := len(given.rejections) - MOST_SHOWN) > 0:
        print(titled("Rejected", f"{counted(more, 'more row')}; `ethostream inspect` gives the reasons"))
    if undeployed := int(given.records[FIXES.name]["undeployed"].sum()):
        print(titled("Note", f"Left out as outside any deployment: {counted(undeployed, 'fix', 'fixes')}."))
    for note in given.notes:
        print(titled("Note", note))
    return given
