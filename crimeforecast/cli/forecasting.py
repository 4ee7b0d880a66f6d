"""Commands that run the pipeline."""

import typer

app = typer.Typer()
