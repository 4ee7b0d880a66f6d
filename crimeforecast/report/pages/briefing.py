"""The briefing pages of one forecast: one for the whole area, and one for each district."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from crimeforecast.report.maps.base_map import BaseMap
from crimeforecast.report.maps.overview import ForecastMap
from crimeforecast.report.maps.shading import Shading, demographic_shadings
from crimeforecast.report.pages.cards import cards
from crimeforecast.report.pages.navigation import district_links, site
from crimeforecast.report.pages.render import marked_as_kept, render
from crimeforecast.report.pages.shifts import HotspotWeeks
from crimeforecast.report.text.opening import briefing_opening


class Briefings:
    """Renders the briefings, and reads and draws what they share only once.

    In each method, a `district` of None means the whole area.
    """

    def __init__(self, base_map: BaseMap, forecast: str) -> None:
        self.store, self.forecast = base_map.store, forecast
        self.site = site(self.store, forecast)
        self.map = ForecastMap(base_map, forecast)
        [self.summary] = self.store.records("forecast_summary", forecast=forecast)
        self._contexts: dict[str | None, dict[str, Any]] = {}

    def page(self, district: str | None) -> str:
        districts = district_links(self.store, self.forecast)
        return render("briefing.html.j2", site=self.site, districts=districts, **self.context(district))

    def kept_page(self, district: str | None) -> str:
        """The briefing without links to other pages, for the archive or to attach to a mail."""
        without_links = replace(self.site, links={})
        page = render("briefing.html.j2", site=without_links, districts={}, **self.context(district))
        return marked_as_kept(page, self.summary["as_of"])

    def context(self, district: str | None) -> dict[str, Any]:
        """The variables of the briefing's template."""
        if district not in self._contexts:
            overview = self.map.overview(district)
            self._contexts[district] = self._shared | {
                "district": district,
                "opening": briefing_opening(self.store, self.forecast, district),
                "map": overview,
                "map_data": overview.script_data(self._demographics),
            }
        return self._contexts[district]

    @cached_property
    def _demographics(self) -> list[Shading]:
        return demographic_shadings(self.map.base_map)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        store, forecast = self.store, self.forecast
        [issued] = store.records("hotspot_lists", list_id=self.summary["list_id"])
        weeks = HotspotWeeks(store, forecast)
        return {
            "summary": self.summary,
            "issued": issued,
            "audit": store.records("exposure_audit", forecast=forecast),
            "weeks": weeks,
            "cards": cards(self.map, weeks, forecast, first_list=issued["previous_list_id"] is None),
            "demographics": self._demographics,
            # Whether the last four weeks could be tested against their forecast, to give alerts.
            "checked": bool(store.records("alert_checks", forecast=forecast)),
        }
