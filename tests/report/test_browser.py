"""The pages in a real Chromium, opened from disk with the network off."""

import re
import shutil
from datetime import date
from itertools import combinations

import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.pipeline import stages
from crimeforecast.report.formats import amount
from crimeforecast.report.names import page_name
from crimeforecast.store import open_state
from tests.support.outputs import City
from tests.support.pages import MARKUP, Page, add_markup
from tests.support.passing_time import DECEMBER, NOVEMBER, deliver, planted, with_november

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PRINTED_WIDTH = 703  # A4 within its margins, in CSS pixels; Letter is wider
PRINTED_HEIGHT = 950  # Letter, which is shorter
# Each text's size on paper, in points. In a picture, that depends on how far the picture is scaled.
SMALL_PRINT = """() => [...document.querySelectorAll("body *:not(script)")].flatMap((element) => {
  const own = [...element.childNodes].filter((node) => node.nodeType == Node.TEXT_NODE);
  const text = own.map((node) => node.data).join("").trim();
  if (!text || !element.checkVisibility()) return [];
  const matrix = element.getScreenCTM?.();
  const scale = matrix ? Math.hypot(matrix.a, matrix.b) : element.currentCSSZoom;
  const points = parseFloat(getComputedStyle(element).fontSize) * scale * 0.75;
  return points < 7 ? [`${points.toFixed(1)} pt: ${text}`] : [];
})"""
SIDEWAYS = """() => [document.documentElement, ...document.querySelectorAll(".scroll, #list")]
  .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.innerText.slice(0, 80))"""
OPEN_ALL = "document.querySelectorAll('details').forEach((part) => (part.open = true))"
JARGON = r"caught|deviance|RMSE|\bPAI\b|backtest|baseline|\bkde\b|\btfv\b|`|\w_\w"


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


@pytest.fixture(scope="module")
def later(november, tmp_path_factory):
    """November's list has won, one corner has surged, a trial runs and a delivery is held."""
    city = november[0].copy(tmp_path_factory.mktemp("later") / "city")
    rows = with_november(city, november[1], ours=24, theirs=5)
    quiet = city.sql(
        "FROM cells JOIN latest_forecast USING (cell_id) WHERE area_m2 > 22000 ORDER BY expected"
    )
    corner = shapely.from_wkt(quiet.wkt[0]).centroid.buffer(0.0004)
    rows = planted(rows, corner, 120, start=pd.Timestamp("2024-11-20"), days=10)
    deliver(city, rows, DECEMBER)
    deliver(city, rows, DECEMBER + pd.Timedelta(days=9))
    trial = ["trial", "start", str(city.path), "--start", "2024-12-10", "--end", "2025-03-04"]
    assert CliRunner().invoke(app, trial, catch_exceptions=False).exit_code == 0
    city.incidents = pd.concat([city.incidents, city.incidents.assign(id=lambda rows: rows.id + 10**6)])
    city.run(mail=False)
    city.cli("plan", "--date", "2024-12-11", "--shift", "evening", "--cars", 1, "--minutes", 480)
    return city


@pytest.fixture(scope="module")
def tried(november, tmp_path_factory):
    """In November's trial the days off had far more incidents. The next trial was ended early."""
    city, rows = november[0].copy(tmp_path_factory.mktemp("tried") / "city"), november[1]

    def trial(verb, *options):
        words = ["trial", verb, str(city.path), *options]
        assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0

    trial("start", "--start", "2024-11-01", "--end", "2024-11-29", "--seed", "1")
    for wkt, days_off in city.sql(
        "FROM trial_days JOIN trial_places USING (trial_id, hotspot_id) WHERE NOT patrol ORDER BY ALL"
    ).groupby("wkt")["day"]:
        noons = (days_off + pd.Timedelta(hours=13)).to_numpy()
        rows = planted(rows, shapely.from_wkt(wkt), len(noons), start=NOVEMBER)
        rows.iloc[-len(noons) :, rows.columns.get_indexer(["occurred", "told"])] = noons[:, None].repeat(2, 1)
    trial("start", "--start", "2024-11-29", "--end", "2025-01-24", "--seed", "1")
    deliver(city, rows, DECEMBER + pd.Timedelta(days=19))
    trial("end", "--reason", "No cars to spare")
    trial("result")
    return city


