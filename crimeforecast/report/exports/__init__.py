"""Files for GIS tools and spreadsheets."""
