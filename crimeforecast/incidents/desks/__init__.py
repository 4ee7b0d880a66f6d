"""Finds the points that must not become hotspots, because their incidents need no patrol there.

- A *desk* is a police counter at which reports about other places are recorded.
- A *placeholder* is a position that a geocoder or a clerk gives to incidents whose place is not known.
- An *institution* is a police station, jail, court or hospital.

`sites.Desks` is the entry point. It combines known places (`institutions`), the words in addresses and
premises (`words`, `premises`) and the statistics of the busiest points (`busiest`, `paperwork`).
"""
