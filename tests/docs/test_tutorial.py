import re
from functools import partial
from pathlib import Path

import pandas as pd

from crimeforecast.sources.simulation import demo, write_simulated_city
from crimeforecast.store import open_published
from tests.support.tutorial import CONFIG, TUTORIAL, follow

EXPORTS = ("until-june", "with-patrols")


def test_the_tutorial_does_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_town = partial(write_simulated_city, years=4, incidents_a_year=2500, width_km=4)
    monkeypatch.setattr(demo, "write_simulated_city", small_town)
    served = []  # the real one never returns
    monkeypatch.setattr("crimeforecast.flows.serving.serve_areas", lambda areas, *_: served.extend(areas))

    said = {}
    for words, result in follow():
        command = " ".join(words[: 1 + (words[0] == "trial")])
        said[command] = said.get(command, "") + result.stdout
        assert result.exit_code == (command == "status"), result.output
        if command == "plan":  # the trial that follows may put the pinned place on a day off
            assert any("side gates" in page.read_text() for page in Path("city-output/plans").rglob("car-*"))
        if words[:2] == ["init", "incidents.csv"]:
            CONFIG.write_text(CONFIG.read_text().replace("horizon =", 'models = "kde"\nhorizon ='))

    assert "night shift" in said["demo"]
    assert "Left out: police activity" in said["init"]
    assert "planned stops were made" in said["demo"] and "A patrol that really came" in said["demo"]
    assert "A patrol that really came" in said["trial result"]
    assert re.search("Problem: .*2024", said["status"])
    assert len(served) == 1
    for page in re.findall(r"`(city-output/\S+)`", TUTORIAL.read_text(encoding="utf-8")):
        assert Path(page).is_file(), page
    assert len(list(Path("city-output/plans/2024-07-05").rglob("car-*.html"))) == 2
    with open_published(Path("placed-output")) as store:
        assert (store.read("incident_rows").placed_by == "reference").mean() > 0.98
    with open_published(Path("city-output")) as store:
        rows = pd.concat(pd.read_csv(f"crimeforecast-demo/practice/{name}.csv") for name in EXPORTS)
        [delivery], [came] = (
            store.records("trial_delivery"),
            store.records("trial_results", measure="delivered"),
        )
        assert 0.7 < delivery["visited_on_patrol_days"] < 0.9 and came["ci_low"] < -0.4 < came["ci_high"]
        first = store.records("flare_up_history", flare_up_id=1)[0]
        assert first["category"] == "burglary" and first["incidents"] >= 5
        assert {"made", "missed"} <= set(store.read("stops_made").outcome)
        assert len(store.read("incidents")) + len(store.read("rejected_incidents")) == len(rows)
        assert set(store.read("plans", nightly=True)["shift"]) == {"evening", "night"}
