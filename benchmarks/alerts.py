"""How often alerts are false, and how often they catch a real surge: `python -m benchmarks.alerts`."""

import numpy as np
from scipy.stats import poisson

from crimeforecast.incidents.history import History
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import Period
from tests.support.alerts import SQUARES, simulated_alerts

CITIES = 400
KINDS = {
    "Poisson counts": {},
    "1.5 records an event": {"clumps": 1.5},
    "clumps, and rates that wobble": {"clumps": 1.5, "wobble": 0.25, "city_wobble": 0.08},
    "the same, ten times as busy": {"clumps": 1.5, "wobble": 0.25, "city_wobble": 0.08, "a_day": 100},
}


def last_weeks(history: History, period: Period) -> tuple[np.ndarray, np.ndarray]:
    """Each square's count, and its share of the past at the forecast level."""
    past = history.before(period.start).events.per_cell(SQUARES) + 1
    due = forecast_level(history, period).expected * past / past.sum()
    return history.events.during(period).per_cell(SQUARES), due


def main() -> None:
    print(f"{'':32}{'any false':>10}{'Poisson':>10}{'district x2':>13}{'city x1.5':>11}")
    for name, kind in KINDS.items():
        calm = [simulated_alerts(seed, **kind) for seed in range(CITIES)]
        false = np.mean([len(alerts) > 0 for alerts, _, _ in calm])
        counts = [last_weeks(history, period) for _, history, period in calm]
        # The same correction for the number of areas, but none for over-dispersion.
        plain = np.mean([poisson.sf(seen - 1, due).min() < 0.025 / SQUARES for seen, due in counts])
        caught = [
            np.mean(
                [level in set(simulated_alerts(seed, surge=surge, **kind)[0].kind) for seed in range(100)]
            )
            for level, surge in (("district", np.where(np.arange(SQUARES) < 25, 2, 1)), ("area", 1.5))
        ]
        print(f"{name:32}{false:10.1%}{plain:10.1%}{caught[0]:13.0%}{caught[1]:11.0%}")


if __name__ == "__main__":
    main()
