"""The one intake, for files, feeds and GeoDataFrames alike: from a source's own columns to incidents.

`intake.take_in` has the order of the steps. `tidy` reads each row by itself, and `screening` compares rows.
`intake.review` then says what looks wrong with the incidents that were known on a date.
"""
