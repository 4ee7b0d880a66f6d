"""Reads addresses, and finds their positions without sending them anywhere.

`parsing` reads an address, for hotspots' names too. `references` and `own_rows` each fill a `gazetteer`, in
which `finder` looks addresses up.
"""

WHERE_TO_GET_A_REFERENCE = (
    "Ask your city's or county's GIS or 911 office for its address points or street centrelines, or look on "
    "its open data portal. In the US, the Census Bureau has a free file for each county at "
    "https://www2.census.gov/geo/tiger/TIGER2024/ADDRFEAT/. For other countries, try https://openaddresses.io."
)
