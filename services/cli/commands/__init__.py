"""Each module has a Typer `app`, and imports what is slow inside its commands, so that `--help` answers at once."""
