"""The commands that estimate causal effects: `effect` for a feature, and `impact` for a past intervention."""

import sys
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from crimeforecast.cli.effects_text import print_estimates, print_impact
from crimeforecast.cli.options import ConfigPath, Out, day_option, load_config, publishing_store
from crimeforecast.cli.tables import print_json, print_lines
from crimeforecast.errors import InputError

app = typer.Typer()

RING_LIMITS_M = (10, 5000)
AsJson = Annotated[bool, typer.Option("--json", help="Print a list of objects, one a row.")]
ForecastName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The forecast whose offences count, if there are several.")
]


def _option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


class _ListOptions(TyperCommand):
    """A command that reads `--learner a b` as `--learner a --learner b`, the only form that Click parses."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        expanded: list[str] = []
        option = None
        for position, argument in enumerate(args):
            if argument.startswith("-"):
                option = argument if argument in ("--controls", "--learner", "--fixed-effects") else None
            elif option and args[position - 1] != option:
                expanded.append(option)
            expanded.append(argument)
        return super().parse_args(ctx, expanded)


@app.command(cls=_ListOptions)
def effect(
    source: Annotated[
        Path, typer.Argument(metavar="TABLE|CONFIG", help="Any table, or an area's TOML file.")
    ],
    outcome: Annotated[
        str | None, _option("COLUMN", "Table: the column that the treatment may affect.")
    ] = None,
    treatment: Annotated[
        str | None,
        _option("NAME", "The column or feature whose effect is wanted. An area's default: its [[effects]]."),
    ] = None,
    controls: Annotated[
        list[str] | None, _option("GLOB...", "The columns to control for. Default: all the others.")
    ] = None,
    cluster: Annotated[
        str | None, _option("COLUMN", "Table: the column that groups rows which are not independent.")
    ] = None,
    fixed_effects: Annotated[
        list[str] | None, _option("COLUMN...", "Table: columns whose groups each get their own intercept.")
    ] = None,
    learner: Annotated[list[str] | None, _option("NAME...", "The learners to fit. Default: all.")] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=100, help="The number of folds for cross-fitting. Default: 5.")
    ] = None,
    repeats: Annotated[
        int | None,
        typer.Option(min=1, max=100, help="How many random splits into folds to combine. Default: 1."),
    ] = None,
    fold_by: Annotated[
        Literal["cluster", "row"] | None,
        typer.Option(help="Table: whether folds keep clusters whole. Default: cluster."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, help="The random seed of the splits. Default: 0.")
    ] = None,
    html: Annotated[Path | None, _option("FILE", "Table: also write the result as a page.")] = None,
    forecast: ForecastName = None,
    past_crime: Annotated[
        bool | None, typer.Option("--past-crime", help="Area: control for earlier years' incidents.")
    ] = None,
    block_size: Annotated[
        str | None, _option("LENGTH", 'Area: the side of a cluster. Default: "1 km".')
    ] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Estimate what one more unit of a treatment does, by double machine learning."""
    for_both = _given(controls=controls, learners=learner, folds=folds, repeats=repeats, seed=seed)
    for_table = _given(
        outcome=outcome, cluster=cluster, fixed_effects=fixed_effects, fold_by=fold_by, html=html
    )
    for_area = _given(forecast=forecast, past_crime=past_crime, block_size=block_size)
    is_area = source.suffix.lower() == ".toml"
    if wrong_options := for_table if is_area else for_area | _given(out=out):
        option = next(iter(wrong_options)).replace("_", "-")
        raise InputError(
            f"--{option} is for {'a table' if is_area else 'a configuration'}, not {source.name}. Remove it."
        )
    if is_area:
        _area_effect(source, out, treatment, for_both | for_area, as_json)
    elif outcome and treatment:
        _table_effect(source, treatment, as_json, **for_both, **for_table)
    else:
        raise InputError(f"Name two columns of {source.name}, with --outcome and --treatment.")


