"""Randomised trials that measure whether patrols reduce incidents.

`records` is the entry point. Before a trial, `enrolment` chooses its hotspots, `assignment` draws their
patrol days and `power` says what it could detect. Afterwards `counting` counts the incidents, and `analysis`
estimates the effect by the test in `inference`.
"""
