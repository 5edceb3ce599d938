"""The stages' and jobs' names, in the order of the chain."""

from ethostream.streams.core.stage import INTAKE

WATCH, SMOOTHER, CLASSIFIER, HAULOUT_COUNTER = "watch", "smoother", "classifier", "haulouts"
TRACKER, SPOT_FINDER, DIARY = "tracker", "spots", "diary"
ALERTS, PATTERNS, HERD = JOBS = "alerts", "patterns", "herd"
STAGES = (INTAKE, WATCH, SMOOTHER, CLASSIFIER, HAULOUT_COUNTER, TRACKER, SPOT_FINDER, DIARY, *JOBS)
PUBLISHER = "publisher"
"""On Kafka, it copies the stages' results to JSON topics."""
