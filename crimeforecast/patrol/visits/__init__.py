"""Whether the cars went: from GPS positions, dispatch logs and filled-in sheets to visits at hotspots.

A *ping* is one reported position of a unit, which is a car or a radio. A *stop* is one unit's stay at a
place, as one source shows it. A *visit* is what remains once stops that were seen several times are merged.

    reading    from a table of any of the three kinds to stops, and the hours in which it has rows
    tracks     from pings to each unit's track: where it stood, walked or drove
    stops      from tracks to stops at the `fences`, the places that are watched
    ends       when exactly a stop began and ended
    merging    from stops to visits
    coverage   which hours and days a source covers
    delivery   from visits to the published tables
    sheet      the blank sheet that comes with a plan
    addresses  a digest of a logged stop's address, for `forget`
    clock      from local times to seconds since 1970 in UTC, and back
"""
