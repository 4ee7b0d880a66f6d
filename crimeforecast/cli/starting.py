"""The command that writes a first configuration."""

import typer

app = typer.Typer()
