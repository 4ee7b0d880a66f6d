"""Follows the tutorial, and takes its pictures: `python -m docs.pictures.take`. Needs Chromium."""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from tests.support.tutorial import follow

HERE = Path(__file__).resolve().parent
REPORTS = Path("city-output/reports")


def take(browser: Browser, name: str, path: Path, *, width: int, height: int, part: str = "") -> None:
    page = browser.new_page(viewport={"width": width, "height": height}, offline=True)
    page.goto(path.resolve().as_uri())
    (page.locator(part).first if part else page).screenshot(path=HERE / f"{name}.png")


def main(browser: Browser) -> None:
    for words, _ in follow():
        if words[0] == "plan":
            briefing = REPORTS / "briefing-violence.html"
            [car] = Path("city-output/plans/2024-07-05").rglob("car-1.html")
            take(browser, "briefing", briefing, width=1200, height=1020)
            take(browser, "card", briefing, width=1200, height=900, part=".cards > *")
            take(browser, "weekly", REPORTS / "weekly.html", width=1200, height=520)
            take(browser, "morning", REPORTS / "morning.html", width=420, height=885)
            take(browser, "plan", car, width=420, height=885)
        elif words[:2] == ["trial", "result"]:
            take(browser, "trial", REPORTS / "trials.html", width=1000, height=490)
            return  # what follows is `serve`, which never ends


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        main(playwright.chromium.launch(executable_path=shutil.which("chromium")))
