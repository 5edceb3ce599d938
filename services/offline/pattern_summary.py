"""The headline routes, in words."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from ethostream.services.base.wording import counted, titled

MOST_STAGES = 8
CAPPED = "Mining was capped, so patterns are missing: raise least_animals, or work_limit and most_patterns."


def summarise_patterns(geojson: str) -> Iterator[str]:
    """The window, one line a headline route, with a question mark on each inferred name, then any warnings."""
    found = json.loads(geojson)
    stages = [feature["properties"] for feature in found["features"]]
    if window := found["window"]:
        yield titled("Window", f"the stays from {window['start'][:10]} to {window['end'][:10]}")
    for pattern, run in groupby((stage for stage in stages if stage["headline"]), lambda stage: stage["pattern"]):
        own = list(run)
        group = f"{own[0]['group']}, " if own[0]["group"] else ""
        animals = counted(own[0]["animals"], "animal")
        provisional = ", provisional" if own[0]["provisional"] else ""
        more = [f"{len(own) - MOST_STAGES} more"] if len(own) > MOST_STAGES else []
        way = [*map(_stage, own[:MOST_STAGES]), *more]
        yield titled(f"Route {pattern}", f"{group}{animals}{provisional}: " + " > ".join(way))
    if window and not any(stage["headline"] for stage in stages):
        why = "the animals share places, but no way between them" if stages else "too few animals share any place"
        yield titled("Routes", f"none: {why}")
    if found["split_by"] and stages and not any(stage["group"] for stage in stages):
        yield titled("Note", f"No animal in a pattern has the attribute {found['split_by']}, so none were mined apart.")
    if found["capped"]:
        yield titled("Note", CAPPED)


def _stage(stage: Mapping[str, Any]) -> str:
    days, name = stage["median_stay_days"], f"{stage['name']}?" if stage["name"] else "stay"
    length, decimals = (f"{days:.0f} d", 2) if days >= 1 else (f"{24 * days:.1f} h", 4)
    return f"{name} {length} at {stage['lat']:.{decimals}f},{stage['lon']:.{decimals}f}"
