"""A sweep's trials ranked on validation, its winner's test across seeds, and both in words."""

import json
import math
from collections import defaultdict
from statistics import fmean, stdev

from ..evaluation.verdict import number
from ..runs.config import Settings
from .plan import Plan

MEASURES = ("objective", "mean", "std", "cvar95", "Y")


def trial_rows(plan: Plan, outcomes: dict[str, Settings | str]) -> list[Settings]:
    """One row for each setting and seed, with the agent's `validation_*` measures or an `error`."""
    rows = []
    for setting, point in enumerate(plan.points):
        values = json.loads(json.dumps(point.values, default=str))  # TOML has dates, and JSON has none
        for k, seed in enumerate(plan.sweep.seeds):
            key = None if point.error else point.trials[k].key
            outcome = outcomes[key] if key else point.error
            found = {"error": outcome} if isinstance(outcome, str) else _measures(outcome, plan.sweep.pick)
            rows.append({"setting": setting, "values": values, "seed": seed, "trial": key} | found)
    return rows


def _measures(result: Settings, pick: str) -> Settings:
    policies = result["policies"]
    measures = {name: policies["agent"][name] for name in MEASURES}
    measures["gap"] = policies[result["best_baseline"]]["agent_gap"]["gap_percent"]
    if measures[pick] is None or not math.isfinite(measures[pick]):
        return {"error": f"its {pick} on validation is not a number"}
    # A rule with nothing to tune costs the same whenever the problem is the same.
    measures["textbook_mean"] = policies["delta" if "delta" in policies else "twap"]["mean"]
    return {f"validation_{name}": value for name, value in measures.items()}


def ranked(plan: Plan, rows: list[Settings]) -> Settings:
    """The settings whose every seed finished, best first; a tie goes to the earlier in the grid."""
    pick, groups = plan.sweep.pick, defaultdict(list)
    for row in rows:
        groups[row["setting"]].append(row)
    whole = [group for group in groups.values() if not any("error" in row for row in group)]
    if not whole:
        first = next(row for row in rows if "error" in row)
        raise ValueError(f"no setting finished on every seed; {_failure(first)}")
    settings = [
        {key: group[0][key] for key in ("setting", "values")}
        | _spread("validation", [row[f"validation_{pick}"] for row in group])
        for group in whole
    ]
    textbook = [fmean(row["validation_textbook_mean"] for row in group) for group in whole]
    return {
        "pick": pick,
        "seeds": list(plan.sweep.seeds),
        "settings": sorted(settings, key=lambda setting: setting["validation"]),
        "same_problem": math.isclose(min(textbook), max(textbook), rel_tol=1e-6),
    }


def across_seeds(tests: list[Settings]) -> Settings:
    """Each policy's measures, and the agent's gap to it, as the mean and s.d. over the seeds' tests."""
    policies: dict[str, Settings] = {}
    for name in tests[0]["policies"]:
        rows, policies[name] = [test["policies"][name] for test in tests], {}
        for measure in MEASURES:
            policies[name] |= _spread(measure, [row[measure] for row in rows])
        if name != "agent":
            policies[name] |= _spread("agent_gap", [row["agent_gap"]["gap"] for row in rows])
    return {key: tests[0][key] for key in ("objective", "source", "episodes")} | {"policies": policies}


def _spread(name: str, values: list[float]) -> Settings:
    return {name: fmean(values), f"{name}_sd": stdev(values) if len(values) > 1 else None}


def _label(values: Settings) -> str:
    return ", ".join(f"{key}={json.dumps(values[key], ensure_ascii=False)}" for key in values) or "the base"


def _failure(row: Settings) -> str:
    return f"{_label(row['values'])} with seed {row['seed']} failed: {row['error']}"


def _table(first: str, rows: dict[str, Settings], titles: dict[str, str]) -> str:
    """Each measure's mean across seeds, with its s.d. in brackets."""
    from pandas import DataFrame

    def cell(row: Settings, key: str) -> str:
        if key not in row:
            return ""
        scale, spread = min(abs(each[key]) for each in rows.values() if key in each), row[f"{key}_sd"]
        return number(row[key], scale) + ("" if spread is None else f" ({number(spread, scale)})")

    cells = {name: {title: cell(row, key) for key, title in titles.items()} for name, row in rows.items()}
    return DataFrame.from_dict(cells, "index").rename_axis(columns=first).to_string()


def describe(result: Settings) -> str:
    """What `qdesk sweep` prints."""
    pick, test, trials = result["pick"], result["test"], result["trials"]
    failed = [row for row in trials if "error" in row]
    policies = dict(sorted(test["policies"].items(), key=lambda item: item[1]["objective"]))
    titles = {"objective": "objective"} | ({pick: pick} if pick in MEASURES else {})
    lines = [
        f"{len(trials):,} trials: {result['skipped']:,} finished earlier, {len(failed):,} failed",
        *{row["setting"]: _failure(row) for row in failed}.values(),
        f"Figures are the mean (s.d.) across seeds {', '.join(map(str, result['seeds']))}; lower is better.",
        "",
        "Validation",
        _table(
            "setting", {_label(each["values"]): each for each in result["settings"]}, {"validation": pick}
        ),
    ]
    if not result["same_problem"] and pick != "gap":
        lines.append('These settings pose different problems, so the easiest may win; see pick = "gap".')
    return "\n".join(
        [
            *lines,
            "",
            f"Winner: {_label(result['winner']['values'])}",
            f"Test, on {test['episodes']:,} episodes of {test['source']}; objective = {test['objective']}",
            _table("policy", policies, titles | {"agent_gap": "agent less this"}),
        ]
    )
