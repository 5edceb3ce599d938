"""What is listed in the place of a record that was not used."""

from typing import NamedTuple


class Rejection(NamedTuple):
    """Something that came in and was not used, with the reason."""

    source: str
    row: int
    """The line in a file, else 0."""
    reason: str
    content: str | None = None
    """What arrived, where no file keeps it."""
    animal: int | None = None
    name: str | None = None
    """The text behind `animal`, where no record may have made it known."""
    identity: str | None = None
    """What makes it the same rejection wherever it comes from, such as a row's values in each file that has the row."""
