"""The whole method: from an area's incidents to its forecast, hotspot list, scores and briefing tables.

It reads and writes nothing, so the command line and the Python interface share it. `question.py` holds its
input, and `engine.py` the order of its steps.
"""
