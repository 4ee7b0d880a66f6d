"""What a delivery does to a source's history, be it a file, a portal's answer or a database's.

Every row that a source has sent is in a log, which `store.log` keeps. Nothing here changes a row. A delivery
only gives rows a new `State`, so whatever it does can be undone.

    facts       the few values by which rows are compared
    sides       the history and the delivery, as masks over those facts
    repeats     rows that one delivery holds twice
    pairing     which delivered row is a new version of which stored row
    cover       which dates the delivery holds whole
    faults      why a delivery is held
    comparison  puts those together; start reading there
    layouts     how older rows are read once a source has changed its columns
    lookback    how far back a nightly pull must read
    forgetting  which rows `forget` means
    erasure     how an erased row is known when it is sent again
"""