def commanders_pages(city):
    reports = city.out / "reports"
    names = ("index.html", "briefing-tfv.html", "weekly.html", "trials.html", "public.html")
    return [
        *map(reports.joinpath, names),
        min(reports.glob("briefing-tfv-*")),
        *city.out.glob("plans/*/*/*.html"),
    ]


def analysts_pages(reports):
    return [min(reports.glob("accuracy-*")), min(reports.glob("models-*")), reports / "data.html"]


def test_trouble_comes_first_then_the_headline_then_where_to_go(page, later):
    for name in ("briefing-tfv.html", "index.html"):
        page.goto((later.out / "reports" / name).as_uri())
        held = page.get_by_role("note")
        expect(held).to_contain_text("the new delivery is held")
        parts = [held, page.locator("h1"), page.locator(".lead"), page.locator(".lately")]
        tops = [part.bounding_box()["y"] for part in parts]
        assert tops == sorted(tops)
        expect(page.locator(".lately")).to_contain_text("well above its forecast")
        expect(page.get_by_text("Better than past counts")).to_be_visible()
        expect(page.get_by_text("Trial 1 runs")).to_be_in_viewport()
    page.get_by_role("link", name="Data", exact=True).click()
    expect(page.get_by_role("note")).to_contain_text("crimeforecast ingest --reconcile")


def test_a_briefing_shows_what_time_has_brought(page, later):
    hotspots, dropped = later.sql("FROM hotspots"), later.sql("FROM dropped_hotspots ORDER BY rank")
    new = hotspots[hotspots.status == "new"]
    assert 0 < len(new) < len(hotspots)
    page.goto((later.out / "reports/briefing-tfv.html").as_uri())
    expect(page.locator(".facts")).to_contain_text(f"{len(new)} new, {len(dropped)} dropped")
    expect(page.locator("#list tr:has(em) a")).to_have_text(new.label.tolist())
    expect(page.locator(".dropped li")).to_contain_text(dropped.label.tolist())
    expect(page.get_by_text("Listed since 1 Nov 2024")).to_have_count(len(hotspots) - len(new))
    [score] = later.sql("FROM track_record WHERE NOT matured").itertuples()
    expect(page.get_by_text("Reports are still to come")).to_contain_text(
        f"{score.caught} of {score.incidents} incidents"
    )
    page.get_by_text("See the patrol days").click()
    patrolled = later.sql("FROM trial_days WHERE patrol AND day = '2024-12-10'").hotspot_id
    ranks = re.findall(r"\d+", page.locator("#rota + div tbody td").nth(1).inner_text())
    tried = hotspots[hotspots.hotspot_id.isin(later.sql("FROM trial_days").hotspot_id)]
    assert set(map(int, ranks)) & set(tried["rank"]) == set(tried[tried.hotspot_id.isin(patrolled)]["rank"])


def test_a_kept_copy_says_so_and_a_withdrawn_list_is_shown_as_such(page, later, tmp_path):
    city = later.copy(tmp_path / "city")
    with open_state(city.out) as store:
        store.execute("forecast/withdraw", list_id=1, day=date(2024, 11, 5), because="Its data was doubled.")
    city.cli("report")
    page.goto((city.out / "reports/index.html").as_uri())
    withdrawn = page.locator(".kept li", has_text="Withdrawn on 5 Nov 2024. Its data was doubled.")
    withdrawn.get_by_text("Street crime, November 2024").click()
    expect(page.locator("main > :first-child")).to_contain_text("A kept copy, as of 1 Nov 2024")
    expect(page.locator("#standing")).to_have_text(
        "Its list was withdrawn on 5 Nov 2024, and must not be used."
    )
    page.get_by_text("See the current reports").click()
    expect(page).to_have_url((city.out / "reports/index.html").as_uri())


