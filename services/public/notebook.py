"""How results show in a notebook: their summary, and a small map that needs no script and no network."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from itertools import cycle

import numpy as np

from ethostream.models.geodesy import EARTH_RADIUS_M, centre
from ethostream.services.results.tracks import Tracks
from ethostream.services.views.chart_data import coast
from ethostream.services.views.chart_data.columns import evenly
from ethostream.streams.core.rows import Column, Rows

WIDTH, HEIGHT, MARGIN = 640, 400, 0.08
MOST_ANIMALS, MOST_POINTS, SMALLEST_SPAN = 200, 12_000, 0.002
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#333333")
LAND, SEA = "#f4f1e8", "#dde8ee"
METRES_A_DEGREE = math.radians(EARTH_RADIUS_M)


def summary_and_map(summary: str, tables: Sequence[str], tracks: Tracks) -> str:
    text = f"{summary}\n{'Tables':<10} {', '.join(tables)}"
    # Notebooks would set what lies between two dollar signs as mathematics.
    opening = f'<div class="tex2jax_ignore mathjax_ignore"><pre style="white-space:pre-wrap">{escape(text)}</pre>'
    return f"{opening}{_map(tracks)}</div>"


class View:
    """An equirectangular map around some positions, true to scale at their middle."""

    def __init__(self, lon: Column, lat: Column) -> None:
        self.middle_lon, _ = centre(lon, lat)
        lon = self.unwrapped(lon)
        self.middle = np.array([lon.min() + lon.max(), lat.min() + lat.max()]) / 2
        squeeze = max(math.cos(math.radians(self.middle[1])), 0.05)
        per_pixel = max(np.ptp(lon) * squeeze / WIDTH, max(np.ptp(lat), SMALLEST_SPAN) / HEIGHT) * (1 + 2 * MARGIN)
        self.degrees_a_pixel = np.array([per_pixel / squeeze, -per_pixel])
        half = np.abs(self.degrees_a_pixel) * (WIDTH / 2, HEIGHT / 2)
        self.box = coast.Box(*(self.middle - half), *(self.middle + half))

    def unwrapped(self, lon: Column) -> Column:
        return (lon - self.middle_lon + 180) % 360 - 180 + self.middle_lon

    def points(self, degrees: Column) -> str:
        pixels = (degrees - self.middle) / self.degrees_a_pixel + (WIDTH / 2, HEIGHT / 2)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels.tolist())


def _map(tracks: Tracks) -> str:
    placed = [(name, track) for name, track in tracks.each() if len(track)]
    if not placed:
        return ""
    most = MOST_POINTS // min(len(placed), MOST_ANIMALS)
    drawn = [(name, track[evenly(len(track), most)]) for name, track in placed[:MOST_ANIMALS]]
    view = View(*(np.concatenate([track[axis] for _, track in drawn]) for axis in ("lon", "lat")))
    shapes = "".join([*_ground(view), *_lines(view, drawn), _scale_bar(view)])
    legend = " ".join(
        f'<span style="color:{colour}">●</span> {escape(name)}'
        for (name, _), colour in zip(drawn, COLOURS, strict=False)
    )
    caption = legend if len(placed) <= len(COLOURS) else f"The tracks of {len(drawn):,} animals"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img" '
        f'aria-label="Map of the tracks" style="max-width:100%;height:auto">{shapes}</svg><p>{caption}</p>'
    )


def _ground(view: View) -> Iterator[str]:
    shores = coast.within(view.box, WIDTH)
    # Shores that are true only to a good part of the map would put animals on the wrong side.
    rings = shores["rings"] if shores["true_to"] < (view.box.north - view.box.south) / 20 else []
    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="{SEA if rings else LAND}"/>'
    for ring in rings:
        points = view.points(np.reshape(ring["points"], (-1, 2)))
        yield f'<polygon points="{points}" fill="{LAND if ring["land"] else SEA}"/>'


def _lines(view: View, drawn: Sequence[tuple[str, Rows]]) -> Iterator[str]:
    for (name, track), colour in zip(drawn, cycle(COLOURS)):
        points = view.points(np.column_stack([view.unwrapped(track["lon"]), track["lat"]]))
        style = f'fill="none" stroke="{colour}" stroke-opacity="0.75" stroke-linejoin="round"'
        yield f'<polyline points="{points}" {style}><title>{escape(name)}</title></polyline>'


def _scale_bar(view: View) -> str:
    metres_a_pixel = -view.degrees_a_pixel[1] * METRES_A_DEGREE
    metres = 10 ** math.floor(math.log10(metres_a_pixel * WIDTH / 3))
    label = f"{metres // 1000:,} km" if metres >= 1000 else f"{metres} m"
    return (
        f'<path d="M12,{HEIGHT - 12}h{metres / metres_a_pixel:.1f}" stroke="#333" stroke-width="2"/>'
        f'<text x="12" y="{HEIGHT - 18}" font-size="12" font-family="sans-serif" fill="#333">{label}</text>'
    )
