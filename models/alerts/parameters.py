"""What a profile says about alerts. A kind whose table is `false` is off, and so are most that are missing."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from ethostream.models.parameters import DAY, Duration, Parameters, Positive, Share

Ratio = Annotated[float, Field(gt=1)]


class FenceParameters(Parameters):
    """When an animal counts as over a fence."""

    margin_m: Positive
    """A fix counts when it is this far over the fence, and further than its own uncertainty."""
    far_m: Positive
    """With slow collars, one good fix this far over is enough."""
    top_speed_m_s: Positive
    """A fix that needs more is taken for wild until another agrees with it."""


class ImmobileParameters(Parameters):
    """When an animal counts as not moving."""

    radius_m: Positive
    """It is widened, to at most twice this, for a device that scatters more."""
    by_day: Duration
    """This much daylight without moving opens the alert..."""
    at_all: Duration
    """...and so does this much time, unless such animals are known to stay as long and walk away."""
    at_most: Duration | None = None
    """No habit makes it wait longer away from home. By default `at_all`, so that only `by_day` is stretched."""
    at_home: Duration = 3 * DAY
    """The least in housing, in company, or where its group habitually rests."""
    at_first: Duration | None = None
    """The least for a new animal of unknown habits. It falls to `at_all` as the animal is watched."""
    least_fixes: Annotated[int, Field(ge=3)] = 8
    still_sensor: Duration | None = None
    """So long without any movement of a motion sensor opens it, wherever the animal is. By default `at_all` / 4."""

    @property
    def sensor_wait(self) -> int:
        return self.still_sensor or self.at_all // 4

    @property
    def longest_wait(self) -> int:
        return self.at_most or self.at_all


class SilentParameters(Parameters):
    """When a device counts as silent."""

    shortest: Duration
    """No shorter silence counts, however regular the device."""


class NoFixParameters(Parameters):
    """When a device that is heard counts as giving no position."""

    shortest: Duration | None = None
    """By default twice the shortest silence."""


class ConfinedParameters(Parameters):
    """When an animal counts as keeping to a far smaller area than usual."""

    ratio: Ratio = 6
    """Its usual spread over 32 hours is this many times its present one."""


class BatteryParameters(Parameters):
    """When a battery counts as low."""

    percent: Annotated[float, Field(ge=0, le=100)] = 15
    volts: Annotated[float, Field(ge=0)] = 0
    """With 0, a device that gives only volts is held against its own highest reading."""


class RunningParameters(Parameters):
    """When an animal counts as running at night."""

    speed_m_s: Positive


class ActivityParameters(Parameters):
    """The ratios by which a day must differ, both from the animal's own usual and from the herd's change that day.

    They are the least: an animal whose days vary more must differ by more.
    """

    low_ratio: Ratio
    high_ratio: Ratio


class SeparatedParameters(Parameters):
    """When an animal counts as apart from its group."""

    least_m: Positive
    ratio: Ratio
    """Times the usual distance between neighbours in its group."""
    lasting: Duration


class OffPatternParameters(Parameters):
    """When a stay counts as too long for its place on a route."""

    ratio: Ratio
    """Times the longest stay of the others at that stage."""


class AlertParameters(Parameters):
    """The `alerts` table of a profile."""

    fence: FenceParameters | None = None
    immobile: ImmobileParameters | None = None
    silent: SilentParameters | None = None
    no_fix: NoFixParameters | None = None
    """Unless it is stated, it is on where `silent` is."""
    confined: ConfinedParameters | None = None
    """Unless it is stated, it is on where `activity` is."""
    battery: BatteryParameters | None = None
    running: RunningParameters | None = None
    activity: ActivityParameters | None = None
    separated: SeparatedParameters | None = None
    off_pattern: OffPatternParameters | None = None
    urgent: tuple[Literal["fence", "immobile", "running", "silent", "battery", "no_fix", "confined"], ...] = ()
    together: Annotated[int, Field(ge=2)] = 3
    """So many animals of a group over a fence at once, or running at night, confirm each other..."""
    running_share: Share = 0.25
    """...where running also takes this share of the group."""
    window: Duration
    """How far back comparisons within the herd are made, and revised."""

    @model_validator(mode="before")
    @classmethod
    def _false_is_off(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        implied: dict[str, Any] = {
            kind: {} for kind, beside in (("no_fix", "silent"), ("confined", "activity")) if given.get(beside)
        }
        return {key: value for key, value in (implied | given).items() if value is not False}
