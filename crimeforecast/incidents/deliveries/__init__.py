"""Decides what a delivery does to a source's history. A delivery is one night's file, or a feed's answer.

Every row that a source has ever sent is in a log, which `store.log` keeps. Nothing here changes or deletes a
row. A delivery only gives rows a new `State`, such as current or withdrawn, so it can be undone.
`row_states` explains each state. Only the command `forget` deletes rows, which it does in `operations`.

A delivery that looks broken is *held*: it changes nothing until the user accepts it with `--reconcile`.
Throughout, `stable_ids` means that each id stays with its incident, which a row number does not.

Start with `comparison`, which takes these steps in turn:

    facts       the few values by which rows are compared, such as time, place and offence
    sides       which of those rows are stored, and which were delivered
    repeats     rows that one delivery holds twice
    pairing     which delivered row is a new version of which stored row
    days        rows counted by day, which tell an export of whole dates from a file of new or edited rows
    cover       on which days an export's absent rows mean that the source has taken them back
    faults      why a delivery is held

`forget` uses three more:

    marks       digests by which a row is known again without being kept
    forgetting  all the rows and versions of the cases that a user has named
    erasure     keeps erased rows out of later deliveries

And two serve the reading of sources:

    layouts     how older rows are read once a source has changed its columns
    lookback    how far back a nightly pull must read
"""
