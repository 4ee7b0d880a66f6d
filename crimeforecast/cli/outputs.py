"""Commands that mail, export and look up what is published."""

import typer

app = typer.Typer()
