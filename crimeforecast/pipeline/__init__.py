"""The steps that commands take: each loads from the store, calls the code that computes, and saves.

`stages.py` puts the steps of a run in order.
"""
