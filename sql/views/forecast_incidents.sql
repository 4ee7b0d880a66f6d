SELECT o.forecast, i.* FROM incidents AS i JOIN forecast_offences AS o ON i.offence IS NOT DISTINCT FROM o.offence
