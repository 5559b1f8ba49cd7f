"""A sweep's trials ranked on validation, and its winner's test across seeds."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, stdev
from typing import cast

from ...storage.envelope import Document
from ..evaluation.results import Evaluation
from ..evaluation.verdict import seeds_verdict
from ..jobs.job import Failure
from .plan import Plan
from .results import Setting, Spreads, TrialRow, WinnersTest
from .trial import TrialRecord

MEASURES = ("objective", "mean", "std", "cvar95", "Y")
TEXTBOOK_RULES = ("delta", "twap")
"""Rules with nothing to tune, which cost the same whenever the problem is the same."""
SAME_COST = 1e-6
"""The relative difference in a textbook rule's cost that is put down to rounding."""


def trial_rows(plan: Plan, outcomes: Mapping[str, TrialRecord | Failure]) -> list[TrialRow]:
    """One row for each setting and seed."""
    rows: list[TrialRow] = []
    for setting, point in enumerate(plan.points):
        values = json.loads(json.dumps(point.values, default=str))  # TOML has dates, and JSON has none
        for index, seed in enumerate(plan.sweep.seeds):
            key = None if point.error else point.trials[index].key
            outcome = outcomes[key] if key else Failure(point.error)
            row = TrialRow(setting=setting, values=values, seed=seed, trial=key)
            if isinstance(outcome, Failure):
                row["error"] = outcome.reason
            else:
                row = _with_measures(row, outcome.validation, plan.sweep.pick)
            rows.append(row)
    return rows


def _with_measures(row: TrialRow, validation: Document, pick: str) -> TrialRow:
    policies = validation["policies"]
    measures = {name: policies["agent"][name] for name in MEASURES}
    best = validation.get("best_baseline")
    measures["gap"] = policies[best]["agent_gap"]["gap_percent"] if best else None
    if measures[pick] is None or not math.isfinite(measures[pick]):
        return {**row, "error": f"its {pick} on validation is not a number"}
    textbook = [policies[name]["mean"] for name in TEXTBOOK_RULES if name in policies]
    if textbook:
        measures["textbook_mean"] = textbook[0]
    return cast(TrialRow, row | {f"validation_{name}": value for name, value in measures.items()})


def complete_settings(rows: list[TrialRow]) -> list[list[TrialRow]]:
    """The rows of each setting that finished on every seed, in the grid's order."""
    groups: dict[int, list[TrialRow]] = defaultdict(list)
    for row in rows:
        groups[row["setting"]].append(row)
    return [group for group in groups.values() if not any("error" in row for row in group)]


def ranked(groups: list[list[TrialRow]], pick: str) -> list[Setting]:
    """Complete settings, best first on the measure `pick`; a tie goes to the earlier in the grid."""
    settings: list[Setting] = []
    for group in groups:
        scores = [cast(float, row.get(f"validation_{pick}")) for row in group]
        settings.append(
            Setting(
                setting=group[0]["setting"],
                values=group[0]["values"],
                validation=fmean(scores),
                validation_sd=_deviation(scores),
            )
        )
    return sorted(settings, key=lambda setting: setting["validation"])


def same_problem(groups: list[list[TrialRow]]) -> bool:
    """Whether the textbook rule costs the same in all these settings. True for a task with no such rule."""
    costs = [fmean(row.get("validation_textbook_mean", 0.0) for row in group) for group in groups]
    return math.isclose(min(costs), max(costs), rel_tol=SAME_COST)


def across_seeds(tests: list[Evaluation]) -> WinnersTest:
    """Each policy's measures, and the agent's gap to it, as the mean and s.d. over the seeds' tests."""
    first = tests[0]
    policies: dict[str, Spreads] = {}
    for name in first["policies"]:
        if any(name not in test["policies"] for test in tests):
            continue
        rows = [test["policies"][name] for test in tests]
        samples = {measure: [row[measure] for row in rows] for measure in MEASURES}
        if name != "agent":
            samples["agent_gap"] = [row["agent_gap"]["gap"] for row in rows if "agent_gap" in row]
        policies[name] = {}
        for measure, values in samples.items():
            policies[name][measure] = fmean(values)
            policies[name][f"{measure}_sd"] = _deviation(values)
    return WinnersTest(
        objective=first["objective"],
        source=first["source"],
        episodes=first["episodes"],
        policies=policies,
        verdict=seeds_verdict(tests),
    )


def _deviation(values: list[float]) -> float | None:
    return stdev(values) if len(values) > 1 else None
