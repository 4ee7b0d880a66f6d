"""Turns the rows that sources send into the incidents that a forecast can count.

- `reading` makes a source's rows into dated, placed rows, and `deliveries` compares them with earlier ones.
- `table` holds all the incidents in memory. `known` picks what was known on a date, and gives a `History`.
- `offences` classifies labels, `cases` merges a case's rows, and `evidence` counts an event's rows once.
- `desks` finds points where incidents did not really happen, and `homes` those that must not be shown.
- `coverage` finds the days, districts and offences that a feed has missed, and allows for late reports.
"""
