"""`ethostream zone`, `move`, `in-transit` and `in-store`"""

from pathlib import Path
from typing import Annotated

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.cli.arguments import When, duration_of, time_of

app = typer.Typer()
zone = typer.Typer(no_args_is_help=True)
app.add_typer(zone, name="zone", help="Add, list and remove the zones that fence alerts watch.")


@zone.command()
def add(
    population: str,
    file: Annotated[Path, typer.Argument(help="GeoJSON, KML, KMZ or a zipped shapefile.")],
    start: When = None,
    kind: Annotated[
        str | None, typer.Option(help="keep-in, keep-out, shared, housing or water, whatever the file says.")
    ] = None,
) -> None:
    """Add zones, each in the place of any of its name. Those with no dates hold from --start, by default now."""
    from ethostream.services.base.settings import changing
    from ethostream.services.inputs.files.options import ReadOptions
    from ethostream.services.inputs.files.zones import read_zones
    from ethostream.services.populations import zones

    if kind not in (None, "keep-in", "keep-out", "shared", "housing", "water"):
        raise InputError(f"there is no kind called {kind}; there are keep-in, keep-out, shared, housing and water")
    found = read_zones(file, ReadOptions(), kind)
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
        print(*(each[name] or "-" for name in ("name", "kind", "group", "start", "end")), sep="\t")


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
    to: Annotated[
        list[str] | None, typer.Argument(metavar="[ZONE]...", help="The paddocks that they are going to.")
    ] = None,
    group: Annotated[str | None, typer.Option(help="By default all animals.")] = None,
    grace: Annotated[str, typer.Option(help="How long they may be on their way.")] = "2 h",
    on: When = None,
    end: Annotated[bool, typer.Option("--end", help="End the move, so that the ordinary zones hold again.")] = False,
) -> None:
    """Say that a group is moving to some paddocks. After the grace, an animal anywhere else is an alert.

    With no zone, print the moves: group, zones, start, end of the grace, and end.
    """
    from ethostream.services.base.settings import changing, viewing
    from ethostream.services.populations import zones

    if to and end:
        raise InputError("give either zones or --end")
    with (changing if to or end else viewing)(population) as stored:
        if to:
            zones.move(stored, group, to, time_of(on), duration_of(grace))
        elif end:
            zones.end_move(stored, group, time_of(on))
        else:
            for each in zones.list_moves(stored):
                cells = each["group"], ", ".join(each["zones"]), each["start"], each["settled"], each["end"]
                print(*(cell or "-" for cell in cells), sep="\t")


@app.command()
def in_transit(
    population: str,
    animals: Annotated[list[str], typer.Argument(metavar="ANIMAL...")],
    duration: Annotated[str, typer.Option("--for", help="How long they will be away.")] = "12 h",
    on: When = None,
    end: Annotated[bool, typer.Option("--end", help="They have arrived.")] = False,
) -> None:
    """Say that animals are being carried. Meanwhile only their immobile and battery alerts open."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import alerts

    with changing(population) as stored:
        if end:
            alerts.end_absences(stored, animals, time_of(on))
        else:
            alerts.mark_in_transit(stored, animals, start := time_of(on), start + duration_of(duration))


@app.command()
def in_store(
    population: str,
    collars: Annotated[list[str], typer.Argument(metavar="COLLAR...", help="Or the animals that wore them.")],
    on: When = None,
    end: Annotated[bool, typer.Option("--end", help="They are in use again.")] = False,
) -> None:
    """Say that collars are on no animal. They open no alert until they are deployed, or leave where they lie."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import alerts

    with changing(population) as stored:
        (alerts.end_absences if end else alerts.mark_in_store)(stored, collars, time_of(on))
