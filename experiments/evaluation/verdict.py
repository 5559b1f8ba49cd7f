"""An evaluation in words: what the scores show, and all that qualifies them."""

from collections.abc import Sequence

from ..rows import AGENT, FALLBACK, NOT_BASELINES, TWIN
from ..tasks.registry import kit_for
from .formatting import interval, number, scale_of
from .results import Evaluation, Gap, Row, Scores, figures_of
from .signals import leak_warnings, signal_lines
from .stored import upgraded
from .table import table_lines

MOSTLY = 0.5
"""An agent whose fallback takes more than this share of its decisions has not learned the task."""
PARTLY = 0.05
"""Above this share, the fallback's part is said before the scores are."""
IDENTICAL = 1e-9
"""A gap within this share of the objective is floating-point noise."""


def table(result: Evaluation) -> str:
    """What `qdesk train` and `qdesk evaluate` print: the figures, then the verdict on them."""
    result = upgraded(result)
    return "\n".join([*table_lines(result), *findings(result), *qualifications(result)])


def findings(result: Evaluation) -> list[str]:
    """Whether the agent learned, and how it stands against the baselines and the optimum."""
    result = upgraded(result)
    rows = result["policies"]
    lines = leak_warnings(result) + _learning(result)
    if best := result.get("best_baseline"):
        lines.append(_against(result, best, f"the best baseline, {best}"))
    lines += _trading_and_timing(result) + _against_yardstick(result, result["env"])
    if "optimum" in result:
        lines.append(_against(result, "optimal", "the optimum"))
    if FALLBACK in rows and AGENT in rows and result.get("learned"):
        lines.append(_against(result, FALLBACK, "its classical fallback"))
    return lines + _against_twin(result) + _alternatives(result) + _counted(result)


def qualifications(result: Evaluation) -> list[str]:
    """What the reference rows are, and what is known of the episodes and their data."""
    result = upgraded(result)
    lines = []
    if optimum := result.get("optimum"):
        lines.append(f"optimal: {optimum['method']}; it minimises {optimum['objective']}.")
    if bound := result.get("hindsight"):
        lines.append(f"hindsight sees the future, so no policy could follow it: {bound['method']}.")
        lines.append(_against_hindsight(bound, bound["bounds"].replace("_", " "), scale_of(result)))
    if twin := result.get("twin"):
        lines.append(f"twin: the same agent, trained without {', '.join(twin['without'])}.")
    lines += signal_lines(result)
    if "unvisited" in result:
        share = result["unvisited"]
        lines.append(f"{share:.3%} of the agent's decisions were in states that training did not cover.")
    if result["overlap"]:
        lines.append(f"Each window shares prices with the next {result['overlap']}; intervals allow for it.")
    lines += [f"{note}." for note in result.get("notes", ())]
    return lines + _data_notes(result)


def warnings_for_act(result: Evaluation | None) -> list[str]:
    """What someone about to trade on an agent's word should know from its evaluation, if it has one."""
    if not result:
        return []
    result = upgraded(result)
    lines = leak_warnings(result) + _learning(result)
    best = result.get("best_baseline")
    gap = result["policies"][best].get("agent_gap") if best else None
    if gap and gap["gap"] > IDENTICAL * scale_of(result) and (gap["low"] is None or gap["low"] > 0):
        size = _size(gap, scale_of(result), percent=clear_of_zero(result["policies"][str(best)]))
        lines.append(f"This agent lost to {best} on its test episodes, by {size}.")
        lines.append(f"--policy {best} gives that rule's trade.")
    has_other_orders = "yardstick" in result  # whose mishaps say nothing of the user's
    return lines if has_other_orders else lines + _counted(result)


def seeds_verdict(results: Sequence[Evaluation]) -> list[str]:
    """The findings of one recipe's test under each of its seeds, in order, and the notes on its data."""
    lines = []
    for place, result in enumerate(results, start=1):
        lines += [f"Run {place} of {len(results)}: {line}" for line in findings(result)]
    return lines + _data_notes(results[0])


