"""The briefings of one forecast: one for the whole area, and one for each district."""

from functools import cached_property
from typing import Any

from markupsafe import Markup

from crimeforecast.report.cards import cards
from crimeforecast.report.ground import Ground
from crimeforecast.report.lead import lead, within
from crimeforecast.report.overview import ForecastMap
from crimeforecast.report.render import render
from crimeforecast.report.scores import scores
from crimeforecast.report.shading import Shading, demographic_shadings
from crimeforecast.report.site import Site, district_links
from crimeforecast.report.week import Weeks


class Briefings:
    """What the briefings have in common is read and drawn once."""

    def __init__(self, ground: Ground, forecast: str) -> None:
        self.store, self.forecast = ground.store, forecast
        self.map = ForecastMap(ground, forecast)
        [self.summary] = self.store.records("forecast_summary", forecast=forecast)
        self._bodies: dict[str | None, dict[str, Any]] = {}

    def page(self, district: str | None, site: Site) -> str:
        """With a site that has no links, the page stands alone, to be kept or mailed."""
        districts = district_links(self.store, self.forecast) if site.links else {}
        return render("briefing.html.j2", site=site, districts=districts, **self.context(district))

    def context(self, district: str | None) -> dict[str, Any]:
        if district not in self._bodies:
            overview = self.map.overview(district)
            dropped = self.store.records("dropped_hotspots", forecast=self.forecast, **within(district))
            self._bodies[district] = self._shared | {
                "district": district,
                "lead": lead(self.store, self.forecast, district),
                "map": overview,
                "map_data": overview.script_data(self._demographics),
                "dropped": sorted(dropped, key=lambda row: row["rank"]),
            }
        return self._bodies[district]

    @cached_property
    def _demographics(self) -> list[Shading]:
        return demographic_shadings(self.map.ground)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        store, forecast = self.store, self.forecast
        [issued] = store.records("hotspot_lists", list_id=self.summary["list_id"])
        progress = [
            row
            for row in store.records("list_scores", list_id=issued["list_id"])
            if row["scored_until"] and row["scored_until"] > issued["period_start"]
        ]
        facts: dict[str, Any] = {
            "summary": self.summary,
            "issued": issued,
            "progress": progress[0] if progress else None,
            "scores": scores(store, forecast),
            "audit": store.records("exposure_audit", forecast=forecast),
            "sources": store.query("report/source_rows").to_dict("records"),
            "rejected": store.query("report/rejected_rows").to_dict("records"),
            "offences": len(store.records("forecast_offences", forecast=forecast)),
            "area": self.map.ground.area,
        }
        weeks = Weeks(store, forecast)
        return facts | {
            "weeks": weeks,
            "test": {
                row["model"]: row
                for scored in facts["scores"]
                if scored.kind == "test"
                for row in scored.totals
            },
            "cards": cards(self.map, weeks, forecast, first_list=issued["previous_list_id"] is None),
            "demographics": self._demographics,
            "alert_checks": store.records("alert_checks", forecast=forecast),
            "evidence": Markup(render("evidence.html.j2", **facts)),
        }
