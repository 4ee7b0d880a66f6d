"""The rules of a Cubist model, read from the text that its C library writes, and applied to a table.

A rule is a list of conditions and a linear model. A committee member forecasts the mean of its rules that
apply to a row, and the model the mean of its members.
"""

import re
from dataclasses import dataclass, field

import numpy as np

EXTRAPOLATION = 0.05  # a rule may forecast this share of its training range beyond that range


@dataclass
class Rule:
    """One rule: its conditions and its linear model. Predictors are given by their position in the table."""

    committee: int  # from 1
    number: int  # within the committee, from 1
    rows: int  # the training rows it covers, with their mean, lowest and highest target
    mean: float
    lowest: float
    highest: float
    conditions: list[tuple[int, str, float]] = field(default_factory=list)  # predictor, "<=" or ">", cut
    intercept: float = 0.0
    coefficients: dict[int, float] = field(default_factory=dict)

    def matches(self, columns: np.ndarray) -> np.ndarray:
        """The positions of the table's rows to which the rule applies.

        `columns` is the table transposed, so `columns[i]` is predictor i. It is float32, as in Cubist.
        """
        applies = np.ones(columns.shape[1], dtype=bool)
        for predictor, operator, cut in self.conditions:
            compare = np.greater if operator == ">" else np.less_equal
            applies &= compare(columns[predictor], np.float32(cut))
        return np.flatnonzero(applies)

    def forecast(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        values = np.full(len(rows), self.intercept)
        for predictor, coefficient in self.coefficients.items():
            values += columns[predictor][rows] * np.float64(coefficient)
        margin = EXTRAPOLATION * (self.highest - self.lowest)
        # Later members are fitted to adjusted targets, which can be negative. Limits never change sign.
        floor = max(self.lowest - margin, 0 if self.lowest >= 0 else -np.inf)
        ceiling = min(self.highest + margin, 0 if self.highest <= 0 else np.inf)
        return values.clip(floor, ceiling)


@dataclass(frozen=True)
class RuleModel:
    rules: list[Rule]
    members: int
    default: float  # a member's forecast where none of its rules applies

    @classmethod
    def parse(cls, text: str) -> "RuleModel":
        """Read a model whose predictors are all continuous, and named x0, x1 and so on."""
        rules: list[Rule] = []
        committee = number = 0
        default = 0.0
        for line in text.splitlines():
            pairs = re.findall(r'(\w+)="([^"]*)"', line)
            values = dict(pairs)
            if "globalmean" in values:
                default = float(values["globalmean"])
            elif "rules" in values:
                committee, number = committee + 1, 0
            elif "conds" in values:
                number += 1
                summary = (float(values[key]) for key in ("mean", "loval", "hival"))
                rules.append(Rule(committee, number, int(values["cover"]), *summary))  # type: ignore[arg-type]
            elif "cut" in values:
                rules[-1].conditions.append((int(values["att"][1:]), values["result"], float(values["cut"])))
            elif "coeff" in values:
                intercept, *terms = (value for _, value in pairs)
                rules[-1].intercept = float(intercept)
                rules[-1].coefficients = {
                    int(name[1:]): float(value) for name, value in zip(terms[::2], terms[1::2], strict=True)
                }
        return cls(rules, committee, default)

    def predict(self, columns: np.ndarray) -> np.ndarray:
        """The forecast for each row. `columns` is as for `Rule.matches`."""
        totals, applying = np.zeros((2, self.members, columns.shape[1]))
        for rule in self.rules:
            rows = rule.matches(columns)
            totals[rule.committee - 1][rows] += rule.forecast(columns, rows)
            applying[rule.committee - 1][rows] += 1
        return np.where(applying > 0, totals / np.maximum(applying, 1), self.default).mean(axis=0)
