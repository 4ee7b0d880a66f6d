"""Causal estimates: `estimate.estimate_effect` on any table, `impact` for an intervention."""
