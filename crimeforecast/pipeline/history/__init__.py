"""Joins the log in the store to the rules in `incidents.deliveries`.

reading     a source's rows from the log, parsed once
receiving   a new delivery's rows into the log
known_rows  which of those the log has already
judging     deliveries accepted, held, reconciled or undone
files       the deliveries of a source of files; those of a feed come through `pipeline.pull`
"""
