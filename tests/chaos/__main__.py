"""`make chaos`"""

import argparse
import os
import shutil
import signal
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from ethostream.services.pipeline.topology import PUBLISHER, STAGES
from tests.chaos import faults
from tests.chaos.trial import run_trial

parser = argparse.ArgumentParser(
    description="Break a deployment under load, and compare its results with a calm one's."
)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--cattle", type=int, default=20)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--workers", type=int, default=2, help="that share the stages; 0 for the embedded engine on SQLite")
parser.add_argument("--only", choices=[kind.__name__ for kind in faults.ON_KAFKA], help="one kind of fault")
options = parser.parse_args()
if os.geteuid():
    parser.error("it needs root, to mount the small disk that it fills")

stages = (*STAGES, PUBLISHER)
crews = [stages[first :: options.workers] for first in range(options.workers)]
kinds = (*faults.ON_KAFKA, faults.kill_worker, faults.add_or_remove_worker) if crews else faults.EMBEDDED
kinds = [kind for kind in kinds if options.only in (None, kind.__name__)]
chosen = np.random.default_rng(options.seed).permutation(np.resize(np.array(kinds), options.faults))
signal.signal(signal.SIGTERM, signal.default_int_handler)
folder = Path(tempfile.mkdtemp(prefix="ethostream-chaos-"))
print(f"Logs are in {folder}, which is kept if the trial fails.")
tell = partial(print, flush=True)
recoveries, records = run_trial(folder, list(chosen), crews, options.cattle, options.seed, "3g", tell)
shutil.rmtree(folder)

print(f"\nAfter {options.faults} faults and {records:,} acknowledged records, the exports equal a calm run's.\n")
print(f"{'Fault':32} Times  Seconds until all stages flow: median, longest")
for name, seconds in sorted(recoveries.items()):
    print(f"{name.replace('_', ' '):32} {len(seconds):5}  {statistics.median(seconds):4.0f} {max(seconds):4.0f}")
