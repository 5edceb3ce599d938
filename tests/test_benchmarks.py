"""The speed benchmarks still run. At this size their verdicts mean nothing, and none is checked."""

import numpy as np

from benchmarks import live_service, long_feed, motion, plain_pipeline
from benchmarks.farms import Farm
from ethostream.models.parameters import HOUR
from ethostream.services.base import clock
from tests.support.command import read_csv, succeeds


def verdicts(capsys):
    return [line for line in capsys.readouterr().out.splitlines() if "(bar: " in line]


def test_the_live_service_is_measured(capsys):
    live_service.main(kafka=False, collars=40, history=2, minutes=1, batch=10, minute_s=0.2)
    found = verdicts(capsys)
    assert len(found) == 4
    assert "0 requests refused" in found[0]
    assert "inf" not in found[2]


def test_a_long_feed_is_measured(capsys):
    long_feed.main(animals=2, minutes=3)
    assert len(verdicts(capsys)) == 4


def test_a_farms_files_are_read_whole_and_reach_up_to_the_present(tmp_path):
    Farm(animals=3, days=2).write(tmp_path)
    times = [clock.parse_time(row["time"]) for row in read_csv(tmp_path / "fixes.csv")]
    assert 0.95 < len(times) / (3 * 2 * 96) <= 1
    assert clock.now() - HOUR < max(times) <= clock.now()
    files = [tmp_path / f"{name}.csv" for name in ("fixes", "animals", "labels")]
    assert "rejected" not in succeeds("inspect", *files).replace("0 rejected", "")


def test_the_days_of_samples_are_whole(tmp_path):
    rows = read_csv(motion.write_samples(tmp_path / "samples.csv", days=1 / 720))
    assert (len(rows), rows[-1]["time"]) == (1200, "2024-05-13T00:01:59.900Z")


def test_the_plain_build_does_real_work(tmp_path):
    succeeds("simulate", "cattle", "--animals", 1, "--days", 0.4, "--out", tmp_path)
    plain_pipeline.main(tmp_path / "fixes.csv", tmp_path / "labels.csv", tmp_path / "out")
    truth, raw, smoothed = (
        np.array([float(row["lat"]) for row in read_csv(tmp_path / file)][:500])
        for file in ("truth/positions.csv", "fixes.csv", "out/positions.csv")
    )
    assert np.median(abs(smoothed - truth)) < 0.9 * np.median(abs(raw - truth))
    assert all(read_csv(tmp_path / "out" / f"{table}.csv") for table in ("behaviour", "states", "spots", "hours"))
