"""Flare-ups: a few incidents of one kind, close in place and time, beyond their ground's own rate."""
