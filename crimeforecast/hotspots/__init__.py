"""Turns a forecast for each cell into a ranked list of named hotspots.

`selection.select_hotspots` is the entry point, and `request` defines what goes in and comes out. A fitted
hotspot is a rectangle of one cell's area: `intensity` estimates where incidents will fall within cells,
`candidates` scores many rectangles, `packing` chooses some that do not overlap, and `polishing` adjusts them.
Afterwards `identity` matches them with the last list, `labels` and `bounds` name them, and `districts` says
whose they are.
"""