def _learning(result: Evaluation) -> list[str]:
    """A sentence if the scores are not, or not wholly, the result of learning."""
    falls_back = FALLBACK in result["policies"]
    share = result.get("unvisited", 0.0) if falls_back else 0.0
    folds = result.get("folds", [])
    unlearned = sum(not fold.get("learned", True) for fold in folds)
    if share > MOSTLY and result.get("kept_round") != 0:
        return [f"The agent has not learned: its classical fallback took {share:.0%} of the decisions."]
    if result.get("learned") is False:
        where = f" in {unlearned} of {len(folds)} folds" if folds else ""
        if falls_back and result.get("kept_round"):
            return [
                f"The agent has not learned{where}: its corrections did not clearly beat its classical rule."
            ]
        kept = "its classical fallback" if falls_back else "its starting policy"
        return [f"The agent has not learned{where}: training did not improve on {kept}, which is what plays."]
    if share > PARTLY:
        return [f"The agent has learned only in part: its classical fallback took {share:.0%} of decisions."]
    if result.get("kept_round") == 0:
        return ["The agent has not learned beyond its first fit: round 0 was best on validation, and plays."]
    return []


def _against(result: Evaluation, name: str, whom: str) -> str:
    """The agent's objective against that of the row `name`, which the sentence calls `whom`."""
    row = result["policies"][name]
    assert "agent_gap" in row
    return _compared("The agent", row["agent_gap"], whom, scale_of(result), percent=clear_of_zero(row))


def _against_twin(result: Evaluation) -> list[str]:
    """Whether the features help: on the objective and, where it is known apart, on trading cost."""
    gap = result.get("twin")
    if gap is None:
        return []
    answer = "Not that these episodes can show."
    if gap["high"] is not None and gap["high"] < -IDENTICAL * scale_of(result):
        answer = "Yes."
    if gap["low"] is not None and gap["low"] > IDENTICAL * scale_of(result):
        answer = "No, they hurt."
    lines = [f"Do features help? {answer} {_against(result, TWIN, 'its twin without them')}"]
    row = result["policies"][TWIN]
    if "trading_gap" in row:
        subject = "On trading cost alone, the agent"
        lines.append(_compared(subject, row["trading_gap"], "its twin", row["trading_cost"], percent=True))
    return lines


def _against_hindsight(gap: Gap, figure: str, scale: float) -> str:
    if abs(gap["gap"]) <= IDENTICAL * abs(scale):
        return f"The agent's {figure} is the same as hindsight's."
    side = "above" if gap["gap"] > 0 else "below"
    size = _size(gap, scale, percent=figure == "trading cost")
    return f"The agent's {figure} is {side} hindsight's by {size}."


def clear_of_zero(row: Row) -> bool:
    """Whether the objective is known well enough for a percentage of it to mean something."""
    low = row["objective_low"]
    high = row["objective_high"]
    return low is not None and high is not None and (low > 0 or high < 0)


def _trading_and_timing(result: Scores) -> list[str]:
    """The two parts of the cost, against the baseline that trades most cheaply."""
    rows = result["policies"]
    baselines = [name for name in rows if name not in NOT_BASELINES]
    if not baselines:
        return []
    cheapest = min(baselines, key=lambda name: rows[name]["trading_cost"])
    row = rows[cheapest]
    if "trading_gap" not in row or "timing_gap" not in row:
        return []
    scale = row["trading_cost"]
    whom = f"the cheapest baseline, {cheapest}"
    return [
        _compared("On trading cost alone, the agent", row["trading_gap"], whom, scale, percent=True),
        _compared("On timing alone, the agent", row["timing_gap"], cheapest, scale, percent=False),
    ]


