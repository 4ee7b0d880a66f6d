"""Turns written addresses into positions, on this machine, so that no address is ever sent to a geocoder.

`parsing` splits an address into its streets and house number; hotspot labels use it too. A `gazetteer` is a
table of where house numbers and street corners are. `references` builds one from the user's files of address
points or centrelines, and `own_rows` from the incidents that came with both an address and a position.
`finder` looks addresses up in either, and remembers the answers.
"""

WHERE_TO_GET_A_REFERENCE = (
    "Ask your city's or county's GIS or 911 office for its address points or street centrelines, or look on "
    "its open data portal. In the US, the Census Bureau has a free file for each county at "
    "https://www2.census.gov/geo/tiger/TIGER2024/ADDRFEAT/. For other countries, try https://openaddresses.io."
)
