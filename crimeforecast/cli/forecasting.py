"""The commands that run the pipeline or one stage of it, and `sql`, which queries the result."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from crimeforecast.cli.options import AsOf, ConfigPath, Out, load_config
from crimeforecast.cli.tables import print_lines, print_rows
from crimeforecast.errors import InputError

app = typer.Typer()


@app.command()
def run(
    config: ConfigPath,
    out: Out = None,
    as_of: AsOf = None,
    no_mail: Annotated[bool, typer.Option("--no-mail", help="Send nothing this time.")] = False,
    tune: Annotated[
        bool, typer.Option("--tune", help="Search the forest's and Cubist's settings first.")
    ] = False,
    annual: Annotated[
        bool,
        typer.Option("--annual", help="Do the annual job: read each feed whole, tune, and backtest longer."),
    ] = False,
    mail_failure: Annotated[
        bool,
        typer.Option(
            "--mail-failure", help="Mail the operator if the run fails or a file goes stale, as the flows do."
        ),
    ] = False,
) -> None:
    """Read the data, forecast, write the reports, and plan and mail if configured."""
    from crimeforecast.pipeline import stages
    from crimeforecast.pipeline.commands import failure_mailed

    loaded = load_config(config, out)
    options = stages.Options(
        as_of, mail=not no_mail, tune=tune, annual=annual, unattended=mail_failure, load_ahead=True
    )
    with failure_mailed(loaded) if mail_failure and not no_mail else nullcontext():
        index = stages.run(loaded, options)
    _print_summary(loaded.out, "run")
    print(f"Report: {index}")


@app.command()
def ingest(
    config: ConfigPath,
    out: Out = None,
    reconcile: Annotated[
        bool,
        typer.Option("--reconcile", help="Pull each feed's whole history again, and accept a held delivery."),
    ] = False,
    delivery: Annotated[
        int | None,
        typer.Option(metavar="ID", help="With --reconcile, the held or undone delivery to accept."),
    ] = None,
) -> None:
    """Pull and read the sources, and publish the incidents."""
    from crimeforecast.pipeline.stages import run_ingest

    loaded = load_config(config, out)
    if delivery is None:
        print_lines(*run_ingest(loaded, reconcile))
    elif reconcile:
        from crimeforecast.operations.decide import accept

        print_lines(*accept(loaded, delivery))
    else:
        raise InputError("--delivery names the delivery to accept, so give --reconcile too.")
    _print_summary(loaded.out, "ingest")


@app.command()
def backtest(
    config: ConfigPath,
    out: Out = None,
    as_of: AsOf = None,
    periods: Annotated[
        int | None,
        typer.Option(
            min=1, max=520, help="How many past periods to score. Default: ten, or a year's worth if more."
        ),
    ] = None,
) -> None:
    """Score every model on many past periods, against the best baseline."""
    from crimeforecast.pipeline.stages import run_backtest

    loaded = load_config(config, out)
    index = run_backtest(loaded, as_of, periods)
    _print_summary(loaded.out, "backtest")
    print(f"Report: {index}")


@app.command()
def report(config: ConfigPath, out: Out = None) -> None:
    """Write the reports again from what is stored."""
    from crimeforecast.pipeline.stages import run_report

    print(f"Report: {run_report(load_config(config, out))}")


@app.command()
def sql(
    config: ConfigPath,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="DuckDB SQL.")],
    out: Out = None,
    format: Annotated[Literal["table", "csv", "json"], typer.Option(help="How to print the rows.")] = "table",
) -> None:
    """Query the published store."""
    from crimeforecast.store import open_published

    with open_published(load_config(config, out).out) as store:
        print_rows(*store.ask(query), format)


def _print_summary(out: Path, summary: str) -> None:
    """Print the result of the query `summaries/{summary}`, and then the data warnings."""
    from crimeforecast.store import open_published

    with open_published(out) as store:
        cursor = store.execute(f"summaries/{summary}")
        print_rows([column[0] for column in cursor.description], cursor.fetchall())
        if summary == "run":
            from crimeforecast.report.text.comparison import comparison_words

            for row in store.query_records("summaries/comparisons"):
                comparisons = store.records("comparisons", forecast=row["forecast"])
                print(f"{row['forecast']}: {'. '.join(comparison_words(row, row['area'], comparisons))}")
        print_lines(*(f"Warning: {warning['message']}" for warning in store.records("data_warnings")))
