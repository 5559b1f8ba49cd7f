"""A sweep's result in words and tables."""

import json

from ..evaluation.formatting import number
from .results import Spreads, SweepResult, TrialRow, Values
from .summary import MEASURES


def describe(result: SweepResult) -> str:
    """What `qdesk sweep` prints."""
    trials = result["trials"]
    failed = [row for row in trials if "error" in row]
    one_for_each_setting = {row["setting"]: row for row in failed}
    seeds = ", ".join(map(str, result["seeds"]))
    lines = [
        f"{len(trials):,} trials: {result['skipped']:,} finished earlier, {len(failed):,} failed",
        *map(describe_failure, one_for_each_setting.values()),
        f"Figures are the mean (s.d.) across seeds {seeds}; lower is better.",
        "",
        *_validation(result),
        "",
        *_test(result),
    ]
    return "\n".join(lines)


def describe_failure(row: TrialRow) -> str:
    return f"{_label(row['values'])} with seed {row['seed']} failed: {row.get('error')}"


def _validation(result: SweepResult) -> list[str]:
    rows: dict[str, Spreads] = {}
    for setting in result["settings"]:
        rows[_label(setting["values"])] = {
            "validation": setting["validation"],
            "validation_sd": setting["validation_sd"],
        }
    lines = ["Validation", _table("setting", rows, {"validation": result["pick"]})]
    if not result["same_problem"] and result["pick"] != "gap":
        lines.append('These settings pose different problems, so the easiest may win; see pick = "gap".')
    return lines


def _test(result: SweepResult) -> list[str]:
    test = result["test"]
    best_first = sorted(test["policies"].items(), key=lambda item: item[1]["objective"] or 0.0)
    titles = {"objective": "objective"}
    if result["pick"] in MEASURES:
        titles[result["pick"]] = result["pick"]
    titles["agent_gap"] = "agent less this"
    return [
        f"Winner: {_label(result['winner']['values'])}",
        f"Test, on {test['episodes']:,} episodes of {test['source']}; objective = {test['objective']}",
        _table("policy", dict(best_first), titles),
        *test["verdict"],
    ]


def _label(values: Values) -> str:
    pairs = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]
    return ", ".join(pairs) or "the base"


def _table(corner: str, rows: dict[str, Spreads], titles: dict[str, str]) -> str:
    """A column for each measure in `titles`: its mean across seeds, with any s.d. in brackets."""
    from pandas import DataFrame

    table = DataFrame("", index=list(rows), columns=list(titles.values()))
    for measure, title in titles.items():
        means = {name: mean for name, row in rows.items() if (mean := row.get(measure)) is not None}
        scale = min(map(abs, means.values()), default=0.0)
        for name, mean in means.items():
            cell = number(mean, scale)
            if deviation := rows[name][f"{measure}_sd"]:
                cell += f" ({number(deviation, scale)})"
            table.loc[name, title] = cell
    return table.rename_axis(columns=corner).to_string()
