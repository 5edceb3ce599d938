"""Every kind of alert, each declared once. The API, mutes, receivers and messages follow from this.

A code is stored in the watch's transitions and indexes its state, so it never changes and is never used again.
"""

import math
from typing import TYPE_CHECKING, Literal, NamedTuple


class AlertKind(NamedTuple):
    """What the rest of the product needs to know of one kind of alert."""

    code: int
    name: str
    headline: str
    """What a message says that the animal is."""
    one_cause_within_m: float = math.inf
    """Alerts that begin together and nearer than this share a message."""
    earthranger_type: str | None = None
    earthranger_all_clear: str | None = None
    advice: str | None = None
    """For reminders and digests."""
    of_population: bool = False
    """Whether it is about no one animal. Such an alert is told at once, and only once."""


KINDS: dict[str, AlertKind] = {}


def _declare(kind: AlertKind) -> int:
    """Add a kind and give its code, which is all that a compiled rule can use."""
    KINDS[kind.name] = kind
    return kind.code


FENCE = _declare(AlertKind(0, "fence", "over a fence", one_cause_within_m=1000, earthranger_type="geofence_break"))
IMMOBILE = _declare(
    AlertKind(
        1,
        "immobile",
        "not moving",
        one_cause_within_m=0,
        earthranger_type="immobility",
        earthranger_all_clear="immobility_all_clear",
        advice="If an animal has died or lost its collar, give it that fate on its page in the console.",
    )
)
SILENT = _declare(AlertKind(2, "silent", "silent"))
BATTERY = _declare(AlertKind(3, "battery", "low on battery"))
LOW_ACTIVITY = _declare(AlertKind(4, "low_activity", "unusually quiet"))
HIGH_ACTIVITY = _declare(AlertKind(5, "high_activity", "unusually active"))
SEPARATED = _declare(AlertKind(6, "separated", "apart from the herd"))
OFF_PATTERN = _declare(AlertKind(7, "off_pattern", "off the usual pattern"))
NO_FIX = _declare(AlertKind(10, "no_fix", "without a new position"))
CONFINED = _declare(AlertKind(11, "confined", "keeping to a small area", one_cause_within_m=1000))
OUTAGE = _declare(AlertKind(16, "outage", "out of contact with all collars", of_population=True))
DOWNTIME = _declare(AlertKind(17, "downtime", "the service was away", of_population=True))

# Hints, which are no alerts until they are held against the group: one fix over a fence, one animal running at night,
# a rest of ordinary length, a long one, and a range that has narrowed.
OVER_FENCE, RUNNING, RESTING, STILL, NARROWED = 8, 9, 12, 13, 14
MORTALITY = 15
"""The tag's own flag, or a motion sensor that lies still. It opens `immobile`."""
SIGNALS = 16
"""The room in the watch's state: the codes that its rules switch are below this."""

KIND_NAMES = {kind.code: name for name, kind in KINDS.items()}
if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[tuple(KINDS)]
