"""Grid, places, demographics and history as one row a cell, as known on a date."""
