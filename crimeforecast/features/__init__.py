"""Builds the models' predictors: a row for each cell, from past incidents, places and demographics.

Every feature is built for an as-of date, and uses nothing dated on or after it. Start at `table.py`.
"""
