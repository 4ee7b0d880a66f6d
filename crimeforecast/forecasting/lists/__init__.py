"""The hotspot list: choosing and naming a new one, checking that it may stay in force, and scoring it."""
