"""A motion sensor's windows and their features, on signals whose answer is known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ethostream.models.behaviour import scores
from ethostream.models.behaviour.motion_features import BAND_EDGES_HZ, OF_SAMPLES, describe_samples
from ethostream.models.behaviour.parameters import RESTING
from ethostream.models.parameters import SECOND
from ethostream.services.pipeline.motion import MotionStage
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.records import MOTION
from ethostream.streams.core.rows import join
from ethostream.streams.core.samples import unpack
from ethostream.streams.core.stage import run_whole
from tests.support.sensors import accelerometer, counter, routine, sampled, torn

UP = np.array([0, 0, 1.0])


def windows_of(*records):
    return run_whole(MotionStage(None), deduplicate(MOTION, join(records)))


def seconds(windows):
    return [((start - START) / SECOND, (end - START) / SECOND) for start, end in windows[["time", "end"]].tolist()]


def described(samples):
    out = np.zeros(len(OF_SAMPLES), np.float32)
    describe_samples(SECOND // 10 * np.arange(len(samples)), samples.T.copy(), out, np.zeros(3))
    return dict(zip(OF_SAMPLES, out.tolist(), strict=True))


def shaken(seed, count=100):
    rng = np.random.default_rng(seed)
    return UP + rng.normal(0, [0.2, 0.1, 0.05], (count, 3)) + np.cumsum(rng.normal(0, 0.02, (count, 3)), axis=0)


def stepping(rate_hz, length_s=10):
    return UP * (1 + 0.3 * np.sin(2 * np.pi * 1.9 * np.arange(rate_hz * length_s) / rate_hz))[:, None]


@pytest.mark.parametrize("seed", range(3))
def test_the_features_are_those_of_plain_formulas(seed):
    samples, found = shaken(seed), described(shaken(seed))
    gravity = np.array([samples[max(at - 10, 0) : at + 11].mean(axis=0) for at in range(100)])
    sizes = np.linalg.norm(gravity, axis=1)
    down, dynamic = gravity / sizes[:, None], (samples - gravity) / sizes.mean()
    vertical, lengths = (dynamic * down).sum(axis=1, keepdims=True), np.linalg.norm(dynamic, axis=1)
    horizontal = dynamic - vertical * down
    variances = np.linalg.eigvalsh(horizontal.T @ horizontal)
    expected = {
        "vedba_g": lengths.mean(),
        "norm_sd_g": np.linalg.norm(samples, axis=1).std() / sizes.mean(),
        "jerk_g_per_s": 10 * np.linalg.norm(np.diff(samples, axis=0), axis=1).mean() / sizes.mean(),
        "vertical_power": (vertical**2).sum() / (dynamic**2).sum(),
        "unevenness": lengths.std() / lengths.mean(),
        "tilt_rad": np.sqrt(down.var(axis=0).sum()),
        "sway": pytest.approx(variances[1] / variances[2], abs=0.02),
    }
    # The mean periodogram of all stretches of two seconds, as they slide in and out, is the same spectrum.
    hertz = (np.arange(2000) + 0.5) / 400
    waves = np.exp(2j * np.pi * np.outer(np.arange(20), hertz) / 10)
    for part, signal in (("vertical", vertical), ("horizontal", horizontal)):
        stretches = np.lib.stride_tricks.sliding_window_view(np.pad(signal, ((19, 19), (0, 0))), 20, axis=0)
        power = (np.abs(stretches @ waves) ** 2).sum(axis=(0, 1))
        shares = np.histogram(hertz, BAND_EDGES_HZ, weights=power)[0] / power.sum()
        expected |= {f"{part}_band_{band}": share for band, share in enumerate(shares, 1)}
    sway = expected.pop("sway")
    assert found.pop("sway") == sway
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_no_feature_depends_on_how_the_collar_sits_or_on_its_gain(seed):
    rng = np.random.default_rng(seed)
    turned = Rotation.from_quat(rng.normal(size=4)).apply(shaken(seed)) * rng.uniform(0.5, 2) * rng.choice([-1, 1])
    assert described(turned) == pytest.approx(described(shaken(seed)), rel=1e-4)


@pytest.mark.parametrize("rate_hz", [20, 25, 50, 100])
def test_a_faster_sensor_gives_much_the_same_window(rate_hz):
    (fast,), (slow,) = (windows_of(sampled(stepping(rate), rate)) for rate in (rate_hz, 10))
    assert fast["level"] == pytest.approx(slow["level"], rel=0.08)
    assert fast["motion"][-10:-5] == pytest.approx(slow["motion"][-10:-5], abs=0.03)


def test_runs_are_cut_every_ten_seconds_and_a_short_rest_joins_the_last_window():
    runs = sampled(stepping(10, 34), start_s=3), sampled(stepping(10, 16), start_s=60), sampled([UP] * 4, start_s=90)
    assert seconds(windows_of(*runs)) == [(3, 13), (13, 23), (23, 37), (60, 70), (70, 76)]


def test_a_burst_stands_for_the_time_to_the_next_only_on_a_schedule():
    starts = [0, 300, 600, 900, 1800, 2100]
    bursts = windows_of(*(sampled(stepping(10, 4), start_s=start) for start in starts))
    assert seconds(bursts) == [(0, 4), (300, 600), (600, 900), (900, 1200), (1800, 2100), (2100, 2104)]
    clips = windows_of(*(sampled(stepping(10, 3 + index), start_s=start) for index, start in enumerate(starts)))
    assert [end - start for start, end in seconds(clips)] == [3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("seed", range(3))
def test_samples_come_back_whole_however_they_were_packed(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(-32_000, 32_001, (700, 3)) * (rng.random((700, 1)) < 0.8)
    records = sampled(values / 1000, rate_hz=40, start_s=3.3)
    samples = unpack(deduplicate(MOTION, torn(records, rng)))
    assert samples["milli_g"].tolist() == values.tolist()
    assert samples["time"].tolist() == (START + 3_300_000 + 25_000 * np.arange(700)).tolist()


@pytest.mark.parametrize("unit", [0.001, 1, 5000])
def test_counts_in_any_unit_tell_rest_once_the_sensor_has_shown_its_range(unit):
    hours = np.arange(0, 48, 1 / 12)
    windows = windows_of(counter("a", hours, unit=unit))
    resting, known = windows["chances"][:, RESTING], hours[1:] > 8.1
    assert np.isnan(resting[hours[1:] < 8]).all()
    assert ((resting > 0.5) == (routine(hours[1:] - 1e-6) == RESTING))[known].all()


def test_a_counter_that_never_changes_says_nothing():
    assert np.isnan(windows_of(counter("a", np.arange(0, 48, 0.25), unit=0))["chances"]).all()


def test_a_running_total_gives_its_rises_and_survives_a_restart():
    totals = counter("a", np.array([0, 1, 3, 4, 5]) / 6, field="activity_total")
    totals["activity_total"] = [500, 600, 1000, 20, 70]
    windows = windows_of(totals)
    assert (seconds(windows), windows["level"].tolist()) == ([(0, 600), (600, 1800), (2400, 3000)], [10, 20, 5])


def test_a_count_after_lost_ones_is_of_the_usual_period():
    assert seconds(windows_of(counter("a", np.array([0, 1, 2, 9]) / 12))) == [(0, 300), (300, 600), (2400, 2700)]


def test_a_noisy_sensor_is_not_taken_for_a_living_animal_once_its_noise_is_known():
    rng = np.random.default_rng(0)
    windows = windows_of(*(sampled(UP + rng.normal(0, 0.03, (40, 3)), start_s=600 * at) for at in range(80)))
    assert windows["moved"][:40].all()
    assert not windows["moved"][55:].any()


def test_of_two_devices_on_one_animal_one_is_read_at_a_time():
    hours = np.arange(0, 2, 1 / 12)
    collar, tag = accelerometer("a", hours), accelerometer("a", np.r_[hours + 1 / 24, 4])
    collar["device"], tag["device"] = 1, 2
    starts = [start for start, _ in seconds(windows_of(collar, tag))]
    assert starts == [*range(0, 7200, 300), 4 * 3600]


def test_chances_that_come_true_as_often_as_they_say_are_calibrated():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([0.5, 2, 1], 20_000)
    truths = (rng.random((len(chances), 1)) > chances.cumsum(axis=1)).sum(axis=1)
    bold = chances**3 / (chances**3).sum(axis=1, keepdims=True)
    honest, overconfident = scores.calibration(truths, chances), scores.calibration(truths, bold)
    assert honest.error < 0.01 < 0.1 < overconfident.error
    assert honest.log_loss == pytest.approx(-(chances * np.log(chances)).sum(axis=1).mean(), abs=0.02)
