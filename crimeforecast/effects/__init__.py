"""Causal estimates."""
