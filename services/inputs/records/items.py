"""Our own JSON. Every other live format is translated into it, so all are checked in one place."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self
from unicodedata import normalize

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ethostream.models.parameters import DAY
from ethostream.services.base.clock import Time
from ethostream.services.inputs.files.conversion import LONGEST_NAME, RANGES, WORDS
from ethostream.streams.core.records import ACTIVITY, DIVES, FIXES, HAULOUTS, LABELS, LONGEST_SPAN, RecordStream


def _missing_as_none(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("is not a number")
    return None if value != value or value in ("", "NA") else value


def _within(field: str) -> Any:
    return Field(ge=RANGES[field][0], le=RANGES[field][1])


def _word(field: str) -> Callable[[object], str]:
    def translate(value: object) -> str:
        word = "" if value is None else str(value).strip().lower()
        if word not in WORDS[field] and (word or field == "behaviour"):
            raise ValueError(f"is none of {', '.join(dict.fromkeys(WORDS[field].values()))}")
        return WORDS[field].get(word, "")

    return translate


def same_case_for_euis(name: str) -> str:
    """Servers write a LoRaWAN device's EUI in either case."""
    return name.upper() if re.fullmatch(r"[0-9a-fA-F]{16}", name) else name


Blank = BeforeValidator(_missing_as_none)
Name = Annotated[
    str,
    Field(min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00]*$"),
    AfterValidator(lambda name: normalize("NFC", name)),
]
Device = Annotated[Name, AfterValidator(same_case_for_euis)]


class Strict(BaseModel):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False, extra="forbid"
    )


class Item(Strict):
    """It names its animal, its device, or both. Keys that are not known are passed over."""

    model_config = ConfigDict(extra="ignore")
    stream: ClassVar[RecordStream]

    animal: Name | None = None
    device: Device | None = None
    time: Time

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if not self.animal and not self.device:
            raise ValueError("animal is missing")
        return self


class Fix(Item):
    """With `lon` and `lat` null, it is a sign of life."""

    stream = FIXES

    lon: Annotated[Annotated[float, _within("lon")] | None, Blank]
    lat: Annotated[Annotated[float, _within("lat")] | None, Blank]
    accuracy_m: Annotated[Annotated[float, _within("accuracy_m")] | None, Blank] = None
    hdop: Annotated[Annotated[float, _within("hdop")] | None, Blank] = None
    satellites: Annotated[Annotated[int, _within("satellites")] | None, Blank] = None
    argos_class: Annotated[str, BeforeValidator(_word("argos_class"))] = "G"
    semi_major_m: Annotated[Annotated[float, _within("semi_major_m")] | None, Blank] = None
    semi_minor_m: Annotated[Annotated[float, _within("semi_minor_m")] | None, Blank] = None
    orientation_deg: Annotated[Annotated[float, _within("orientation_deg")] | None, Blank] = None
    battery_v: Annotated[Annotated[float, _within("battery_v")] | None, Blank] = None
    battery_pct: Annotated[Annotated[float, _within("battery_pct")] | None, Blank] = None
    location_id: Name | None = None
    revision: Annotated[Annotated[int, Field(ge=0, le=10**9)] | None, Blank] = None


class Span(Item):
    time: Time = Field(alias="start")
    end: Time

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.end < self.time:
            raise ValueError("it ends before it starts")
        if self.end - self.time > LONGEST_SPAN:
            raise ValueError(f"it lasts more than {LONGEST_SPAN // DAY} days")
        return self


class Haulout(Span):
    stream = HAULOUTS

    first_number: Annotated[Annotated[float, _within("first_number")] | None, Blank] = None
    last_number: Annotated[Annotated[float, _within("last_number")] | None, Blank] = None


class Dive(Span):
    stream = DIVES

    dive_fraction: Annotated[float, _within("dive_fraction")]


class Activity(Span):
    stream = ACTIVITY

    inactive_fraction: Annotated[float, _within("inactive_fraction")]


class Label(Span):
    """It has `start` and `end`, or one `time`."""

    stream = LABELS

    time: Time = Field(validation_alias=AliasChoices("start", "time"))
    end: Time = Field(validation_alias=AliasChoices("end", "time"))
    behaviour: Annotated[str, BeforeValidator(_word("behaviour"))] = Field(
        validation_alias=AliasChoices("behaviour", "behavior")
    )


ITEMS: dict[str, type[Item]] = {kind.stream.name: kind for kind in (Fix, Haulout, Dive, Activity, Label)}