@app.command()
def impact(
    config: ConfigPath,
    areas: Annotated[
        Path | None, _option("FILE", "The treated polygons. Default: a list's hotspots.")
    ] = None,
    start: Annotated[date | None, day_option(help="The intervention's first day.")] = None,
    end: Annotated[date | None, day_option(help="The day after its last.")] = None,
    list_id: Annotated[
        int | None,
        typer.Option("--list", metavar="ID", help="A list in hotspot_lists. Default: the one in force."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Take only the list's first N hotspots.")
    ] = None,
    forecast: ForecastName = None,
    ring: Annotated[str, _option("LENGTH", "How far around the areas to look for displacement.")] = "150 m",
    name: Annotated[str | None, _option("TEXT", "What to call it. Default: the file or list.")] = None,
    textbook: Annotated[
        bool, typer.Option("--textbook", help="Add the Poisson test, which finds too many effects.")
    ] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Measure a past intervention in some areas, and in the ring around them."""
    from crimeforecast.effects.intervention import Intervention
    from crimeforecast.pipeline.effects import store_impact

    loaded = load_config(config, out)
    intervention = Intervention(
        areas=areas,
        list_id=list_id,
        top=top,
        start=start,
        end=end,
        forecast=forecast,
        name=name,
        ring=ring_length(ring),
        textbook=textbook,
    )
    with publishing_store(loaded, "impact") as store:
        rows = store_impact(loaded, store, intervention)
    print_lines(*rows[0]["notes"], file=sys.stderr)
    if as_json:
        print_json(rows)
    else:
        print_impact(rows)
        _print_page(loaded.out)


def _table_effect(
    path: Path, treatment: str, as_json: bool, outcome: str, html: Path | None = None, **options: Any
) -> None:
    """`effect` on a table of the user's own. Nothing is stored."""
    from crimeforecast.effects.estimate import estimate_effect
    from crimeforecast.sources.study_table import read_table

    if html and (html.suffix.lower() not in (".html", ".htm") or not html.parent.is_dir()):
        raise InputError(f"--html {html} must end in .html and lie in a folder that exists.")
    cluster, fixed_effects = options.get("cluster"), options.get("fixed_effects", [])
    values = [outcome, treatment, *options.get("controls", ["*"])]
    table = read_table(path, values, [*fixed_effects, *([cluster] if cluster else [])])
    try:
        result = estimate_effect(table, outcome, treatment, **options)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    estimates = [asdict(row) for row in result.estimates]
    print_lines(*result.notes, file=sys.stderr)
    if as_json:
        print_json(estimates)
    else:
        print_estimates(result, treatment, outcome)
    if html:
        from crimeforecast.report.pages.effects import table_effect_page

        page = table_effect_page(
            path.name,
            estimates,
            outcome=outcome,
            treatment=treatment,
            cluster=cluster,
            fixed_effects=fixed_effects,
            headline=result.headline.learner,
            rows=result.rows,
            clusters=result.clusters,
            controls=result.controls,
            notes=result.notes,
        )
        html.write_text(page, encoding="utf-8")


def _area_effect(
    path: Path, out: Path | None, treatment: str | None, options: dict[str, Any], as_json: bool
) -> None:
    """`effect` on the features of an area's cells. The estimates are stored and published."""
    from crimeforecast.config.effects import Effect
    from crimeforecast.pipeline.effects import store_effect

    config = load_config(path, out)
    if "block_size" in options:
        options["block_size"] = _length("--block-size", options["block_size"])
    specs = [Effect(treatment=treatment)] if treatment else list(config.effects)
    if not treatment and "forecast" in options:
        specs = [spec for spec in specs if spec.forecast in (None, options["forecast"])]
    if not specs:
        raise InputError(f"Name a feature with --treatment, or list some as [[effects]] in {path}.")
    specs = [spec.model_copy(update=options) for spec in specs]
    with publishing_store(config, "effect") as store:
        effects = [store_effect(config, store, spec) for spec in specs]
    rows = []
    for spec, found in zip(specs, effects, strict=True):
        forecast = config.forecast(spec.forecast).name
        print_lines(*found.result.notes, file=sys.stderr)
        about = {"forecast": forecast, "treatment": found.treatment}
        rows += [asdict(row) | about for row in found.result.estimates]
        if not as_json:
            print_estimates(found.result, found.treatment, f"a cell's incidents a year ({forecast})")
    if as_json:
        print_json(rows)
    else:
        _print_page(config.out)


def _given(**options: Any) -> dict[str, Any]:
    """Only the options that the user gave, so that the others keep their defaults."""
    return {name: value for name, value in options.items() if value is not None}


def _length(option: str, text: str) -> Any:
    from crimeforecast.config.values import Length

    try:
        return Length.parse(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None


def ring_length(text: str) -> Any:
    """The `Length` that `--ring` gives, checked against `RING_LIMITS_M`."""
    ring = _length("--ring", text)
    if not RING_LIMITS_M[0] <= ring.metres <= RING_LIMITS_M[1]:
        raise InputError(f"--ring is {ring}. Give {RING_LIMITS_M[0]} m to {RING_LIMITS_M[1]} m.")
    return ring


def _print_page(out: Path) -> None:
    from crimeforecast.report.pages.navigation import EFFECTS

    print(f"The assumptions are in {out / 'reports' / EFFECTS}")
