"""What came in one request or one poll: the good items as records, and each other with its reason."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pydantic_core
from pydantic import ValidationError

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from ethostream.services.inputs.records.gateway import Submission
from ethostream.services.inputs.records.items import ITEMS, Item
from ethostream.services.inputs.records.motion import kind_of, motion_records
from ethostream.services.inputs.records.paths import value_at
from ethostream.services.inputs.records.plain_items import plain_items
from ethostream.streams.core.records import FIXES, MOTION, RECORD_STREAMS, RecordStream, location_key
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import Rows, join, key_of, take
from ethostream.streams.core.validation import (
    DISPENSABLE,
    LONGEST_NAME,
    NO_POSITION,
    RANGES,
    UNKNOWN_CLASS,
    checks_of,
    normalise_positions,
)

GPS_ERA = 1024 * 7 * DAY
MENDED_WITHIN = 30 * DAY
CLOCK_SLACK = HOUR
LONGEST_HOLD = 26 * HOUR
"""A clock that is set to the wrong time zone is out by no more."""
FIRST_LIVE_TIME = clock.parse_time("2001-01-01")
LONGEST_CONTENT = 2000
LONG_LIST = 8
"""From so many items on, it is quicker to look for the plain ones first."""
UNKNOWN_TRACKER = "unknown"
"""What a translator gives as a fix's `tracker` if no description fits its payload."""
LEFT_OUT = "; such values are left out, and their records kept"
HELD = "its time is in the future by our clock, so it is held until then"
NEEDS_DESCRIPTION = (
    "its payload is of no known tracker, and counts only as a sign of life until it is described under [[tracker]] "
    "in the feeds file"
)
_SENDERS = (
    "animal|device.uniqueId|device|end_device_ids.device_id|end_device_ids.dev_eui|deviceInfo.deviceName"
    "|deviceInfo.devEui|device_id|deviceid|id|deviceRef"
)

Translator = Callable[[Any, int], Iterable[Mapping[str, Any]]]
"""A function from one message in a maker's format, and the time of its arrival, to fixes in ours."""


class Relayed(dict[str, Any]):
    """A fix in our own JSON, with the time at which the network's server had it."""

    def __init__(self, relayed: int | None, **fix: Any) -> None:
        super().__init__(fix)
        self.relayed = relayed


