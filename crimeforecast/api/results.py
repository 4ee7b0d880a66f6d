"""The objects that `forecast`, `backtest` and `nights` return: tables, and a summary to print."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from operator import itemgetter

import geopandas as gpd
import pandas as pd

from crimeforecast.api.frames import Intake
from crimeforecast.api.map import Map, draw_map
from crimeforecast.api.settings import in_keywords
from crimeforecast.forecasting.engine import Result
from crimeforecast.forecasting.flare_ups import FlareUps
from crimeforecast.forecasting.question import Question
from crimeforecast.report.text.comparison import comparison_words

METRIC_COLUMNS = ["kind", "model", "period_start", "period_end", "metric", "top", "value"]
GAIN_COLUMNS = ["model", "baseline", "periods", "gain", "lower", "upper", "verdict", "top"]
FLARE_UP_COLUMNS = [
    "day",
    "flare_up_id",
    "offence",
    "label",
    "district",
    "first_day",
    "last_day",
    "incidents",
    "usual",
]
HOTSPOTS_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BacktestResult:
    """The scores of each model on past periods.

    `tables` holds `metrics`, `model_gains` and the engine's other tables, with the names and columns of the
    store's views.
    """

    metrics: pd.DataFrame
    gains: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    rows: Mapping[str, int]  # how many incident rows were `counted`, and how many left out for each reason
    warnings: list[str]

    @classmethod
    def of(cls, tables: Mapping[str, pd.DataFrame], intake: Intake) -> "BacktestResult":
        gains = tables["model_gains"].reindex(columns=GAIN_COLUMNS).sort_values("gain", ascending=False)
        return cls(
            metrics=tables["metrics"].reindex(columns=METRIC_COLUMNS),
            gains=gains,
            tables=tables,
            rows=intake.rows,
            warnings=_messages(intake),
        )

    @property
    def comparison(self) -> dict | None:
        """The row of `quoted_comparison`: the hotspot list against past counts. None if none was scored."""
        return min(self.tables["comparisons"].to_dict("records"), key=itemgetter("position"), default=None)

    def __repr__(self) -> str:
        gains = [*map(_gain_in_words, self.gains.to_dict("records"))] or ["No period could be scored."]
        return "\n".join([*gains, *self._data_notes()])

    def _data_notes(self) -> list[str]:
        left_out = ", ".join(
            f"{count:,} {reason.replace('_', ' ')}"
            for reason, count in self.rows.items()
            if reason != "counted"
        )
        counted = f"{self.rows['counted']:,} of {sum(self.rows.values()):,} rows count. Left out: {left_out}."
        return ([counted] if left_out else []) + [f"Warning: {warning}" for warning in self.warnings]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ForecastResult(BacktestResult):
    """A forecast, with the scores of its backtest. Shapes are in the grid's CRS.

    `expected` is the number of incidents expected in the period, and `lower` and `upper` bound its 90%
    interval.
    """

    hotspots: gpd.GeoDataFrame  # best first
    cells: gpd.GeoDataFrame
    boundary: gpd.GeoSeries
    figures: Mapping  # of the whole area: as_of, period_end, expected, published_model and more

    @classmethod
    def of_forecast(cls, question: Question, result: Result, intake: Intake) -> "ForecastResult":
        grid, listed = question.grid, result.hotspots
        first = ["rank", "label", "expected", "lower", "upper"]
        rows = listed.rows[[*first, *listed.rows.columns.drop([*first, "wkt", "status"])]]
        cells = result.tables["latest_forecast"].assign(district=question.districts, area_m2=grid.area_m2)
        return cls(
            **vars(
                BacktestResult.of(
                    result.tables, replace(intake, warnings=[*intake.warnings, *result.warnings])
                )
            ),
            hotspots=gpd.GeoDataFrame(rows, geometry=listed.selection.shapes, crs=grid.crs),
            cells=gpd.GeoDataFrame(
                cells[["cell_id", *cells.columns.drop("cell_id")]], geometry=grid.polygons, crs=grid.crs
            ),
            boundary=gpd.GeoSeries([grid.boundary], crs=grid.crs),
            figures=result.summary | {f"list_{key}": value for key, value in listed.figures.items()},
        )

    def map(self) -> Map:
        """The hotspots over the forecast. A notebook shows it; `.save("map.svg")` writes it."""
        return draw_map(self.boundary, self.cells, self.hotspots)

    def summary(self) -> str:
        """The forecast in a few lines, as `print` shows it."""
        figures, top = self.figures, self.hotspots.head(HOTSPOTS_SHOWN)
        lines = [
            f"{figures['period_start']} to {figures['period_end'] - timedelta(1)}: "
            f"{figures['expected']:,.0f} incidents expected ({figures['lower']:,} to {figures['upper']:,}), "
            f"by the model {figures['published_model']}.",
            f"{len(self.hotspots)} hotspots on {figures['list_area_share']:.1%} of the land expect "
            f"{figures['list_expected']:,.0f} ({figures['list_lower']:,} to {figures['list_upper']:,}).",
            *(f"{row.rank:>3}. {row.label}: {row.expected:,.1f}" for row in top.itertuples()),
            ". ".join(comparison_words(self.comparison, "the area")),
            *([figures["list_note"]] if figures["list_note"] else []),
            *self._data_notes(),
        ]
        return "\n".join(filter(None, lines))

    def __repr__(self) -> str:
        return self.summary()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NightsResult:
    """Each replayed morning's places and flare-ups, by `day` and best first. Shapes are in the grid's CRS."""

    places: gpd.GeoDataFrame
    flare_ups: gpd.GeoDataFrame
    warnings: list[str]

    @classmethod
    def of(
        cls, question: Question, mornings: Iterable[tuple[pd.DataFrame, FlareUps]], top: int, intake: Intake
    ) -> "NightsResult":
        places, flare_ups = [], []
        for tonight, found in mornings:
            places.append(tonight.head(top))
            if len(found.rows):
                flare_ups.append(found.rows.assign(shape=found.shapes))

        def with_shapes(parts: list[pd.DataFrame], first: list[str]) -> gpd.GeoDataFrame:
            rows = pd.concat(parts or [pd.DataFrame(columns=[*first, "wkt", "shape"])], ignore_index=True)
            dates = dict.fromkeys(
                rows.columns.intersection(["day", "since", "first_day", "last_day"]), "M8[us]"
            )
            table = rows[[*first, *rows.columns.drop([*first, "wkt", "shape"])]].astype(dates)
            return gpd.GeoDataFrame(table, geometry=rows["shape"].to_numpy(), crs=question.grid.crs)

        return cls(
            places=with_shapes(places, ["day", "rank", "label", "expected"]),
            flare_ups=with_shapes(flare_ups, FLARE_UP_COLUMNS),
            warnings=_messages(intake),
        )

    def __repr__(self) -> str:
        nights, flare_ups = self.places["day"].nunique(), self.flare_ups["flare_up_id"].nunique()
        lines = [f"Nights with places: {nights:,}. Flare-ups: {flare_ups:,}."]
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])


def _messages(intake: Intake) -> list[str]:
    return list(dict.fromkeys(in_keywords(warning.message) for warning in intake.warnings))


def _gain_in_words(row: dict) -> str:
    return (
        f"{row['model']} against {row['baseline']}, over {row['periods']} past periods: {row['gain']:+.0%} "
        f"incidents ({row['lower']:+.0%} to {row['upper']:+.0%}), {row['verdict']}."
    )
