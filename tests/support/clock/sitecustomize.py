"""Sets the wall clock of any Python process that has this folder on its path. The monotonic one goes on as it is."""

import mmap
import os
import time
from pathlib import Path

with Path(os.environ["CLOCK_OFFSET_FILE"]).open("rb") as file:
    offset_ns = memoryview(mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)).cast("q")
true_time_ns = time.time_ns
time.time_ns = lambda: true_time_ns() + offset_ns[0]
time.time = lambda: time.time_ns() / 1e9
