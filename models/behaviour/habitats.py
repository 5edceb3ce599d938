"""Habitat zones, and which of them a point lies in."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ethostream.models.compiled import Array
from ethostream.models.parameters import Parameters

Corner = tuple[Annotated[float, Field(ge=-180, le=180)], Annotated[float, Field(ge=-90, le=90)]]


class Habitat(Parameters):
    """A named polygon within which behaviour may get a model of its own."""

    name: Annotated[str, Field(min_length=1)]
    """The habitat's name. Polygons of one name share a model."""
    polygon: Annotated[tuple[Corner, ...], Field(min_length=3)]
    """Longitude and latitude of each corner."""

    @model_validator(mode="after")
    def _encloses_something(self) -> Self:
        if np.ptp([lon for lon, _ in self.polygon]) > 180:
            raise ValueError(f"{self.name} crosses 180°; give each side as a polygon of the same name")
        if not self.shape().is_valid:
            raise ValueError(f"the outline of {self.name} crosses itself or has no area")
        return self

    def shape(self) -> Any:
        """Build the Shapely polygon."""
        import shapely  # Most profiles have no zones.

        return shapely.Polygon(self.polygon)


class HabitatMap:
    """A spatial index of habitats."""

    def __init__(self, zones: Sequence[Habitat]) -> None:
        self.names = np.array([*(zone.name for zone in zones), ""])
        self.shapes = np.array([zone.shape() for zone in zones])
        if zones:
            from rtree.index import Index

            self.index: Any = Index((number, shape.bounds, None) for number, shape in enumerate(self.shapes))

    def names_at(self, lon: Array, lat: Array) -> Array:
        """Name the first habitat that holds each point; the name is empty if none does."""
        first = np.full(len(lon), len(self.shapes))
        if len(self.shapes) and len(lon):
            import shapely

            corners = np.column_stack([lon, lat])
            zones, counts = self.index.intersection_v(corners, corners)
            points = np.repeat(np.arange(len(lon)), counts.astype(int))
            inside = shapely.intersects_xy(self.shapes[zones], lon[points], lat[points])
            np.minimum.at(first, points[inside], zones[inside])
        names: Array = self.names[first]
        return names
