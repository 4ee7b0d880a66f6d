"""Backtests, metrics, calibration and audits."""
