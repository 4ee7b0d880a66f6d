"""The sentences that pages, mail and the terminal share, so that each fact is worded once.

Each module reads rows of the store and returns plain text, which the templates escape.
"""
