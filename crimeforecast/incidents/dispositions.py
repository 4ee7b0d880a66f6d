"""Reads a column of dispositions, which say what became of each report, such as "Cleared by arrest".

An unfounded report is no crime, and is left out of forecasts. `init` uses these words to recognise the
column.
"""

import re

import numpy as np
import pandas as pd

from crimeforecast.incidents.vocabulary import vocabulary

# Both are searched for in `Vocabulary.text`, which has lower case, no accents, and ^ and $ for the ends.
_UNFOUNDED = re.compile(
    r"(?<! not)(?<! non) (unfound\w*|\^ unf \$|unfnd\w*|baseless|false (or baseless|report|alarm)|non crime"
    r"|no (crime|criminal (act|offense)\w*|offense)(?! (report|number|scene))|no crimed|not a crime"
    r"|infundad[oa]|non fonde\w*|sin fundamento) "
)
_DISPOSITION = re.compile(
    r" (open|closed?|(in)?active|clear\w*|clrd|pending|suspended|arrest\w*|except\w*|invest\w*|(un)?solved"
    r"|(un)?founded|charged?|cit(ed|ation)|warrant|refer\w*|prosecut\w*|declined|report (taken|to follow)"
    r"|no (report|further|suspect)|gone on arrival|unable to|necessary action|cancel\w*|completed|attempt"
    r"|abiert[oa]|cerrad[oa]|archivad[oa]|resolu|classe"
    r"|\^ (act|inact|opn|cls|clsd|clr|cba|pend|exc) \$) "
)


def is_unfounded(disposition: str) -> bool:
    """Whether the police found that no crime took place. A case that was dropped or not solved is a crime."""
    return bool(_UNFOUNDED.search(vocabulary().text(disposition)))


def share_of_dispositions(rows_by_value: pd.Series) -> float:
    """The share of a column's rows that read as dispositions. `rows_by_value` counts each value's rows."""
    fits = [
        is_unfounded(value) or _DISPOSITION.search(vocabulary().text(value)) for value in rows_by_value.index
    ]
    return float(rows_by_value[np.array(fits, bool)].sum() / max(rows_by_value.sum(), 1))
