"""Where the browser's files are."""

from importlib.metadata import distribution
from pathlib import Path

OWN = Path(__file__).with_name("static")
LEAFLET = Path(str(distribution("xstatic-leaflet").locate_file("xstatic/pkg/leaflet/data")))
