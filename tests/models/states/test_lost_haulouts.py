import numpy as np
import pytest

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.inputs.files.reader import read_files
from ethostream.services.learning.states import with_spells
from ethostream.services.pipeline.haulouts import SPELLS
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START, spans
from ethostream.streams.core.records import ACTIVITY, HAULOUTS, LONGEST_SPAN
from ethostream.streams.core.rows import LATEST
from tests.support.pipeline import Pipeline, assert_same, disordered
from tests.support.seals import colony, filtered
from tests.support.tracks import changed, jitter, track, true_activity

PROFILE = load_profile("seal-haulout")


def haulouts(*rows):
    """Each is its first and last hour, and its first and last number."""
    starts, ends, first, last = np.array(rows, float).T
    return spans(HAULOUTS, "a", START + starts * HOUR, START + ends * HOUR, first_number=first, last_number=last)


def spells(records):
    return with_spells({"haulouts": records}, PROFILE.tracker)[SPELLS.name]


@pytest.mark.parametrize(
    ("last", "following", "lost"),
    [(3, 4, 0), (7, 0, 0), (3, 6, 2), (6, 1, 2), (40, 52, 11), (40, 0, 0), (np.nan, 5, 0), (-1, 5, 0)],
)
def test_the_counter_tells_how_many_were_lost(last, following, lost):
    (spell,) = spells(haulouts((0, 6, last - 1, last), (30, 36, following, following)))
    assert (spell["time"], spell["end"]) == (START + 6 * HOUR, START + 30 * HOUR)
    assert (spell["lost"], spell["share"] > 0) == (lost, lost > 0)


def test_haulouts_that_overlap_leave_no_spell_and_months_at_sea_are_cut_up():
    found = spells(haulouts((0, 9, 0, 0), (2, 4, 0, 0), (8, 12, 1, 1), (6000, 6001, 2, 2)))
    assert found["time"].tolist() == [START + 12 * HOUR, *found["end"][:-1]]
    assert (found["end"] - found["time"]).max() <= LONGEST_SPAN
    assert (found["end"][-1], found["lost"].sum()) == (START + 6000 * HOUR, 0)


def test_a_day_that_percent_dry_data_miss_is_a_hole_and_a_haulout_that_both_report_counts_once(tmp_path):
    days = np.delete(np.arange(12), 10) * 24
    borders = START + HOUR * np.column_stack([days, days + 9, days + 24])
    dry_or_wet = spans(ACTIVITY, "a", borders[:, :2].ravel(), borders[:, 1:].ravel(), inactive_fraction=[1, 0] * 11)
    records = {"haulouts": spans(HAULOUTS, "a", *borders[:, :2].T), "activity": dry_or_wet}
    seals = Pipeline(tmp_path / "store", changed(PROFILE, spots=None, patterns=None))
    ancillary = seals.feed(records | {"fixes": track(jitter(24 * 12, 50), 3600)}).rows(STATES)["ancillary"]
    assert ancillary[:40].tolist() == [1, 0.5, 0, 0] * 10
    assert ancillary[40:44] == pytest.approx(9 / 24, abs=0.01)


def test_unreported_time_has_the_usual_share_until_the_next_record_tells(tmp_path):
    seals = Pipeline(tmp_path / "store", changed(PROFILE, spots=None, patterns=None))
    daily = haulouts(*((24 * day, 24 * day + 6, day % 8, day % 8) for day in range(31)))
    seals.feed({"fixes": track(jitter(24 * 40, 50), 3600), "haulouts": daily}, as_of=START)
    steps = seals.rows(STATES)
    assert steps["ancillary"][:121].tolist() == [1, 0, 0, 0] * 30 + [1]
    assert steps["ancillary"][121:] == pytest.approx(0.25, abs=0.01)

    seals.feed({"haulouts": haulouts((24 * 33, 24 * 33 + 6, 7, 7), (24 * 35, 24 * 35 + 6, 1, 1))}, as_of=START)
    ancillary = seals.rows(STATES)["ancillary"]
    assert ancillary[121:133].tolist() == [0] * 11 + [1]
    # One haulout and two spells at sea, each as long as usual.
    assert ancillary[133:140] == pytest.approx(6 / (6 + 2 * 19.5), abs=0.01)


def test_the_inactive_share_survives_the_loss_of_a_third_of_the_records():
    simulation, streams, parameters = colony(1, animals=10, days=120, lost_share=1 / 3)
    parameters = changed(parameters, particles=8, usual_haulout_share=0.5)
    _, steps = filtered(streams, parameters)
    truth = np.mean(true_activity(simulation, steps) == "inactive")
    assert steps["ancillary"].mean() == pytest.approx(truth, abs=0.03)
    streams["haulouts"]["first_number"] = streams["haulouts"]["last_number"] = np.nan
    assert filtered(streams, parameters)[1]["ancillary"].mean() < truth - 0.05


@pytest.mark.parametrize("as_of", [START + 20 * DAY, LATEST])
def test_holes_do_not_depend_on_the_order_of_arrival(tmp_path, as_of):
    simulation, _, parameters = colony(2, animals=3, days=20, lost_share=0.3)
    profile = changed(PROFILE, tracker=changed(parameters, particles=16), spots=None, patterns=None)
    names, rng = simulation.names.values(), np.random.default_rng(2)
    expected = Pipeline(tmp_path / "calm", profile, names).feed(simulation.records, as_of)
    assert expected.rows(SPELLS)["lost"].any()
    rough = Pipeline(tmp_path / "rough", profile, names)
    for stream, rows in disordered(simulation.records, rng, pieces=8):
        rough.submit(stream, rows)
        rough.engine.drain()
        if rng.random() < 0.2:
            rough.restart()
    assert_same(rough.feed({}, as_of).results(), expected.results())


def test_the_weddell_seals_counters_show_338_lost(real_tracks):
    records = read_files([real_tracks / "weddell" / "haulout-smru.csv"], LATEST // 2).records["haulouts"]
    assert spells(records)["lost"].sum() == 338