def _against_yardstick(result: Scores, env: str) -> list[str]:
    """The agent's trading cost and variance, against those of the rule that a desk would use anyway."""
    gaps = result.get("yardstick")
    yardstick = kit_for(env).columns.yardstick
    if not gaps or not yardstick:
        return []
    theirs = figures_of(result["policies"][yardstick.rule])
    whom = f"{yardstick.words}, {yardstick.rule}"
    subject = "On trading cost, the agent"
    lines = [_compared(subject, gaps["trading_cost"], whom, theirs["trading_cost"], percent=True)]
    if "variance" in gaps:
        subject = "On variance against the benchmark, the agent"
        lines.append(_compared(subject, gaps["variance"], whom, theirs[yardstick.risk], percent=True))
    return lines


def _compared(subject: str, gap: Gap, whom: str, scale: float, *, percent: bool) -> str:
    low = gap["low"]
    high = gap["high"]
    size = _size(gap, scale, percent=percent)
    side = "behind" if gap["gap"] > 0 else "ahead"
    comma = "," if "," in whom else ""
    if abs(gap["gap"]) <= IDENTICAL * abs(scale):
        return f"{subject} scores the same as {whom}{comma} on these episodes."
    if low is None or high is None:
        return f"{subject} cannot be ranked against {whom}. It came out {side} by {size}."
    if low <= 0 <= high:
        return f"{subject} is level with {whom}{comma} within noise: {side} by {size}."
    return f"{subject} is {'worse' if low > 0 else 'better'} than {whom}{comma} by {size}."


def _size(gap: Gap, scale: float, *, percent: bool) -> str:
    """A gap without its sign, then its interval on the same side of zero, or why it has none."""
    size = number(abs(gap["gap"]), min(abs(scale), 1000 * abs(gap["gap"])) or scale)
    if percent and gap["gap_percent"] is not None:
        size += f" ({abs(gap['gap_percent']):.2f}%)"
    low = gap["low"]
    high = gap["high"]
    if low is None or high is None:
        return f"{size}; {gap.get('no_interval')}"
    if low == high:
        return f"{size} on every episode"
    ends = interval(low, high, scale) if gap["gap"] > 0 else interval(-high, -low, scale)
    return f"{size}; 95% interval {ends}"


def _alternatives(result: Evaluation) -> list[str]:
    """The objectives under each other assumption, and how the agent stands there."""
    lines = []
    for assumption, scores in result.get("alternatives", {}).items():
        rows = scores["policies"]
        ranked = sorted(rows, key=lambda name: rows[name]["objective"])
        listed = ", ".join(f"{name} {number(rows[name]['objective'], scale_of(result))}" for name in ranked)
        lines.append(f"With {assumption}: {listed}.")
        best = scores.get("best_baseline")
        if best and (gap := rows[best].get("agent_gap")):
            whom = f"the best baseline, {best}"
            lines.append(_compared("There, the agent", gap, whom, scale_of(result), percent=False))
        if "yardstick" in scores:
            parts = _trading_and_timing(scores)[:1] + _against_yardstick(scores, result["env"])
            lines += [f"There, {line[0].lower()}{line[1:]}" for line in parts]
    return lines


def _counted(result: Evaluation) -> list[str]:
    """A sentence for each mishap that the task counts, if any policy had it."""
    lines = []
    for key, count in kit_for(result["env"]).columns.counts.items():
        by_policy = {name: figures_of(row).get(key) for name, row in result["policies"].items()}
        listed = ", ".join(f"{name} {times:,}" for name, times in by_policy.items() if times)
        if listed:
            lines.append(f"{count.warning} on this many of {result['episodes']:,} episodes: {listed}.")
    return lines


def _data_notes(result: Evaluation) -> list[str]:
    lines = [f"Calendar: {note}." for note in result.get("calendar", ())]
    left_out = result.get("left_out")
    if isinstance(left_out, dict):
        left_out = ", ".join(f"{count:,} ({why})" for why, count in left_out.items())
    if left_out:
        lines.append(f"Episodes left out for missing or broken data: {left_out}.")
    lines += [f"Left out: {note}." for note in result.get("left_out_dates", ())]
    return lines + [f"Data: {note}." for note in result.get("cleaning", ())]
