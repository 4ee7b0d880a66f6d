import duckdb
import pytest

from crimeforecast.store import PUBLISHED_FILE, open_state
from crimeforecast.store.publish import publish

ROWS = """INSERT INTO incident_rows BY NAME
SELECT 'a' AS source, TIMESTAMP '2020-01-01' + to_days(n::INT // 3) AS occurred_at, 'Elm' AS address
FROM range(?, ?) AS numbers (n)"""
SECRET = "INSERT INTO incident_rows (source, occurred_at, address) VALUES ('a', '2020-01-09', 'Qzxwv')"


def publish_and_compare(store, out):
    store.new_revision()
    publish(store, out)
    with duckdb.connect(out / PUBLISHED_FILE, read_only=True) as published:
        query = "FROM incident_rows ORDER BY ALL"
        assert published.sql(query).fetchall() == store.connection.sql(query).fetchall()


def files_with(text, out):
    """The working store is left out, as only `forget` takes anything from it."""
    files = [out / PUBLISHED_FILE, *(out / ".work").glob("*")]
    return [file.name for file in files if file.is_file() and text in file.read_bytes()]


def test_new_rows_are_added_without_copying_the_others_again(tmp_path, monkeypatch):
    with open_state(tmp_path) as store:
        store.connection.execute(ROWS, [0, 100])
        publish_and_compare(store, tmp_path)
        monkeypatch.delattr("crimeforecast.store.publish._create_template")
        for first, last in ((100, 101), (30, 32), (101, 101), (101, 200)):
            store.connection.execute(ROWS, [first, last])
            publish_and_compare(store, tmp_path)


@pytest.mark.parametrize("change", ["DELETE FROM incident_rows", "UPDATE incident_rows SET address = 'Elm'"])
def test_no_byte_is_published_of_a_row_that_was_taken_back(tmp_path, change):
    with open_state(tmp_path) as store:
        store.connection.execute(ROWS, [0, 100]).execute(SECRET)
        publish_and_compare(store, tmp_path)
        assert len(files_with(b"Qzxwv", tmp_path)) == 2
        store.connection.execute(f"{change} WHERE address = 'Qzxwv'").execute(ROWS, [100, 110])
        publish_and_compare(store, tmp_path)
        assert not files_with(b"Qzxwv", tmp_path)


def test_a_damaged_template_is_made_anew(tmp_path):
    with open_state(tmp_path) as store:
        store.connection.execute(ROWS, [0, 100])
        publish_and_compare(store, tmp_path)
        [template] = (tmp_path / ".work").glob("template-*")
        template.write_bytes(template.read_bytes()[:20_000])
        publish_and_compare(store, tmp_path)
