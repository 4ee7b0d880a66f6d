"""Commands that schedule, watch and back up."""

import typer

app = typer.Typer()
