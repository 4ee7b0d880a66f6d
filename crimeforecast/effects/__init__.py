"""Causal estimates: `estimate.estimate_effect` on any table, and `impact.estimate_impact` for an intervention."""
