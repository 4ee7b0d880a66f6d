"""Which models a forecast runs, and which of them may be published."""

from collections.abc import Mapping
from dataclasses import dataclass

from crimeforecast.config.forecast import Forecast
from crimeforecast.errors import InputError, suggest
from crimeforecast.models import BASELINES, BLEND, BUILT_IN, DEFAULT_MODELS, model_class, offered_models
from crimeforecast.models.base import Model


@dataclass(frozen=True, kw_only=True)
class Lineup:
    """The names of a forecast's models, by their part in it."""

    listed: tuple[str, ...]  # those that may be published, in order of preference, ending with the baselines
    members: tuple[str, ...]  # those in the blend; empty if there is none
    extra: tuple[str, ...]  # scored for comparison only, so that they never change what is published
    baseline: str  # what a hotspot list is compared with, unless the backtest finds a stronger baseline
    outside: Mapping[str, type[Model]]  # the classes of the models that are not built in

    @classmethod
    def of(
        cls, spec: Forecast, *, slow_models: bool = False, own: Mapping[str, type[Model]] | None = None
    ) -> "Lineup":
        """The lineup that `spec` asks for. Raises `InputError` for an unknown model.

        `slow_models` adds the slow built-in ones for comparison. `own` holds a Python caller's models by
        name.
        """
        own, asked = own or {}, spec.models or DEFAULT_MODELS
        chosen = () if spec.publish == "auto" else (spec.publish,)
        for key, names in (("models", asked), ("publish", chosen)):
            for name in names:
                if name not in (BLEND, *BUILT_IN, *own) and name not in offered_models():
                    raise InputError(
                        f"Forecast {spec.name!r}: {key} names no model {name!r}. "
                        f"{suggest(name, [BLEND, *BUILT_IN, *own, *offered_models()])}"
                    )
        named = tuple(dict.fromkeys([*asked, *chosen]))
        members = tuple(name for name in named if name not in (BLEND, *BASELINES)) or DEFAULT_MODELS[1:]
        members = members if BLEND in named else ()
        listed = tuple(dict.fromkeys([*named, *members, *BASELINES]))
        return cls(
            listed=listed,
            members=members,
            extra=tuple(
                name for name in BUILT_IN if slow_models and name not in listed and model_class(name).slow
            ),
            baseline="three_years" if spec.horizon.per_year <= 2 else "last_year",
            outside={
                name: own.get(name) or model_class(name) for name in listed if name not in (BLEND, *BUILT_IN)
            },
        )

    @property
    def fitted(self) -> dict[str, type[Model]]:
        """The class of each model that must be fitted: all but the blend."""
        names = (name for name in (*self.listed, *self.extra) if name != BLEND)
        return {name: self.outside.get(name) or model_class(name) for name in names}

    @property
    def identity(self) -> tuple[object, ...]:
        """A value for cache keys, which changes with the models, or with a plug-in's code or settings."""
        return self.listed, self.extra, [model.version for model in self.outside.values()]
