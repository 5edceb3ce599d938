"""Our own JSON for each kind of record. Every other live format is translated into it."""

from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, create_model, model_validator

from ethostream.services.base.clock import Time
from ethostream.services.base.strict import Device, Name, Strict
from ethostream.services.inputs.records.motion import MotionReadings
from ethostream.streams.core.records import MOTION, RECORD_STREAMS, RecordField, RecordStream
from ethostream.streams.core.validation import WORDS, not_one_of


class Item(Strict):
    """One record as JSON. It names its animal, its device, or both. Keys that are not known are passed over."""

    model_config = ConfigDict(extra="ignore")

    animal: Name | None = None
    device: Device | None = None
    time: Time

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if not self.animal and not self.device:
            raise ValueError("animal is missing")
        return self


class MotionReport(MotionReadings, Item):
    """A sample, a burst of samples, or a count."""


def _item_of(stream: RecordStream) -> type[Item]:
    if stream is MOTION:
        return MotionReport
    fields: dict[str, Any] = {each.name: _field(stream, each) for each in stream.fields if not each.derived}
    if stream.is_span:
        instant = ["time"] if stream.may_be_instant else []
        for name, key in (("time", "start"), ("end", "end")):
            fields[name] = Time, Field(validation_alias=AliasChoices(key, *instant))
    return create_model(stream.noun.title().replace(" ", ""), __base__=Item, **fields)


def _field(stream: RecordStream, field: RecordField) -> tuple[Any, Any]:
    """The type and the settings of one key. A coordinate must be there, but is null in a sign of life."""
    default = ... if field.required or field.name in stream.identity else field.default
    if field.words:
        spellings = AliasChoices(field.name, *filter(None, [field.other_spelling]))
        return Annotated[str, BeforeValidator(partial(_word, field))], Field(default, validation_alias=spellings)
    if not field.limits:
        return Name | None, None
    number = float if np.dtype(field.dtype).kind == "f" else int
    described = Field(default, json_schema_extra={"minimum": field.limits[0], "maximum": field.limits[1]})
    tidy = _flag_as_number if field.name == "mortality" else _missing_as_none
    return number if field.required else Annotated[number | None, BeforeValidator(tidy)], described


def _flag_as_number(value: object) -> object:
    word = str(value).lower()
    return int(word in ("true", "yes")) if word in ("true", "yes", "false", "no") else _missing_as_none(value)


def _missing_as_none(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("is not a number")
    return None if value != value or value in ("", "NA") else value


def _word(field: RecordField, value: object) -> str:
    word = "" if value is None else str(value).strip().lower()
    if word not in WORDS[field.name] and (word or field.required):
        raise ValueError(not_one_of(field.name))
    return WORDS[field.name].get(word, "")


ITEMS = {name: _item_of(stream) for name, stream in RECORD_STREAMS.items()}
