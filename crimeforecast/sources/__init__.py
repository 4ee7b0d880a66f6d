"""Portals and files as plain tables. Knows nothing of grids or models."""

# The names under which the area's own layers are pulled.
BOUNDARY = "osm:boundary"
STREETS = "osm:streets"
INSTITUTIONS = "osm:institutions"
