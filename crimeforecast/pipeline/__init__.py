"""The stages of a run. `stages` holds their order."""

from crimeforecast.pipeline.commands import command

__all__ = ["command"]