def test_a_successful_and_an_ended_trial_are_told_on_a_phone_and_in_print(page, tried):
    won, ended = tried.sql("FROM trial_results WHERE measure = 'incidents' ORDER BY trial_id").itertuples()
    assert (won.verdict, ended.verdict) == ("fell", "unclear")
    success = f"Extra patrols cut incidents by about {-won.relative_change:.0%}"
    for name in ("public.html", "index.html", "trials.html"):
        page.emulate_media(media="print")
        page.set_viewport_size({"width": PRINTED_WIDTH, "height": PRINTED_HEIGHT})
        page.goto((tried.out / "reports" / name).as_uri())
        assert page.evaluate(SMALL_PRINT) == [], name
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 360, "height": 740})
        expect(page.get_by_text(success)).to_be_visible()
        expect(page.get_by_text("ended early").first).to_be_visible()
        assert page.evaluate(SIDEWAYS) == [], name
        assert re.findall(JARGON, page.inner_text("body"), re.IGNORECASE) == [], name
    newest, first = page.locator("section").all()
    expect(newest.locator(".warning")).to_contain_text("ended early, on 20 Dec 2024. No cars to spare.")
    expect(first).to_contain_text(f"{won.with_patrols:.0f} incidents on patrol days")
    expect(first).to_contain_text("Nothing is known of whether cars went")


def test_the_models_page_gives_no_count_so_far_that_the_briefing_hides(page, later):
    caught = later.sql("FROM top_hotspots WHERE rank <= 10").caught
    assert caught.between(1, 4).any()
    page.goto((later.out / "reports/models-tfv.html").as_uri())
    table = page.get_by_role("table", name="The top 10")
    expect(table.locator("td:nth-child(5)")).to_have_text(["1–4" if 0 < n < 5 else str(n) for n in caught])
    expect(table).not_to_contain_text("Cumulative caught")


def test_a_printed_overview_has_its_map_on_the_first_sheet(page, st_louis):
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": PRINTED_HEIGHT})
    page.emulate_media(media="print")
    page.goto((st_louis / "index.html").as_uri())
    expect(page.locator(".legends").first).to_be_in_viewport(ratio=1)


def test_the_public_page_stands_alone_and_names_no_place(page, later, st_louis):
    page.goto((later.out / "reports/public.html").as_uri())
    text, hotspots = page.inner_text("body"), later.sql("FROM hotspots")
    assert not [label for label in hotspots.label if label in text]
    expect(page.locator("a")).to_have_count(0)
    counts = hotspots.status.value_counts()
    expect(page.locator(".rows > b")).to_have_text([str(counts["new"]), str(counts["staying"])])
    share = later.sql("FROM exposure_audit WHERE group_name = 'renters'").hotspot_share[0]
    expect(page.get_by_role("row", name="Renters").locator("td").nth(1)).to_have_text(f"{share:.0%}")


def test_commanders_meet_no_jargon_and_scroll_nothing_sideways(page, later, st_louis):
    page.set_viewport_size({"width": 360, "height": 740})
    real = [
        st_louis / f"{name}.html" for name in ("index", "briefing-assault", "briefing-assault-4", "weekly")
    ]
    for path in [*commanders_pages(later), *real]:
        page.goto(path.as_uri())
        page.evaluate(OPEN_ALL)
        assert page.evaluate(SIDEWAYS) == [], path
        assert re.findall(JARGON, page.inner_text("body"), re.IGNORECASE) == [], path
    for path in analysts_pages(st_louis):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_nothing_is_printed_under_seven_points(page, later, st_louis):
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    real = [st_louis / "index.html", st_louis / "briefing-assault-4.html"]
    for path in [*commanders_pages(later), *analysts_pages(later.out / "reports"), *real]:
        page.goto(path.as_uri())
        assert page.evaluate(SMALL_PRINT) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") == PRINTED_WIDTH, path


