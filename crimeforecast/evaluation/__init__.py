"""Scores forecasts against what happened, and tests whether counts have changed by more than chance.

- `past_forecasts` pairs a forecast with its outcome. `metrics`, `scorecard` and `diagnostics` score it, and
  `baseline_gains` compares it with plain past counts.
- `alerts` and `changes` test recent counts. `profiles` and `times` describe each hotspot.
- `exposure` audits who lives where patrols would go, and `cross_validation` tunes a model's settings.
"""
