"""Turns what is in the store into HTML pages, mail and export files.

`text/` words the facts, `maps/` draws them, and `pages/`, `mail/` and `exports/` assemble and deliver them.
Nothing here computes a statistic, so a figure is the same wherever it appears.
"""
