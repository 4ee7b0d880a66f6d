"""Keeps each source's history: logs what it delivers, and applies the rules in `incidents.deliveries`.

- `files` takes in the deliveries of a source of files. Those of a feed come through `pipeline.pull`.
- `receiving` writes a delivery's rows to the log, and `known_rows` finds those that it has already.
- `judging` accepts, holds, reconciles or undoes a delivery, and `summary` tells the user what that did.
- `reading` parses a source's rows from the log.
"""
