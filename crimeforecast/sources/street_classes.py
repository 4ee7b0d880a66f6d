"""The values of OpenStreetMap's `highway` tag that maps draw, from a download or from a file."""

MAJOR_STREETS = ("motorway", "trunk", "primary", "secondary")
MINOR_STREETS = ("tertiary", "unclassified", "residential", "living_street")
