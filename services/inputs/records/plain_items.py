"""Finds the items of a long list about which there is nothing to say, and makes rows of them column by column.

Any doubt leaves an item to `Arrivals.add`, which alone mends, holds and rejects.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AliasChoices, AwareDatetime, Field, TypeAdapter, ValidationError

from ethostream.services.base.clock import EPOCH, MICROSECOND
from ethostream.services.inputs.records.items import ITEMS
from ethostream.streams.core.records import RecordStream
from ethostream.streams.core.rows import Column, Rows, key_of, take
from ethostream.streams.core.validation import checks_of

_ZONED = TypeAdapter(list[AwareDatetime])
_NUMBERS = {float, int, type(None)}


class PlainItems(NamedTuple):
    """Which items are plain, their rows, and the names behind the rows' keys."""

    which: Column
    rows: Rows
    names: dict[int, str]


def plain_items(stream: RecordStream, items: Sequence[Any], latest: Mapping[str, int]) -> PlainItems:
    """The items that have the keys of the first, and pass every check. `latest` bounds their times."""
    keys = items[0].keys() if type(items[0]) is dict else {}.keys()
    fields = _fields_by_key(stream)
    used = {fields[key]: key for key in keys if key in fields}
    needed = {name for name, field in ITEMS[stream.name].model_fields.items() if field.is_required()}
    if len(used) < len(keys & fields.keys()) or needed - used.keys() or not {"animal", "device"} & used.keys():
        return PlainItems(np.zeros(len(items), bool), stream.blank(), {})
    which = np.array([type(item) is dict and item.keys() == keys for item in items])
    alike = list(compress(items, which))
    rows, plain, names = stream.blank(len(alike)), np.ones(len(alike), bool), dict[int, str]()
    checked: dict[str, Column] = {}
    for field in stream.fields:
        if field.default:
            rows[field.name] = field.default
    for name, key in used.items():
        given, kind = [item[key] for item in alike], stream.dtype[name].kind
        if name in ("time", "end"):
            rows[name] = checked[name] = _times(given)
        elif kind == "f" and set(map(type, given)) <= _NUMBERS:
            checked[name] = _floats(given)
            plain &= np.isfinite(checked[name]) if name in needed else ~np.isinf(checked[name])
        else:
            values, valid = _validated(stream, name, given)
            plain &= valid
            if name in ("animal", "device"):
                named = {value: key_of(value) for value in set(values) if value}
                rows[name] = [named.get(value, 0) for value in values]
                names |= {key: value for value, key in named.items()}
            elif kind == "S":
                rows[name] = [value or "" for value in values]
            elif name == "location_id":
                plain &= np.array([value is None for value in values])
            else:
                checked[name] = _floats(values)
                plain &= ~(checked[name] < 0) & (~np.isnan(checked[name]) | (name not in needed))
    for check in checks_of(checked, latest):
        plain &= ~check.fails
    for name in checked.keys() - {"time", "end"}:
        numbers = checked[name][plain]
        rows[name][plain] = numbers if stream.dtype[name].kind == "f" else np.nan_to_num(numbers)
    rows["animal"] = np.where(rows["animal"], rows["animal"], rows["device"])
    plain &= rows["animal"] != 0
    which[which] = plain
    return PlainItems(which, take(rows, plain), names)


@cache
def _fields_by_key(stream: RecordStream) -> dict[str, str]:
    return {
        str(key): name
        for name, field in ITEMS[stream.name].model_fields.items()
        for key in (field.validation_alias.choices if isinstance(field.validation_alias, AliasChoices) else [name])
    }


@cache
def _column_of(stream: RecordStream, name: str) -> TypeAdapter[list[Any]]:
    """The validator of one key of many items, by the rules for one item."""
    model = ITEMS[stream.name]
    field = model.model_fields[name]
    kind: Any = Annotated[field.annotation, Field(), *field.metadata]
    return TypeAdapter(list[kind], config=model.model_config)


def _validated(stream: RecordStream, name: str, given: list[Any]) -> tuple[list[Any], Column]:
    """The values, with None for those that are not valid, and which are."""
    column, valid = _column_of(stream, name), np.ones(len(given), bool)
    try:
        return column.validate_python(given), valid
    except ValidationError as error:
        valid[[int(problem["loc"][0]) for problem in error.errors()]] = False
    values = iter(column.validate_python(list(compress(given, valid))))
    return [next(values) if is_valid else None for is_valid in valid.tolist()], valid


def _floats(given: list[Any]) -> Column:
    try:
        return np.array(given, float)
    except OverflowError:
        return np.full(len(given), np.inf)


def _times(given: list[Any]) -> Column:
    """Times that name their zone, or are numbers. If any is not, all are before 1970, which no check lets pass."""
    try:
        return np.array([(moment - EPOCH) // MICROSECOND for moment in _ZONED.validate_python(given)], np.int64)
    except ValidationError:
        return np.full(len(given), -1)
