"""`[[addresses]]`: the reference files from which incidents with only an address get a position."""

from pydantic import Field

from crimeforecast.config.values import RelativePath, Strings, Table


class AddressReference(Table):
    """A file from which addresses get their positions. Columns that no key names are worked out."""

    path: RelativePath = Field(
        description="A file, or a glob, of address points, crossings, or centrelines with ranges."
    )
    layer: str | None = Field(None, description="The layer, sheet or zipped file to read.")
    crs: str | None = Field(None, description="The CRS of the coordinates, if the file does not state it.")
    x: str | None = Field(None, description="The column of longitude or easting, in a file without geometry.")
    y: str | None = Field(None, description="The column of latitude or northing.")
    street: Strings | None = Field(
        None,
        description="The column of street names, whole addresses or crossings; or the columns that make up "
        'a name, as in ["PreDir", "Name", "Type"].',
    )
    number: str | None = Field(None, description="The column of house numbers, for address points.")
    cross_street: str | None = Field(None, description="The column of the second street, for crossings.")
    ranges: tuple[str, str, str, str] | None = Field(
        None, description="A centreline's columns of house numbers: left from, left to, right from, right to."
    )
