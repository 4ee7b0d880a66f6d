"""What a feed lacks: days, districts, offences, positions and late reports.

One fit, in `change_points`, finds the days on which a rate changed, and `dips` picks the falls that a season
does not explain. The other modules give that fit a count and an exposure, and say what a dip means:

    module          count                           exposure
    days            the feed's rows                 the weekday, and the share that is reported by now
    silent_parts    a district's or offence's rows  the feed's rows
    silent_ground   the rows of a block of the map  the feed's rows
    geocoding       rows without a position         all rows
    levels          the forecast's rows             the share of each day that the feed holds
    feed_checks     a label's rows, or empty cells  the source's rows

`judgement` runs these in order and applies the user's `overrides`. Other packages start at `known`.
"""
