"""Arguments and options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

DATE_FORMATS = ["%Y-%m-%d"]
ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The area's TOML file.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The output folder. Default: NAME-output beside the configuration."),
]
AsOf = Annotated[
    datetime | None,
    typer.Option(formats=DATE_FORMATS, metavar="DATE", help="Use only what is dated before this day."),
]
