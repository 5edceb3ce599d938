"""Existing stores hold these numbers, so a change to one changes what their rows mean."""

from ethostream.models import fix_error
from ethostream.models.alerts import signals, stillness
from ethostream.models.behaviour import windows
from ethostream.models.behaviour.parameters import BEHAVIOURS, FORAGING, RESTING, WALKING
from ethostream.models.smoothing.parameters import MOST_GAITS
from ethostream.models.smoothing.pending import HYPOTHESES, JUMP, WILD
from ethostream.models.states.parameters import DIRECTED, INACTIVE, RESIDENT, STATES


def test_behaviours_keep_their_numbers():
    assert (WALKING, FORAGING, RESTING) == (0, 1, 2)
    assert BEHAVIOURS == ("walking", "foraging", "resting")


def test_motion_sensors_and_their_verdicts_keep_their_numbers():
    assert (windows.NO_SENSOR, windows.SAMPLES, windows.COUNTS) == (0, 1, 2)
    assert (signals.ACTIVE, signals.QUIET, signals.DOWN, stillness.BY_FLAG, stillness.BY_SENSOR) == (1, 2, 3, 1, 2)


def test_states_keep_their_numbers():
    assert (DIRECTED, RESIDENT, INACTIVE) == (0, 1, 2)
    assert STATES == ("directed", "resident", "inactive")


def test_kinds_of_error_keep_their_numbers():
    assert (fix_error.GPS, fix_error.ARGOS_ELLIPSE, fix_error.FIRST_ARGOS_CLASS) == (0, 1, 2)
    assert fix_error.ARGOS_CLASS_KINDS == {b"3": 2, b"2": 3, b"1": 4, b"0": 5, b"A": 6, b"B": 7}


def test_the_smoothers_hypotheses_keep_their_numbers():
    assert (MOST_GAITS, WILD, JUMP, HYPOTHESES) == (3, 3, 6, 7)
