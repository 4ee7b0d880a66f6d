"""Writes the sentences that say what a forecast counts, what it leaves out, and what it cannot place.

In go the rows for each offence label, and the forecast's choice of offences. A reader who does not know that
traffic stops are left out, or that assaults have no positions, would misread the hotspots.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.errors import suggest
from crimeforecast.incidents.offences import LEFT_OUT, Counted, classify
from crimeforecast.incidents.vocabulary import vocabulary

# Labels of unknown kind are mentioned from this share of the counted rows on, since they could move a list.
UNKNOWN_SHARE = 0.05
MOST_NAMED = 3  # further labels are only counted, to keep the sentence short
# An offence without positions is mentioned if it has so many rows, and this share. Homicide needs fewer.
FEWEST_UNPLACED, UNPLACED_SHARE, FEWEST_HOMICIDES = 20, 0.01, 5
CORRECTING = " [offences] can give each label its category."

RowsByLabel = Mapping[str | None, float]


def counted_line(rows: RowsByLabel, offences: Counted) -> str:
    """Such as "Counted: theft (80% of records). Left out: traffic (20%)." `rows` may be counts or shares."""
    rows = {label: number for label, number in rows.items() if number > 0}
    if not any(rows):
        return "Every row is counted, since none has an offence label."
    total = sum(rows.values())
    counted, kinds, left_out, unknown = (defaultdict[str, float](float) for _ in range(4))
    for label, number in rows.items():
        offence = classify(label, offences.corrections)
        if not offences.counts(label):
            left_out[LEFT_OUT[offence.left_out_as][0] if offence.left_out_as else "other offences"] += number
            continue
        counted[_in_words(label or "no label")] += number
        kinds[CATEGORIES[offence.category]] += number
        if offence.category == "unknown":
            unknown[f'"{label}"' if label else "no label"] += number

    rows_counted, rows_unknown = sum(counted.values()), sum(unknown.values())
    names = _names(counted if offences.patterns else kinds)
    if offences.patterns and len(counted) > MOST_NAMED and not unknown:  # a feed's labels read badly in a row
        names = f"{len(counted)} kinds of {_kind_of_all(counted, kinds)}"
        if left := sum(n for label, n in rows.items() if _is_sibling(label, kinds, offences)):
            names += f", which are {_percent(rows_counted / (rows_counted + left))} of {_names(kinds)}"
    line = f"Counted: {names or 'nothing'} ({_percent(rows_counted / total)} of records)."
    shares = ", ".join(f"{kind} ({_percent(left_out[kind] / total)})" for kind in _largest_first(left_out))
    line += f" Left out: {shares or 'nothing'}."
    if offences.is_default and unknown and rows_unknown >= UNKNOWN_SHARE * rows_counted:
        line += (
            f" {_percent(rows_unknown / rows_counted)} of what is counted is of unknown kind: "
            f"{_names(unknown)}.{CORRECTING}"
        )
    return line


def _kind_of_all(labels: Iterable[str], kinds: Mapping[str, float]) -> str:
    """The words that all the labels begin with, if they narrow their one category: "aggravated assault"."""
    in_turn = zip(*(vocabulary().text(label).split()[1:-1] for label in labels), strict=False)
    words = [each[0] for each in takewhile(lambda each: len(set(each)) == 1, in_turn)]
    return " ".join(words) if len(kinds) == 1 and set(kinds) < set(words) else _names(kinds)


def _is_sibling(label: str | None, kinds: Mapping[str, float], offences: Counted) -> bool:
    """Whether it is left out, though others of its category are counted."""
    return not offences.counts(label) and CATEGORIES[classify(label, offences.corrections).category] in kinds


def unplaced_notice(rows: RowsByLabel, placed: RowsByLabel, offences: Counted) -> str | None:
    """Names the counted offences that mostly lack positions, as where a publisher masks violence.

    `placed` counts those of `rows` that have a position.
    """
    counted = {label: number for label, number in rows.items() if offences.counts(label)}
    total = sum(counted.values())
    lacking = {
        label: number
        for label, number in counted.items()
        if label and placed.get(label, 0) < number / 2 and _matters(label, number, total, offences)
    }
    if not lacking:
        return None
    rows_lacking = sum(lacking.values())
    missing = rows_lacking - sum(placed.get(label, 0) for label in lacking)
    named = _names({f'"{label}"': number for label, number in lacking.items()})
    return (
        f"This forecast {'does not cover' if missing == rows_lacking else 'misses most of'} {named}: "
        f"{missing:,.0f} of {rows_lacking:,.0f} such reports do not say where they happened. "
        "The hotspots are no guide to them."
    )


def unexplained_notice(rows: RowsByLabel, offences: Counted) -> str | None:
    """Says so if most labels are of unknown kind, unless the forecast picks its own labels by name."""
    unknown = {
        f'"{label}"': number
        for label, number in rows.items()
        if label and number and classify(label, offences.corrections).category == "unknown"
    }
    share = sum(unknown.values()) / max(sum(number for label, number in rows.items() if label), 1)
    if share <= 0.5 or (offences.patterns and "*" not in offences.patterns):
        return None
    return (
        f"{_percent(share).capitalize()} of reports have a code or label that nothing explains: "
        f"{_names(unknown)}. So the hotspots may rest on police activity or on calls that are no crime, and "
        "victims' homes cannot be recognised. Name a column of descriptions as `offence`, if there is one."
        f"{CORRECTING}"
    )


def why_nothing_is_counted(rows: RowsByLabel, offences: Counted) -> str:
    """The end of the error for a forecast that counts no row with a position: the cause, and the fix.

    `rows` counts the rows without a position too.
    """
    if chosen := {label or "no label": number for label, number in rows.items() if offences.counts(label)}:
        return f"none of its offences ({_names(chosen)}) has a position in the area. They may be masked."
    labels = [label for label in rows if label]
    asked = list(offences.patterns or offences.categories)
    if not labels:
        return f"offences {asked} match no incident. No source has an `offence` key."
    if offences.patterns:
        return f"offences {asked} match no incident. {suggest(asked[0], labels)}"
    return (
        f"{f'categories {asked}' if asked else 'the default offences'} match no incident. "
        "The table `offences` shows how each label is read, and [offences] corrects it."
    )


def _matters(label: str, number: float, total: float, offences: Counted) -> bool:
    """Whether an offence with `number` rows, of `total`, is large enough to be mentioned."""
    if classify(label, offences.corrections).category == "homicide":
        return number >= FEWEST_HOMICIDES
    return number >= max(FEWEST_UNPLACED, UNPLACED_SHARE * total)


def _in_words(label: str) -> str:
    """Some feeds' labels are slugs, such as theft-from-motor-vehicle."""
    return label.replace("-", " ").replace("_", " ") if label.islower() and " " not in label else label


def _largest_first(numbers: Mapping[str, float]) -> list[str]:
    return sorted(numbers, key=lambda name: (-numbers[name], name))


def _names(numbers: Mapping[str, float]) -> str:
    """The largest few as a phrase, such as "theft, burglary, robbery and 4 others"."""
    names = [name[:60] for name in _largest_first(numbers)]
    if len(names) > MOST_NAMED + 1:
        names[MOST_NAMED:] = [f"{len(names) - MOST_NAMED} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"
