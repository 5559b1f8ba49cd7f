"""An evaluation as lines of aligned figures."""

from ..kit.columns import Columns
from ..rows import AGENT
from ..tasks.registry import kit_for
from .by_stock import cells_by_stock
from .formatting import interval, number, scale_of
from .results import Evaluation, Row, figures_of

LEAST_SCALE = 10
"""Percentages and basis points get at most two places."""


def table_lines(result: Evaluation) -> list[str]:
    """A heading, a row for each policy from best to worst, and any stocks and folds."""
    lines = []
    for name, cells in cells_by_policy(result).items():
        label = f"agent ({result['agent']})" if name == AGENT else name
        lines.append({"policy": label} | cells)
    stocks = cells_by_stock(result)
    by_stock = [*aligned(stocks), ""] if stocks else []
    return [*heading(result), "", *aligned(lines), "", *by_stock, *_folds(result)]


def cells_by_policy(result: Evaluation) -> dict[str, dict[str, str]]:
    """Each policy's figures as text, by the title of their column, from the best policy to the worst."""
    rows = result["policies"]
    first = next(iter(rows.values()))
    columns = kit_for(result["env"]).columns
    ranked = sorted(rows, key=lambda name: rows[name]["objective"])
    return {name: _cells(rows[name], first, scale_of(result), columns) for name in ranked}


def heading(result: Evaluation) -> list[str]:
    """What was played, and what the figures are."""
    return [
        f"{result['env']}: {result['episodes']:,} episodes of {result['source']}",
        f"objective = {result['objective']}; Y = {y_in_words(result)}; lower is better",
    ]


def y_in_words(result: Evaluation) -> str:
    """What Y is, with its unit if that is not currency."""
    first = next(iter(result["policies"].values()))
    percentage = kit_for(result["env"]).columns.y_percentage(first)
    return f"mean + 1.5 s.d., in {percentage.words}" if percentage else "mean + 1.5 s.d."


def _cells(row: Row, first: Row, scale: float, columns: Columns) -> dict[str, str]:
    """A row's text by the title of its column. The `first` row sets the places of the other units."""
    cells = {
        "objective": number(row["objective"], scale),
        "95% interval": interval(row["objective_low"], row["objective_high"], scale),
        "mean": number(row["mean"], scale),
        "s.d.": number(row["std"], scale),
        "CVaR95": number(row["cvar95"], scale),
        "trading": number(row["trading_cost"], scale),
    }
    figures = figures_of(row)
    scales = figures_of(first)
    for key, title in {"Y": "Y", **columns.titles}.items():
        if key in scales:
            cells[title] = number(figures[key], max(abs(scales[key]), LEAST_SCALE))
    if "indifference_price" in row and columns.premium:
        cells["premium"] = number(figures[columns.premium], scale)
        cells["price"] = number(row["indifference_price"], scale)
    for key, count in columns.counts.items():
        if key in figures:
            cells[count.title] = f"{figures[key]:,}"
    return cells


def aligned(cells: list[dict[str, str]]) -> list[str]:
    """Lines under their titles, with the first column set left and the others right."""
    lines = [list(cells[0])] + [list(row.values()) for row in cells]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = []
    for label, *figures in lines:
        padded.append("  ".join([label.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]))
    return padded


def _folds(result: Evaluation) -> list[str]:
    names = [name for name in (AGENT, result.get("best_baseline")) if name]
    lines = []
    for fold in result.get("folds", ()):
        scores = [f"{name} {number(fold['objective'][name], scale_of(result))}" for name in names]
        lines.append(f"{fold['from']} to {fold['to']}: {', '.join(scores)}")
    return lines
