"""`ethostream simulate`"""

from typing import Annotated

import typer

from ethostream.services.base.choices import Species
from ethostream.services.base.errors import InputError
from ethostream.services.cli.options import Folder

app = typer.Typer()


@app.command()
def simulate(
    species: Species,
    out: Folder,
    animals: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="By default 12 cattle, 6 seals or 16 geese.")
    ] = None,
    days: Annotated[float | None, typer.Option(min=0.1, max=3650, help="By default 3, 60 or 200.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    accelerometers: Annotated[
        int, typer.Option(min=0, metavar="N", help="So many of the cattle also send five seconds of samples a minute.")
    ] = 0,
) -> None:
    """Write simulated tracks as a tag would give them, and the truth behind them."""
    from ethostream.services.simulation.files import write_simulation
    from ethostream.services.simulation.species import simulate as simulate_species

    if accelerometers and species is not Species.CATTLE:
        raise InputError("--accelerometers is only for cattle")
    for path in write_simulation(simulate_species(species, animals, days, seed, accelerometers=accelerometers), out):
        print(path)
