"""Portals and files as plain tables. Knows nothing of grids or models."""
