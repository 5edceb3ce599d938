"""A wall clock that a test can step, for the processes that it starts."""

import struct
from pathlib import Path


class WrongClock:
    def __init__(self, folder):
        self.file = folder / "clock-offset"
        self.file.write_bytes(bytes(8))
        self.environment = {"PYTHONPATH": str(Path(__file__).with_name("clock")), "CLOCK_OFFSET_FILE": str(self.file)}

    def set(self, ahead):
        """Put it so many microseconds ahead of the true time."""
        with self.file.open("r+b") as file:
            file.write(struct.pack("q", 1000 * ahead))
