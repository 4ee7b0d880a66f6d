from crimeforecast.store.internal_pages import remove_internal_pages, write_internal_page


def test_an_internal_page_is_closed_to_others_and_can_be_removed(tmp_path):
    (tmp_path / "internal").mkdir(0o755)
    write_internal_page(tmp_path, "a.html", "first")
    page = write_internal_page(tmp_path, "a.html", "second")
    assert (page.read_text(), list(page.parent.iterdir())) == ("second", [page])
    assert (page.stat().st_mode & 0o777, page.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    remove_internal_pages(tmp_path)
    remove_internal_pages(tmp_path)
    assert not page.parent.exists()
