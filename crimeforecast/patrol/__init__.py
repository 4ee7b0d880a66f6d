"""Shifts, plans and trials."""
