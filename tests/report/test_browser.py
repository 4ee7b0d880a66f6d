"""The pages in a real Chromium, opened from disk with the network off."""

import shutil
from datetime import date

import pytest
from playwright.sync_api import expect, sync_playwright

from crimeforecast.config import load_config
from crimeforecast.pipeline import stages
from tests.support.outputs import City
from tests.support.pages import MARKUP, Page, add_markup

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test on any console message, script error, dialog or request but for the page itself."""
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 900}) as context:
        page, problems = context.new_page(), []

        def requested(request):
            if not (request.is_navigation_request() and request.url.startswith("file:")):
                problems.append(request.url)

        page.on("request", requested)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        yield page
    assert problems == []


@pytest.fixture(scope="module")
def st_louis(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("st_louis")
    text = (shared / "cities/st_louis.toml").read_text().replace("../data", (shared / "data").as_posix())
    (folder / "city.toml").write_text(f'{text}\nmodels = "kde"\nbacktest_periods = 0\n')
    return stages.run(load_config(folder / "city.toml"), stages.Options(date(2019, 1, 1))).parent


def test_layers_can_be_toggled(page, st_louis):
    page.goto((st_louis / "index.html").as_uri())
    page.get_by_text("Open the briefing").click()
    assert (st_louis / "briefing-assault.html").stat().st_size < 3_000_000
    expect(page.locator("#map .hotspots")).to_have_count(100)
    expect(page.locator(".leaflet-control-scale")).to_be_visible()
    page.get_by_role("checkbox", name="Hotspots").uncheck()
    expect(page.locator("#map .hotspots, #map .pin")).to_have_count(0)

    forecast = page.locator("#map img").get_attribute("src")
    page.select_option("[name=shading]", "Poverty rate")
    expect(page.locator(".legend:visible b")).to_have_text("Poverty rate")
    assert page.locator("#map img").get_attribute("src") != forecast
    page.select_option("[name=places]", "School (113)")
    assert page.locator("#map .places").get_attribute("d").count("M") > 80


def test_the_map_and_the_list_show_each_others_hotspot(page, st_louis):
    page.goto((st_louis / "briefing-assault.html").as_uri())
    rows = page.locator("#list tbody tr")
    label = rows.nth(79).locator("a").inner_text()
    rows.nth(79).click()
    expect(page.locator(".leaflet-popup b")).to_have_text(f"80. {label}")
    expect(page.locator("#map .selected")).to_be_in_viewport()

    page.get_by_title("Show the whole map").click()
    page.evaluate("scrollBy(0, document.querySelector('#list').getBoundingClientRect().top + 150)")
    page.locator("#map .pin").get_by_text("1", exact=True).click()
    expect(rows.first).to_have_attribute("aria-current", "true")
    expect(rows.first).to_be_in_viewport()
    page.get_by_text("See its card").last.click()
    expect(page.locator("article").first).to_be_in_viewport()


def test_no_page_is_wider_than_a_phone(page, st_louis):
    page.set_viewport_size({"width": 360, "height": 740})
    for name in (
        "index",
        "briefing-assault",
        "briefing-assault-4",
        "accuracy-assault",
        "models-assault",
        "data",
        "weekly",
    ):
        page.goto((st_louis / f"{name}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name


def test_print_and_a_reader_without_scripts_get_the_still_map(browser, page, st_louis):
    address = (st_louis / "briefing-assault-4.html").as_uri()
    page.goto(address)
    expect(page.locator(".still")).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.locator(".still")).to_be_visible()
    with browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(address)
        assert plain.locator(".still").is_visible()


def test_feed_text_stays_text(page, tmp_path):
    reports = add_markup(City.simulate(tmp_path)).run().out / "reports"
    assert set(tmp_path.rglob("*.html")) == set(reports.rglob("*.html"))
    for path in reports.rglob("*.html"):
        assert not [tag for tag, attributes in Page(path).tags if tag == "img" or "onerror" in attributes]
    page.goto((reports / "briefing-violence.html").as_uri())
    expect(page.locator("[aria-label=Districts] a").first).to_contain_text(MARKUP)
    page.locator("#list tbody tr").first.click()
    page.select_option("[name=places]", index=1)
    expect(page.locator("#places-key")).to_contain_text(MARKUP)
    expect(page.locator(".leaflet-popup")).to_contain_text("<img", ignore_case=True)
    expect(page.locator("img:not(.leaflet-image-layer)")).to_have_count(0)


def test_the_list_can_be_ordered_by_shift(page, st_louis):
    page.goto((st_louis / "briefing-assault.html").as_uri())
    ranks = page.locator("#list tbody td:first-child")
    whole = ranks.all_inner_texts()
    page.select_option("#shift select", "Fri, night")
    best = page.locator(".shifts div", has_text="Fri, night").locator("li")
    assert ranks.all_inner_texts()[:5] == [item.get_attribute("value") for item in best.all()] != whole[:5]
    page.select_option("#shift select", index=0)
    assert ranks.all_inner_texts() == whole


@pytest.mark.parametrize("minutes", [179, 480])  # the most places on one route, and the most rounds
def test_a_cars_page_fits_a_phone_and_one_sheet(page, st_louis, minutes):
    duty = ["--date", "2019-01-04", "--shift", "night", "--cars", 1, "--minutes", minutes]
    City(st_louis.parents[1]).cli("plan", *duty)
    [sheet] = st_louis.parent.glob("plans/*/*/car-1.html")
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(sheet.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    for paper in ("Letter", "A4"):
        assert page.pdf(format=paper).count(b"/Type /Page\n") == 1
