"""What a profile says about alerts. A kind whose table is missing, or `false`, is off."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from ethostream.models.parameters import Duration, Parameters, Positive, Share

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
    by_day: Duration
    """This much daylight without moving opens the alert..."""
    at_all: Duration
    """...and so does this much time."""


class SilentParameters(Parameters):
    """When a device counts as silent."""

    shortest: Duration
    """No shorter silence counts, however regular the device."""


class BatteryParameters(Parameters):
    """When a battery counts as low."""

    percent: Annotated[float, Field(ge=0, le=100)] = 15
    volts: Annotated[float, Field(ge=0)] = 0
    """Cells differ too much for a default."""


class RunningParameters(Parameters):
    """When an animal counts as running at night."""

    speed_m_s: Positive


class ActivityParameters(Parameters):
    """The ratios by which a day must differ, both from the animal's own usual and from the herd's change that day."""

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
    battery: BatteryParameters | None = None
    running: RunningParameters | None = None
    activity: ActivityParameters | None = None
    separated: SeparatedParameters | None = None
    off_pattern: OffPatternParameters | None = None
    urgent: tuple[Literal["fence", "immobile", "running", "silent", "battery"], ...] = ()
    together: Annotated[int, Field(ge=2)] = 3
    """So many animals of a group over a fence at once, or running at night, confirm each other..."""
    running_share: Share = 0.25
    """...where running also takes this share of the group."""
    window: Duration
    """How far back comparisons within the herd are made, and revised."""

    @model_validator(mode="before")
    @classmethod
    def _false_is_off(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not False} if isinstance(given, dict) else given
