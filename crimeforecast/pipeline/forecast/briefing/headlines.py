"""Stores a briefing's opening figures, with how earlier lists have done."""

from datetime import timedelta

from crimeforecast.pipeline.forecast.briefing.context import Context


def store_headlines(context: Context, list_id: int) -> None:
    scored = context.store.query(
        "briefing/scored_lists", forecast=context.forecast, as_of=context.as_of, list_id=list_id
    )
    # The newest list and those of its kind before it, without overlap, back to a year before its end.
    pooled: list = []
    for row in scored.itertuples():
        if not pooled or (
            row.kind == pooled[0].kind
            and row.period_end <= pooled[-1].period_start
            and pooled[0].period_end - row.period_start <= timedelta(366)
        ):
            pooled.append(row)
    record = dict.fromkeys(["kind", "start", "end", "lists", "caught_share", "baseline_share"])
    if pooled:
        incidents = sum(row.incidents for row in pooled)
        record = {
            "kind": pooled[0].kind,
            "start": pooled[-1].period_start.date(),
            "end": pooled[0].period_end.date(),
            "lists": len(pooled),
            "caught_share": sum(row.caught for row in pooled) / incidents,
            "baseline_share": sum(row.baseline_caught for row in pooled) / incidents,
        }
    context.store.execute("briefing/headlines", forecast=context.forecast, **record)
