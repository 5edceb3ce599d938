"""Plain text tables."""

import math
from collections.abc import Iterator, Sequence

Cell = str | int | float


def table(rows: Sequence[Sequence[Cell]]) -> Iterator[str]:
    """The first column is set to the left and the others to the right. A missing figure is a dash."""
    cells = [[_text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return "-" if math.isnan(cell) else f"{cell:.2f}"
    return cell if isinstance(cell, str) else f"{cell:,}"
