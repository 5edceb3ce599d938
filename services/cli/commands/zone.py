"""`ethostream zone` and `ethostream move`"""

from pathlib import Path
from typing import Annotated

import typer

from ethostream.services.cli.arguments import When, duration_of, time_of

app = typer.Typer()
zone = typer.Typer(no_args_is_help=True)
app.add_typer(zone, name="zone", help="Add, list and remove the zones that fence alerts watch.")


@zone.command()
def add(
    population: str,
    file: Annotated[Path, typer.Argument(help="GeoJSON, KML, KMZ or a zipped shapefile.")],
    start: When = None,
) -> None:
    """Add zones, each in the place of any of its name. Those with no dates hold from --start, by default now."""
    from ethostream.services.base.settings import changing
    from ethostream.services.inputs.files.options import ReadOptions
    from ethostream.services.inputs.files.zones import read_zones
    from ethostream.services.populations import zones

    found = read_zones(file, ReadOptions())
    with changing(population) as stored:
        notes = zones.add(stored, found.zones, time_of(start))
    print(*found.notes, *notes, f"Zones added: {len(found.zones):,}", sep="\n")


@zone.command("list")
def list_zones(population: str) -> None:
    """Print the zones that hold now or later: name, kind, group, start and end."""
    from ethostream.services.base.settings import viewing
    from ethostream.services.populations import zones

    with viewing(population) as stored:
        found = [feature["properties"] for feature in zones.as_features(stored, time_of(None))]
    for each in found:
        kind = "keep-out" if each["keep_out"] else "keep-in"
        print(each["name"], kind, *(each[name] or "-" for name in ("group", "start", "end")), sep="\t")


@zone.command()
def remove(population: str, name: str, on: When = None) -> None:
    """End a zone, by default now. Earlier alerts stay."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import zones

    with changing(population) as stored:
        zones.remove(stored, name, time_of(on))


@app.command()
def move(
    population: str,
    zone: Annotated[str, typer.Argument(help="The paddock that they are going to.")],
    group: Annotated[str | None, typer.Option(help="By default all animals.")] = None,
    grace: Annotated[str, typer.Option(help="How long they may be on their way.")] = "2 h",
    on: When = None,
) -> None:
    """Say that a group is moving to a paddock. After the grace, an animal anywhere else is an alert."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import zones

    with changing(population) as stored:
        zones.move(stored, group, zone, time_of(on), duration_of(grace))
