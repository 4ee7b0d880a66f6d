"""The command that shows the whole product on a simulated city."""

from pathlib import Path
from typing import Annotated

import typer

from crimeforecast.cli.forecasting import run
from crimeforecast.cli.options import load_config
from crimeforecast.cli.planning import plan
from crimeforecast.cli.tables import print_lines

app = typer.Typer()
DEMO_FOLDER = Path("crimeforecast-demo")


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output folder.")] = DEMO_FOLDER,
    patrol: Annotated[
        Path | None,
        typer.Option(
            metavar="CONFIG", help="For the tutorial: only make up the patrols of this town's trial."
        ),
    ] = None,
) -> None:
    """Forecast a simulated city, plan a shift there, and try whether patrols work. Needs no network."""
    from crimeforecast.pipeline.demo import try_patrols, write_practice_patrols
    from crimeforecast.sources.simulation.demo import FIRST_FRIDAY, write_demo

    if patrol:
        write_practice_patrols(load_config(patrol, None), out / "practice")
        print_lines(f"Wrote positions.csv and with-patrols.csv in {out / 'practice'}")
        return
    config = write_demo(out)
    print(f"Simulated a city: {config.absolute()}")
    run(config, out)
    print(f"The morning page: {(out / 'reports/morning.html').absolute()}")
    print(f"The weekly sheet: {(out / 'reports/weekly.html').absolute()}", end="\n\n")
    plan(config, FIRST_FRIDAY, shift="night", cars=2, minutes=60, out=out)
    stops_made, trial = try_patrols(load_config(config, out), out / "with-a-trial", FIRST_FRIDAY)
    page = (out / "with-a-trial/city-output/reports/trials.html").absolute()
    print_lines(
        "",
        "In a copy of the city, simulated cars drove that plan, and then a trial of half a year.",
        *stops_made,
    )
    print_lines(trial.headline, *trial.delivered, f"The trial's page: {page}")
