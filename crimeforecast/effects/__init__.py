"""Estimates causal effects, in two separate ways.

- `estimate.estimate_effect` is double machine learning on any table, and `cells` applies it to a city's
  grid.
- `impact.estimate_impact` asks whether incidents changed where something was done. `intervention` is its
  entry point, and turns its result into rows to store.
"""
