"""Which models a forecast runs, and which of them may be published."""

from dataclasses import dataclass

from crimeforecast.config.forecast import Forecast
from crimeforecast.errors import InputError, suggest
from crimeforecast.models import BASELINES, BLEND, DEFAULT_MODELS, MODELS, SLOW_MODELS


@dataclass(frozen=True)
class Lineup:
    listed: tuple[str, ...]  # in order of preference, ending with the baselines
    members: tuple[str, ...]  # of the blend; empty without one
    extra: tuple[str, ...]  # scored for comparison only, so that they never change what is published
    baseline: str  # the past counts that a hotspot list is set beside

    @classmethod
    def of(cls, spec: Forecast, with_slow_models: bool = False) -> "Lineup":
        asked = spec.models or DEFAULT_MODELS
        chosen = () if spec.publish == "auto" else (spec.publish,)
        for key, names in (("models", asked), ("publish", chosen)):
            for name in names:
                if name not in (BLEND, *MODELS):
                    raise InputError(
                        f"Forecast {spec.name!r}: {key} names no model {name!r}. "
                        f"{suggest(name, [BLEND, *MODELS])}"
                    )
        listed = (*asked, *chosen)
        members = (
            tuple(name for name in dict.fromkeys(listed) if name not in (BLEND, *BASELINES))
            or DEFAULT_MODELS[1:]
        )
        members = members if BLEND in listed else ()
        listed = tuple(dict.fromkeys([*listed, *members, *BASELINES]))
        extra = tuple(name for name in SLOW_MODELS if with_slow_models and name not in listed)
        return cls(listed, members, extra, "three_years" if spec.horizon.per_year <= 2 else "last_year")

    @property
    def fitted(self) -> tuple[str, ...]:
        return tuple(name for name in (*self.listed, *self.extra) if name != BLEND)
