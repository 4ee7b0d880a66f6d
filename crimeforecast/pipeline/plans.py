"""The stage that makes the next day's patrol plans."""

import logging
from datetime import datetime
from functools import partial
from itertools import product
from zoneinfo import ZoneInfo

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.patrol.shift_plan import make_plan
from crimeforecast.report.pages.plans import write_nightly_pages
from crimeforecast.report.plan_inputs import closed_hotspots, list_in_force
from crimeforecast.store.database import Store
from crimeforecast.store.plans import drop_plans, plan_stands, save_plan

log = logging.getLogger(__name__)


def plan_next_day(config: Config, store: Store) -> None:
    """Plans that are made already stand, since they may have been mailed."""
    assert config.patrol
    patrol = config.patrol
    try:
        listed = list_in_force(config, store, patrol.forecast)
    except InputError as error:
        log.warning("No plans are made. %s", error)
        return
    for name in patrol.districts:
        try:
            listed.district_named(name)
        except InputError as error:
            log.warning("patrol.districts: %s", error)
    day = listed.next_day(datetime.now(ZoneInfo(config.area.timezone)).replace(tzinfo=None))
    closed = closed_hotspots(store, listed, day)
    closed_shapes = {row["wkt"] for row in listed.places if row["hotspot_id"] in (closed or ())}
    districts: list[str | None] = [*listed.districts] or [None]
    plan_for = partial(make_plan, listed, day=day, minutes=patrol.minutes, closed=closed)
    for district, (shift, name) in product(districts, enumerate(config.shifts.names)):
        key = {"forecast": listed.issued["forecast"], "day": day, "shift": name, "district": district}
        if not (cars := patrol.cars_on(name, district)):
            drop_plans(store, **key, nightly=True)
        elif not plan_stands(store, closed_shapes, **key, nightly=True, cars=cars, minutes=patrol.minutes):
            plan = plan_for(shift=shift, cars=cars, district=district)
            save_plan(store, plan.about | {"nightly": True}, plan.stops)
    write_nightly_pages(store, config.out, day)
