import re
from functools import partial
from pathlib import Path

import pandas as pd

from crimeforecast.sources.simulation import demo, write_simulated_city
from crimeforecast.store import open_published
from tests.support.tutorial import CONFIG, TUTORIAL, follow


def test_the_tutorial_does_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_town = partial(write_simulated_city, years=4, incidents_a_year=2500, width_km=4)
    monkeypatch.setattr(demo, "write_simulated_city", small_town)
    served = []  # the real one never returns
    monkeypatch.setattr("crimeforecast.flows.serving.serve_areas", lambda areas, *_: served.extend(areas))

    said = {}
    for words, result in follow():
        command = " ".join(words[: 1 + (words[0] == "trial")])
        said[command] = result.stdout
        assert result.exit_code == (command == "status"), result.output
        if command == "init":
            CONFIG.write_text(CONFIG.read_text().replace("horizon =", 'models = "kde"\nhorizon ='))

    assert "night shift" in said["demo"]
    assert "Left out: police activity" in said["init"]
    assert "No clear effect" in said["trial result"]
    assert re.search("Problem: .*2024", said["status"])
    assert len(served) == 1
    for page in re.findall(r"`(city-output/\S+)`", TUTORIAL.read_text(encoding="utf-8")):
        assert Path(page).is_file(), page
    assert len(list(Path("city-output/plans/2024-07-05").rglob("car-*.html"))) == 2
    with open_published(Path("city-output")) as store:
        rows = pd.read_parquet("crimeforecast-demo/simulated-city/incidents.parquet")
        assert len(store.read("incidents")) + len(store.read("rejected_incidents")) == len(rows)
        assert set(store.read("plans", nightly=True)["shift"]) == {"evening", "night"}
