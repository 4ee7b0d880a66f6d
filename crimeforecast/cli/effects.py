"""Commands that estimate causal effects."""

import typer

app = typer.Typer()
