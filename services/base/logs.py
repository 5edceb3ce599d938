"""Readable logs on standard error."""

import logging
import time

REPEAT_AFTER_S = 30
# At lower levels these log addresses, which may hold tokens, and a line for every request.
LIBRARY_LEVEL = logging.WARNING


class Seldom(logging.Filter):
    """While a broker is down, its clients log the same lines a hundred times a second."""

    def __init__(self) -> None:
        super().__init__()
        self.last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if record.name.startswith("ethostream") or record.created - self.last.get(place, 0) > REPEAT_AFTER_S:
            self.last[place] = record.created
            return True
        return False


def start_logging() -> None:
    formatter = logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    formatter.converter = time.gmtime
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    handler.addFilter(Seldom())
    logging.basicConfig(level=LIBRARY_LEVEL, handlers=[handler], force=True)
    logging.getLogger("ethostream").setLevel(logging.INFO)
