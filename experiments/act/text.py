"""An answer in words."""

from ..kit.answer import Answer, Trade, trade_in_words
from ..rows import AGENT
from ..runs.run import Run


def answer_text(run: Run, answer: Answer) -> str:
    """The lines that `qdesk act` prints."""
    acting = run.problem.kit.acting
    when = acting.headline(answer)
    if answer["policy"] != AGENT:
        when += f", by {answer['policy']}"
    trades = [trade_in_words(answer["trade"], answer["position"], "shares")]
    trades += acting.other_trades(answer)
    lines = [f"{when}: {trade}." for trade in trades]
    lines += _baselines_in_words(answer.get("baselines", {}))
    lines += [*answer["assumed"], *answer["warnings"]]
    lines += [f"Data: {note}." for note in answer["notes"]]
    return "\n".join(lines)


def _baselines_in_words(baselines: dict[str, Trade]) -> list[str]:
    width = max(map(len, baselines), default=0)
    return [
        f"  {name:<{width}}  would {trade_in_words(own['trade'], own['position'], 'shares')}"
        for name, own in baselines.items()
    ]