class Arrivals:
    """The items of one request or one poll, checked one by one."""

    def __init__(self, source: str, *, live: bool = True) -> None:
        """Start with none. Old records that are being imported are not `live`, and their dates are left alone."""
        self.source, self.live, self.received = source, live, clock.now()
        self.latest = {"time": self.received + (LONGEST_HOLD if live else CLOCK_SLACK), "end": self.received + DAY}
        self.items: dict[tuple[str, bool], list[tuple[dict[str, Any], object]]] = defaultdict(list)
        """Their values and what was given, by stream and by whether they are ahead of the present."""
        self.plain: dict[str, list[Rows]] = defaultdict(list)
        self.present = self.received
        """By our clock, or by that of the network's server if it is ahead."""
        self.names: dict[int, str] = {}
        self.rejections: list[Rejection] = []

    def add(self, stream: RecordStream, given: object, **derived: object) -> str | None:
        """Take one item in our own JSON, or give the reason why it is rejected. `derived` are fields that we set."""
        try:
            item, odd = _parse_item(stream, given)
        except ValidationError as error:
            return self.reject(describe(next(filter(_is_fatal, error.errors()))), given)
        values: dict[str, Any] = dict(item.__dict__, animal=item.animal or item.device) | derived
        for field, fails, reason in list(checks_of(values, self.latest)):
            if fails:
                subject = (
                    f'{field} "{float(str(values[field])):.12g}" '
                    if field in RANGES
                    else f"its {field} "
                    if field
                    else ""
                )
                if field not in DISPENSABLE:
                    return self.reject(subject + reason, given)
                odd[field], values[field] = subject + reason, None

        if stream is FIXES:
            self._mend_rollover(values)
            if self.live and values["time"] < FIRST_LIVE_TIME:
                return self.reject("its time is before 2001, so its device's clock has not been set", given)
            values["location_id"] = values["location_id"] and location_key(values["location_id"])
            values["satellites"] = max(values["satellites"] or 0, 0)
        for field, reason in odd.items():
            # A device that does so once does so in every message.
            self.reject(reason + LEFT_OUT, given, identity=f"odd {field} of {values['animal']}")
        for field in ("animal", "device"):
            if name := values[field]:
                values[field] = key_of(name)
                self.names[values[field]] = name
        values["received"], is_early = self.received, values["time"] > self.present + CLOCK_SLACK
        self.items[stream.name, is_early].append((values, given))
        return self.reject(HELD, given) if is_early else None

    def add_all(self, stream: RecordStream, items: Sequence[Any]) -> dict[int, str]:
        """Take a list of items, and give the reason for each that is rejected, by its index."""
        others: Iterable[int] = range(len(items))
        if len(items) >= LONG_LIST and stream is not MOTION:
            which, rows, names = plain_items(stream, items, self.latest | {"time": self.present + CLOCK_SLACK})
            if stream is FIXES:
                usual = ~normalise_positions(rows) & ~self._has_rolled_over(rows["time"])
                usual &= (rows["time"] >= FIRST_LIVE_TIME) | (not self.live)
                which[which], rows = usual, take(rows, usual)
            rows["received"], others = self.received, np.flatnonzero(~which).tolist()
            self.plain[stream.name].append(rows)
            self.names |= names
        return {index: reason for index in others if (reason := self.add(stream, items[index]))}

    def add_message(self, translate: Translator, message: bytes | Mapping[str, Any]) -> str | None:
        """Take the fixes in a maker's message, or give the reason why it cannot be understood as a whole."""
        parsed = None
        try:
            parsed = parse_json(message) if isinstance(message, bytes) else message
            fixes = list(translate(parsed, self.received))
        except ValueError as error:
            reason = describe(error.errors()[0]) if isinstance(error, ValidationError) else str(error)
            return self.reject(reason, message, sender=_sender(parsed))
        for fix in fixes:
            if isinstance(fix, Relayed):
                self.present = max(self.present, fix.relayed or 0)
            self.add(kind_of(fix), fix)
        return None

    def reject(self, reason: str, given: object, *, sender: str | None = None, identity: str | None = None) -> str:
        content = given.decode(errors="replace") if isinstance(given, bytes) else json.dumps(given, ensure_ascii=False)
        name = sender or _sender(given)
        content, animal = content[:LONGEST_CONTENT].replace("\0", ""), key_of(name) if name else None
        self.rejections.append(Rejection(self.source, 0, reason, content, animal, name, identity))
        return reason

    def absorb(self, other: "Arrivals") -> None:
        """Take over what another request from the same source has brought."""
        for key, items in other.items.items():
            self.items[key] += items
        for stream, parts in other.plain.items():
            self.plain[stream] += parts
        self.rejections += other.rejections
        self.names |= other.names

    def submission(self) -> Submission:
        """The records and the rejections, for the gateway. Ask once."""
        found, held = dict[str, Rows](), dict[str, Rows]()
        for (name, is_early), items in self.items.items():
            rows = (held if is_early else found)[name] = _records(name, [values for values, _ in items])
            for index in np.flatnonzero(normalise_positions(rows)) if name == FIXES.name else ():
                is_undescribed = isinstance(given := items[index][1], dict) and given.get("tracker") == UNKNOWN_TRACKER
                self.reject(NEEDS_DESCRIPTION if is_undescribed else NO_POSITION, given)
        for name, parts in self.plain.items():
            found[name] = join([*parts, *([found[name]] if name in found else [])])
        return Submission(found, self.names, self.rejections, held)

    def _mend_rollover(self, fix: dict[str, Any]) -> None:
        fix["time_mended"] = self._has_rolled_over(fix["time"])
        fix["time"] += GPS_ERA * fix["time_mended"]

    def _has_rolled_over(self, time: Any) -> Any:
        """For one time or a column. A receiver that misses the GPS week rollover dates its fixes 1,024 weeks early."""
        age = self.received - (time + GPS_ERA)
        return self.live & (age >= -CLOCK_SLACK) & (age <= MENDED_WITHIN)


def _records(stream: str, items: Sequence[Mapping[str, Any]]) -> Rows:
    if stream == MOTION.name:
        rows = motion_records(items)
        rows["received"] = items[-1]["received"]
        return rows
    rows = RECORD_STREAMS[stream].blank(len(items))
    for field in {field for item in items for field, value in item.items() if value is not None}:
        blank = np.nan if rows.dtype[field].kind == "f" else 0
        rows[field] = [blank if item.get(field) is None else item[field] for item in items]
    return rows


def _parse_item(stream: RecordStream, given: Any) -> tuple[Item, dict[str, str]]:
    """Parse an item without the odd values that it can do without, and say what is wrong with each of those."""
    try:
        return ITEMS[stream.name].model_validate(given), {}
    except ValidationError as error:
        if any(map(_is_fatal, error.errors())):
            raise
        odd = {str(problem["loc"][0]): describe(problem) for problem in error.errors()}
    blanks = {field: UNKNOWN_CLASS if field == "argos_class" else None for field in odd}
    return ITEMS[stream.name].model_validate({**given, **blanks}), odd


def _is_fatal(problem: Mapping[str, Any]) -> bool:
    return not problem["loc"] or problem["loc"][0] not in DISPENSABLE


def _sender(message: object) -> str | None:
    """Return the name of the animal or the device that a message in any of our formats is from."""
    found = value_at(message, _SENDERS)
    name = normalize("NFC", str(found).strip()) if isinstance(found, str | int) else ""
    return name if 0 < len(name) <= LONGEST_NAME and "\0" not in name else None


def parse_json(data: bytes) -> Any:
    try:
        return pydantic_core.from_json(data.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        cause = "it is nested more than 200 deep" if "recursion" in str(error) else f'it is not JSON: "{error}"'
        raise ValueError(cause) from None


def describe(problem: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as a short sentence."""
    place, message = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        return f"{place} is missing"
    if problem["type"] in ("model_type", "dict_type"):
        return f"{place or 'it'} is not a JSON object"
    return f'{place} "{str(problem["input"])[:60]}" {message.removeprefix("Input ")}' if place else message


def own_fix(message: Any, received: int) -> Iterable[Mapping[str, Any]]:
    return [message]
