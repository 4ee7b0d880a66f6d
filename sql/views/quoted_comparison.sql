FROM comparisons QUALIFY position = min(position) OVER (PARTITION BY forecast)
