"""From the stored inputs to a forecast, its list and its scores. `steps` holds the order."""
