"""An evaluation in words and as a table."""

import math
from typing import Any

Result = dict[str, Any]


def number(value: float, scale: float) -> str:
    """`value` to the places that give `scale` four significant figures."""
    return f"{value:,.{min(max(3 - math.floor(math.log10(abs(scale) or 1)), 0), 12)}f}"


def _against(gap: Result, whom: str, scale: float) -> str:
    size = f"{number(abs(gap['gap']), scale)} +/- {number(gap['gap_se'], scale)}"
    size += f" ({abs(gap['gap_percent']):.2f}%)" if gap["gap_percent"] is not None else ""
    if abs(gap["gap"]) <= max(2 * gap["gap_se"], 1e-9 * abs(scale)):
        return f"level with {whom} within noise: {size} {'above' if gap['gap'] > 0 else 'below'}"
    return f"{'worse' if gap['gap'] > 0 else 'better'} than {whom} by {size}"


def verdict(result: Result) -> list[str]:
    """Sentences on how the agent did, and on anything that qualifies it."""
    rows, lines = result["policies"], []
    scale = min(abs(row["objective"]) for row in rows.values())
    if best := result.get("best_baseline"):
        lines.append(
            f"The agent is {_against(rows[best]['agent_gap'], f'the best baseline, {best},', scale)}."
        )
    if optimum := result.get("optimum"):
        whom = (
            "the optimum"
            if optimum["objective"] == result["objective"]
            else "the per-step optimum on that rule's objective"
        )
        lines.append(f"It is {_against(optimum, whom, scale)}.")
        lines.append(f"optimal: {optimum['method']}; it minimises {optimum['objective']}.")
    if "unvisited" in result:
        lines.append(
            f"{result['unvisited']:.3%} of its decisions were in states that training did not cover."
        )
    if result["overlap"]:
        lines.append("Windows overlap, and the standard errors allow for it.")
    if left_out := result.get("left_out"):
        counts = (
            [f"{count} ({why})" for why, count in left_out.items()]
            if isinstance(left_out, dict)
            else [f"{left_out}"]
        )
        lines.append(f"Episodes left out for missing or broken data: {', '.join(counts)}.")
    return lines + [f"Data: {note}." for note in result.get("cleaning", ())]


def table(result: Result) -> str:
    """What `qdesk train` and `qdesk evaluate` print."""
    rows = result["policies"]
    scale, first = min(abs(row["objective"]) for row in rows.values()), next(iter(rows.values()))
    money = {
        "objective": "objective",
        "objective_se": "+/-",
        "mean": "mean",
        "mean_se": "+/-",
        "std": "s.d.",
        "cvar95": "CVaR95",
        "trading_cost": "trading",
    }
    others = {"Y": "Y", "shortfall_bps": "bp arrival", "vwap_shortfall_bps": "bp VWAP"}
    others = {key: title for key, title in others.items() if key in first}
    cells = [["policy", *money.values(), *others.values()]]
    for name, row in sorted(rows.items(), key=lambda item: item[1]["objective"]):
        label = f"agent ({result['agent']})" if name == "agent" else name
        cells.append(
            [
                label,
                *(number(row[key], scale) for key in money),
                *(number(row[key], max(abs(first[key]), 10)) for key in others),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    body = ["  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in cells]
    unit = ", in % of the premium" if "percent_of_premium" in first else ""
    head = [
        f"{result['env']}: {result['episodes']:,} episodes of {result['source']}",
        f"objective = {result['objective']}; Y = mean + 1.5 s.d.{unit}; lower is better",
    ]
    folds = [
        f"{fold['from']} to {fold['to']}: "
        + ", ".join(
            f"{name} {number(fold['objective'][name], scale)}" for name in ("agent", result["best_baseline"])
        )
        for fold in result.get("folds", ())
    ]
    return "\n".join([*head, "", *body, "", *folds, *verdict(result)])
