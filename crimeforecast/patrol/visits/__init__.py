"""Whether the cars went: from positions, dispatch logs and filled-in sheets to stops at hotspots.

`reading` gives a table's columns their meaning, `tracks`, `stops` and `ends` find the stops in positions,
`merging` makes one visit of a stop that was seen several times, and `coverage` says which days are known.
"""
