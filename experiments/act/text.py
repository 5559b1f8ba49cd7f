"""An answer in words."""

from ..kit.answer import Answer, trade_in_words
from ..rows import AGENT
from ..runs.run import Run


def answer_text(run: Run, answer: Answer) -> str:
    """The lines that `qdesk act` prints."""
    when = f"Step {answer['step']} of {answer['steps']}"
    if answer["policy"] != AGENT:
        when += f", by {answer['policy']}"
    trades = [trade_in_words(answer["trade"], answer["position"], "shares")]
    trades += run.problem.kit.acting.other_trades(answer)
    lines = [f"{when}: {trade}." for trade in trades]
    lines += [*answer["assumed"], *answer["warnings"]]
    lines += [f"Data: {note}." for note in answer["notes"]]
    return "\n".join(lines)
