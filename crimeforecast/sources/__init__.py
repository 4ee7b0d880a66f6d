"""Reads files, open-data portals and databases, and returns their rows as a `RawTable`.

This is the only package that knows file formats and web services, so their quirks go no further. `files`
reads local files. `remotes` lists what a configuration needs from elsewhere, and each of those is a `feed`.
`dates`, `positions` and `values` then parse a table's columns.
"""

# The names under which the area's own layers are pulled.
BOUNDARY = "osm:boundary"
STREETS = "osm:streets"
INSTITUTIONS = "osm:institutions"
