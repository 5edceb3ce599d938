import os

import pytest

from ethostream.services.pipeline.topology import PUBLISHER, STAGES
from tests.chaos import faults
from tests.chaos.trial import run_trial
from tests.support.broker import need

LEFT_TO_THE_LONG_TRIALS = faults.freeze_worker, faults.cut_off_broker, faults.set_clock_two_hours_back


def test_faults_of_each_kind_change_no_result_and_lose_no_record(tmp_path):
    need("a real Kafka broker", "java", "mvn")
    if os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mounting a disk to fill needs root")
    kinds = [fault for fault in faults.ON_KAFKA if fault not in LEFT_TO_THE_LONG_TRIALS]
    kinds.insert(kinds.index(faults.kill_broker), faults.add_or_remove_worker)
    crews = [STAGES[::2], (*STAGES[1::2], PUBLISHER)]
    _, records = run_trial(tmp_path, kinds, crews, cattle=6, seed=0, disk_size="600m")
    assert records > 300
