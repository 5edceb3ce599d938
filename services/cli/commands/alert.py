"""`ethostream alert`"""

from pathlib import Path
from typing import Annotated

import typer

from ethostream.services.base.errors import InputError

app = typer.Typer()
alert = typer.Typer(no_args_is_help=True)
app.add_typer(alert, name="alert", help="List, acknowledge and mute alerts, and test their receivers.")


@alert.command("list")
def list_alerts(
    population: str, everything: Annotated[bool, typer.Option("--all", help="Also closed ones.")] = False
) -> None:
    """Print the open alerts: id, animal, kind, opened, closed, acknowledged and reason. Then mutes and absences."""
    from ethostream.services.base.settings import viewing
    from ethostream.services.notify.notices import how_it_stands
    from ethostream.services.populations import alerts

    with viewing(population) as stored:
        found, mutes = alerts.listed(stored, not everything), alerts.list_mutes(stored)
        absences = alerts.list_absences(stored)
    for each in found:
        cells = (each[name] or "-" for name in ("id", "animal", "kind", "opened", "closed", "acknowledged"))
        print(*cells, " ".join(filter(None, [each["reason"], how_it_stands(each)])), sep="\t")
    for each in mutes:
        print(f"Muted until {each['until']}: {each['kind'] or 'all alerts'} of {each['animal'] or 'all animals'}")
    for each in absences:
        print(f"In {each['kind']} from {each['start']} until {each['end'] or 'it is used again'}: {each['animal']}")


@alert.command()
def ack(
    population: str,
    ids: Annotated[list[int], typer.Argument(metavar="ID...", min=1, max=2**62)],
    undo: Annotated[bool, typer.Option("--undo", help="Take the acknowledgement back.")] = False,
) -> None:
    """End the reminders for alerts, and for the animals of the same message that are with theirs."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import alerts

    with changing(population) as stored:
        alerts.acknowledge(stored, ids, undo)


@alert.command()
def mute(
    population: str,
    duration: Annotated[str, typer.Argument(help='Such as "2 h" or "3 d"; or "off".')],
    animal: Annotated[str | None, typer.Option(help="By default all.")] = None,
    kind: Annotated[str | None, typer.Option(help="By default all.")] = None,
) -> None:
    """Tell nobody of these alerts for a while. They are still listed."""
    from ethostream.models.alerts.kinds import KINDS
    from ethostream.services.base import clock
    from ethostream.services.base.settings import changing
    from ethostream.services.cli.arguments import duration_of
    from ethostream.services.populations import alerts

    if kind and kind not in KINDS:
        raise InputError(f"there is no kind called {kind}; there are {', '.join(KINDS)}")
    with changing(population) as stored:
        alerts.mute(stored, animal, kind, 0 if duration == "off" else clock.now() + duration_of(duration))


@alert.command("test")
def send_test(
    receivers: Annotated[Path, typer.Argument(metavar="FILE", help="The receivers file.")],
    name: Annotated[str | None, typer.Argument(help="By default, every receiver.")] = None,
) -> None:
    """Send a test message at once, and say whether it got through."""
    from ethostream.services.base.errors import RemoteError
    from ethostream.services.base.settings_files import load_file
    from ethostream.services.notify import channels
    from ethostream.services.notify.settings import Receivers

    chosen = [each for each in load_file(Receivers, receivers).receiver if name in (None, each.name)]
    if not chosen:
        raise InputError(f"{receivers} has no receiver{f' called {name}' if name else ''}")
    failed = []
    for receiver in chosen:
        try:
            channels.send_test(receiver)
            print(f"{receiver.name}: sent")
        except RemoteError as error:
            failed.append(f"{receiver.name}: {error}")
    if failed:
        raise InputError("; ".join(failed))
