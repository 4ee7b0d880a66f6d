"""A simulated city with a run of robberies on two quiet blocks."""

import numpy as np
import pandas as pd

HOUSES = [f"{number} Quarry Rd" for number in (4117, 4153, 4229, 4261, 4183, 4247, 4139)]


def with_spree(city, end, ages=(2, 3, 4, 6, 7, 9)):
    """Add a robbery at about 02:40 on each day that is so many before `end`. Returns the new rows."""
    rows = city.incidents
    own = rows[rows.address.isin(HOUSES)]
    middle = rows[["lon", "lat"]].median()
    # Ordinary ground: a little off the busy centre, where some incident has been before.
    away = np.hypot(rows.lon - middle.lon - 0.008, rows.lat - middle.lat + 0.005)
    lon, lat = (own.iloc[0] if len(own) else rows.loc[away.idxmin()])[["lon", "lat"]]
    number = len(own) + np.arange(len(ages))
    when = pd.Timestamp(end) - pd.to_timedelta(ages, "D") + pd.to_timedelta(157 + number, "min")
    spree = pd.DataFrame(
        {
            "id": 900_001 + number,
            "occurred": when,
            "offence": "Robbery",
            "address": np.array(HOUSES)[number],
            "lon": lon + 0.00011 * number,
            "lat": lat + 0.00003 * number,
        }
    )
    city.incidents = pd.concat([rows, spree])
    return spree
