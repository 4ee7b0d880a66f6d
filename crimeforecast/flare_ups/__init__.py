"""Finds flare-ups: a few incidents of one kind, closer in place and time than is usual there.

`cases` picks the incidents to look at, and `scan` finds a morning's flare-ups among them, with the counting
done by `lattice`. `identity` matches them with earlier mornings', `wording` says where and when they were,
and `record` judges whether flare-ups of each category tend to go on in this area.
"""