@pytest.mark.parametrize("name", ["briefing-assault", "briefing-assault-4"])
def test_in_print_every_hotspot_has_a_number_that_covers_no_other(page, st_louis, name):
    page.emulate_media(media="print")
    page.goto((st_louis / f"{name}.html").as_uri())
    ranks = page.locator("#list tbody td:first-child").all_inner_texts()
    assert len(ranks) > 30
    assert page.locator(".still .numbers text").all_text_contents() == ranks
    edges = "all => all.map(e => e.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])"
    badges = [shapely.box(*box) for box in page.locator(".still .numbers rect").evaluate_all(edges)]
    assert shapely.union_all(badges).area == pytest.approx(shapely.area(badges).sum())
    assert shapely.box(*page.locator(".still").evaluate_all(edges)[0]).contains(badges).all()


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
    page.locator("article").nth(79).get_by_text("Show on the map").click()
    expect(page.locator(".leaflet-popup b").last).to_have_text(f"80. {label}")
    expect(page.locator("#map .selected")).to_be_in_viewport()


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
    pages = list(tmp_path.rglob("*.html"))
    assert {path.relative_to(reports.parent).parts[0] for path in pages} <= {"reports", "plans", "internal"}
    for path in pages:
        assert not [tag for tag, attributes in Page(path).tags if tag == "img" or "onerror" in attributes]
    page.goto((reports / "briefing-violence.html").as_uri())
    expect(page.locator("[aria-label=Districts] a").first).to_contain_text(MARKUP)
    page.locator("#list tbody tr").first.click()
    page.select_option("[name=places]", index=1)
    expect(page.locator("#places-key")).to_contain_text(MARKUP)
    expect(page.locator(".leaflet-popup")).to_contain_text("<img", ignore_case=True)
    expect(page.locator("img:not(.leaflet-image-layer)")).to_have_count(0)


def test_on_a_phone_the_first_pins_all_show_answer_to_enter_and_the_list_says_that_it_goes_on(page, st_louis):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto((st_louis / "briefing-assault.html").as_uri())
    pins = page.locator("#map .pin")
    assert sorted(map(int, pins.all_inner_texts())) == list(range(1, 11))
    heads = [shapely.Point(box["x"], box["y"]) for box in (pin.bounding_box() for pin in pins.all())]
    assert min(one.distance(other) for one, other in combinations(heads, 2)) >= 19
    pins.filter(has_text="7").press("Enter")
    expect(page.locator(".leaflet-popup b")).to_contain_text("7. ")
    page.get_by_role("button", name="Show all 100 hotspots").click()
    assert page.evaluate("list.scrollHeight <= list.clientHeight + 1")


def test_the_printed_map_names_streets(page, st_louis):
    page.emulate_media(media="print")
    page.goto((st_louis / "briefing-assault-4.html").as_uri())
    assert len(set(page.locator(".still .street-names text").all_text_contents())) >= 8


def test_a_list_by_harm_is_short_enough_for_one_sheet_and_a_district_without_any_says_so(page, tmp_path):
    city = City.simulate(tmp_path).configure("hotspots = 2", instead_of="hotspots = 5")
    reports = city.configure("harm = { assault = 10, robbery = 30 }").run().out / "reports"
    empty = city.sql("FROM briefing_headlines WHERE hotspots = 0").district[0]
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto((reports / page_name("briefing", "violence", empty)).as_uri())
    expect(page.locator("h1")).to_have_text(f"No hotspot is listed in {empty}")
    below = city.sql(f"FROM district_places WHERE district = '{empty}' ORDER BY position").label[0]
    expect(page.locator("#list tbody tr").first).to_contain_text(below)
    assert page.evaluate(SIDEWAYS) == []

    page.goto((reports / "briefing-violence.html").as_uri())
    assert page.evaluate(SIDEWAYS) == []
    harm = city.sql("FROM hotspots").harm[0]
    expect(page.locator("#list tbody td:last-child").first).to_have_text(amount(harm))
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": PRINTED_HEIGHT})
    page.emulate_media(media="print")
    expect(page.locator("#list tbody tr").last).to_be_in_viewport(ratio=1)
    expect(page.locator(".legends")).to_be_in_viewport(ratio=1)
    assert page.evaluate(SMALL_PRINT) == []


def test_the_list_can_be_ordered_by_shift(page, st_louis):
    page.goto((st_louis / "briefing-assault.html").as_uri())
    ranks = page.locator("#list tbody td:first-child")
    whole = ranks.all_inner_texts()
    page.select_option("#shift select", "Fri, night")
    best = page.locator(".shifts div", has_text="Fri, night").locator("li")
    assert ranks.all_inner_texts()[:5] == [item.get_attribute("value") for item in best.all()] != whole[:5]
    page.locator("#list tbody tr").first.click()
    chance = page.locator("#list tbody td:last-child").first.inner_text()
    expect(page.locator(".leaflet-popup")).to_contain_text(f"in one shift (Fri, night): {chance}")
    page.emulate_media(media="print")
    expect(page.get_by_text("In order for Fri, night shift")).to_be_visible()
    page.emulate_media(media="screen")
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
