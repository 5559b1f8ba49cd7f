"""What `act` answers, as data and as text."""

from typing import NotRequired, TypedDict

import numpy as np

FIGURES = 6
SMALLEST = 1e-6
"""In shares, options or currency. Anything less is rounding."""


class Answer(TypedDict):
    """The keys of `qdesk act --json`; docs/history.md explains them."""

    step: int
    steps: int
    policy: str
    trade: float
    position: float
    option_trade: NotRequired[float]
    option_position: NotRequired[float]
    delta: NotRequired[float]
    schedule: NotRequired[list[float]]
    observation: dict[str, float]
    assumed: list[str]
    warnings: list[str]
    notes: list[str]


def figure(value: float) -> str:
    """A number to six figures or to the unit, with no exponent and no float noise."""
    if abs(value) <= SMALLEST:
        return "0"
    places = max(FIGURES - 1 - int(np.floor(np.log10(abs(value)))), 0)
    text = f"{value:,.{places}f}"
    return text.rstrip("0").removesuffix(".") if places else text


def answer_text(answer: Answer) -> str:
    """The lines that `qdesk act` prints."""
    when = f"Step {answer['step']} of {answer['steps']}"
    if answer["policy"] != "agent":
        when += f", by {answer['policy']}"
    lines = [f"{when}: {_order(answer['trade'], 'shares')}, to hold {figure(answer['position'])}."]
    if "option_trade" in answer and "option_position" in answer:
        order = _order(answer["option_trade"], "options")
        lines.append(f"{when}: {order}, to hold {figure(answer['option_position'])}.")
    lines += [*answer["assumed"], *answer["warnings"]]
    lines += [f"Data: {note}." for note in answer["notes"]]
    return "\n".join(lines)


def _order(trade: float, what: str) -> str:
    if abs(trade) <= SMALLEST:
        return f"trade no {what}"
    return f"{'buy' if trade > 0 else 'sell'} {figure(abs(trade))} {what}"
