"""Randomised trials of patrols: who gets them when, what a trial could detect, and what it found."""
