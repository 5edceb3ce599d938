"""The strongest patterns, each with its stages in order. Ids depend on history, so they are left out."""

import json
from itertools import groupby

from ethostream.services.views.chart_data.columns import ChartData

MOST_ROUTES, MOST_NAMES = 24, 60
OF_ROUTE = ("group", "rank", "headline", "route", "provisional", "animals")
OF_STAGE = ("lon", "lat", "name", "stays", "min_stay_days", "median_stay_days", "max_stay_days", "arrival_day")


def strongest(geojson: str) -> ChartData:
    found = json.loads(geojson)
    patterns = [list(stages) for _, stages in groupby(found["features"], lambda each: each["properties"]["pattern"])]
    patterns.sort(key=lambda stages: (not stages[0]["properties"]["headline"], stages[0]["properties"]["rank"]))
    routes = [
        {name: stages[0]["properties"][name] for name in OF_ROUTE}
        | {"single_place": stages[0]["properties"].get("places") == 1}
        | {"names": stages[0]["properties"]["animal_names"][:MOST_NAMES]}
        | {
            "stages": [
                {name: each["properties"][name] for name in OF_STAGE} | {"hull": each["geometry"]} for each in stages
            ]
        }
        for stages in patterns[:MOST_ROUTES]
    ]
    return {"routes": routes, "patterns": len(patterns), "capped": found["capped"], "window": found["window"]}
