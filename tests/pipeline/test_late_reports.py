import pandas as pd

from tests.support.inputs import incidents, ingested, source


def test_report_dates_are_stored_and_may_be_blank(tmp_path):
    rows = incidents(30)
    rows["told"] = (rows["date"] + pd.Timedelta(days=2)).where(rows.index > 0)
    rows.to_csv(tmp_path / "incidents.csv", index=False)
    delays = "SELECT date_diff('day', occurred_at, reported_at), count(*) FROM incidents GROUP BY ALL"
    assert dict(ingested(tmp_path, source() + 'reported = "told"\n', delays)) == {None: 1, 2: 29}
