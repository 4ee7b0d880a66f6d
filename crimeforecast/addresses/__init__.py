"""Reads addresses, and finds their positions without sending them anywhere."""
