"""Reads files, open-data portals and databases, and returns their rows as a `RawTable`.

The quirks of file formats and web services are dealt with here, so that they go no further. `files`
reads local files. `remotes` lists what a configuration needs from elsewhere, and each of those is a `feed`.
`dates`, `positions` and `values` then parse a table's columns.
"""

# The names under which the area's own layers are pulled.
BOUNDARY = "osm:boundary"
STREETS = "osm:streets"
INSTITUTIONS = "osm:institutions"
