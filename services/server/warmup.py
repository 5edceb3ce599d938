"""Compiles the stages' kernels before there is work, as a stage holds the store's lock while it runs."""

import gc

import numpy as np

from ethostream.models.parameters import MINUTE, SECOND
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.profiles import load_profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES, MOTION, RECORD_STREAMS
from ethostream.streams.core.samples import pack
from ethostream.streams.core.stage import run_whole


def warm_up() -> None:
    streams = {name: stream.blank() for name, stream in RECORD_STREAMS.items()}
    fixes = streams[FIXES.name] = FIXES.blank(60)
    fixes["time"], fixes["lon"], fixes["lat"] = MINUTE * np.arange(len(fixes)), 1.0, 1.0
    times = SECOND // 10 * np.arange(200)
    streams[MOTION.name] = pack(0 * times, 0 * times, times + MINUTE, np.ones((len(times), 3)))
    for stage in plan_for(PopulationConfig(0, "", load_profile("cattle").model_dump_json(), {})).stages.values():
        streams[stage.output.name] = run_whole(stage, streams[stage.source.name], streams)
        stage.latest([np.zeros(1, dtype) for dtype in stage.layout], np.zeros(1, np.int64))
    # Else each full collection goes through all that the libraries have made, while records wait.
    gc.freeze()
