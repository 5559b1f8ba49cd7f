"""The result of a bench, as it is printed by `--json` and saved. docs/bench.md explains each key."""

from collections.abc import Sequence
from statistics import fmean, median
from typing import Literal, Self

from ...storage.envelope import Document, Format, Record
from .scoring import Gap, Score
from .yardsticks import Yardstick


class Reference(Record):
    """A yardstick without its episodes."""

    name: str
    objective: float
    base: float

    @classmethod
    def of(cls, yardstick: Yardstick) -> Self:
        return cls(name=yardstick.name, objective=yardstick.objective, base=yardstick.base)


class Standing(Record):
    """One agent on one problem, over all seeds. Unless it was scored, it has only a `reason`.

    Attributes:
        gap: to the optimum, or else to the best baseline.
        learned: whether every seed improved on the policy that it started with.
        seconds: the mean time to train.
        seeds: each seed's own score.
    """

    status: Literal["scored", "refused", "failed"]
    reason: str | None = None
    gap: Gap | None = None
    to_baseline: Gap | None = None
    to_optimum: Gap | None = None
    learned: bool | None = None
    seconds: float | None = None
    seeds: tuple[Score, ...] = ()

    @classmethod
    def of(cls, scores: Sequence[Score]) -> Self:
        to_optimum = [score.to_optimum for score in scores if score.to_optimum]
        return cls(
            status="scored",
            gap=_over_seeds([score.gap for score in scores]),
            to_baseline=_over_seeds([score.to_baseline for score in scores]),
            to_optimum=_over_seeds(to_optimum) if to_optimum else None,
            learned=all(score.learned for score in scores),
            seconds=fmean(score.seconds for score in scores),
            seeds=tuple(scores),
        )


def _over_seeds(gaps: Sequence[Gap]) -> Gap:
    """The mean gap, in the range that holds every seed's interval."""
    percent = fmean(gap.percent for gap in gaps)
    ends = [end for gap in gaps for end in (gap.low, gap.high) if end is not None]
    if len(ends) < 2 * len(gaps):
        return Gap(percent=percent, low=None, high=None)
    return Gap(percent=percent, low=min(ends), high=max(ends))


class ProblemResult(Record):
    """One problem's yardsticks and agents. If it could not be posed, every agent has failed on it."""

    name: str
    description: str
    config: Document
    objective: str | None = None
    episodes: int | None = None
    baseline: Reference | None = None
    optimum: Reference | None = None
    baselines: dict[str, float] | None = None
    agents: dict[str, Standing]


class Spread(Record):
    """Gaps in percent, over the `problems` that have one."""

    problems: int
    median: float
    worst: float
    worst_problem: str

    @classmethod
    def of(cls, gaps: dict[str, Gap | None]) -> Self | None:
        percents = {name: gap.percent for name, gap in gaps.items() if gap}
        if not percents:
            return None
        worst = max(percents, key=percents.__getitem__)
        middle = median(percents.values())
        return cls(problems=len(percents), median=middle, worst=percents[worst], worst_problem=worst)


class Summary(Record):
    """One agent over all problems. `ahead` and `behind` count gaps to the baseline that are beyond noise."""

    scored: int
    refused: int
    failed: int
    unlearned: int
    ahead: int
    behind: int
    gap: Spread | None
    to_baseline: Spread | None
    to_optimum: Spread | None
    median_seconds: float | None
    most_seconds: float | None

    @classmethod
    def of(cls, standings: dict[str, Standing]) -> Self:
        """From the agent's standing on each problem, by the problem's name."""
        statuses = [each.status for each in standings.values()]
        gaps = [each.to_baseline for each in standings.values() if each.to_baseline]
        seconds = [each.seconds for each in standings.values() if each.seconds is not None]
        return cls(
            scored=statuses.count("scored"),
            refused=statuses.count("refused"),
            failed=statuses.count("failed"),
            unlearned=sum(each.learned is False for each in standings.values()),
            ahead=sum(gap.ahead for gap in gaps),
            behind=sum(gap.behind for gap in gaps),
            gap=Spread.of({name: each.gap for name, each in standings.items()}),
            to_baseline=Spread.of({name: each.to_baseline for name, each in standings.items()}),
            to_optimum=Spread.of({name: each.to_optimum for name, each in standings.items()}),
            median_seconds=median(seconds) if seconds else None,
            most_seconds=max(seconds, default=None),
        )


class BenchResult(Record):
    """`settings` are each agent's, where not its defaults. `skipped` trainings had finished earlier."""

    qdesk: str
    suite_version: int
    seeds: list[int]
    settings: dict[str, Document]
    skipped: int
    summary: dict[str, Summary]
    problems: list[ProblemResult]


RESULT_FORMAT = Format("qdesk-bench", BenchResult)
