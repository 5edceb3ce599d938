"""How a file is made of a population's parts, which are in memory one at a time."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Protocol

import polars as pl

from ethostream.services.base.shelf import LongTable
from ethostream.services.results.source import Part


class Gatherer(Protocol):
    """What makes files of a population's parts, which it is given in turn."""

    def add(self, part: Part) -> None: ...

    def files(self) -> Mapping[str, pl.DataFrame | LongTable | str]: ...


class LongTables:
    """The gatherer of tables in which each animal has rows of its own."""

    def __init__(self, make: Callable[[Part], Mapping[str, pl.DataFrame]]) -> None:
        self.make, self.tables = make, defaultdict[str, LongTable](LongTable)

    def add(self, part: Part) -> None:
        for name, piece in self.make(part).items():
            self.tables[name].append(piece)

    def files(self) -> dict[str, LongTable]:
        return self.tables
