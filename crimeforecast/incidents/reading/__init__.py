"""Turns a source's own columns into incident rows, for files, feeds and GeoDataFrames alike.

`intake.take_in` runs the steps in order: `tidy` reads each row by itself, `by_address` places those without a
position, and `screening` compares rows to reject duplicates. `intake.review` then says what looks wrong with
the incidents that were known on a date.
"""
