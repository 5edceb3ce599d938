"""Where the browser's files are."""

from pathlib import Path

OWN = Path(__file__).with_name("static")
LEAFLET = Path(__file__).with_name("leaflet")
