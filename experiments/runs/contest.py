"""Score a run's agent beside its fallback, the baselines and the optimum, on the same held-out episodes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...agents import Agent, FallsBack
from ...agents.streams import TEST, VALIDATION, stream
from ...envs import Task
from ...envs.core.tape import Array
from ...envs.markets import Replay, offered
from ...envs.policies import PolicyLike
from ...envs.rollout import Episodes
from ..data.settings import GivenFiles, as_files
from ..evaluation.by_stock import score_stocks
from ..evaluation.lineup import Lineup, line_up
from ..evaluation.results import Evaluation, Scores
from ..evaluation.scoring import Played, play_all, score
from ..evaluation.verdict import MOSTLY
from ..rows import AGENT, FALLBACK, TWIN
from ..sources.protocol import About, HasGroups, HasSymbols, Span
from .config import MAX_EPISODES, RunConfig
from .problem import Problem
from .run import Run
from .signals import signal_summaries
from .twin import Blinkered

DEFAULT_EPISODES: int = RunConfig.model_fields["episodes"].default
DEFAULT_STEPS = 100 * DEFAULT_EPISODES
"""The default plays at most so many steps in all, so that it takes seconds however long an episode is."""


class Contest(NamedTuple):
    """A run's line-up after playing."""

    task: Task
    lineup: Lineup
    played: dict[str, Played]
    groups: Array | None
    """A label for each episode, if the market says which move together."""
    symbols: Array | None = None
    """The stock of each episode, if the market has several."""

    @property
    def unvisited(self) -> float | None:
        """The share of the agent's decisions in states that training did not cover, if it is a table."""
        return self.played[AGENT].unvisited if AGENT in self.played else None


def evaluate(
    run: Run,
    *,
    data: GivenFiles | None = None,
    settings: Mapping[str, object] | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    span: Span = "test",
    policies: Sequence[str] | None = None,
    pin: Mapping[str, float | str] | None = None,
) -> Evaluation:
    """The table of `qdesk evaluate --json`, as a dict; docs/evaluation.md lists its keys.

    Args:
        run: a trained run.
        data: new price files or folders, whose features are computed as they were fitted.
        settings: `[data]` settings that say how to read them.
        episodes: how many to play. By default all of a history's, or the run's own count of simulated ones.
        seed: picks the simulated paths; by default the run's.
        span: the part of a history to play.
        policies: the rows to keep, by name; by default all.
        pin: drawn terms to hold at one value.
    """
    if seed is None:
        seed = run.config.seed
    if seed < 0:
        raise ValueError(f"seed must be from 0 up, not {seed}")
    check_episodes(episodes)
    if data:
        task, about = run.problem.kit.source.task_on(run.problem.setup, as_files(data), dict(settings or {}))
    else:
        task = run.task(span)
        about = run.problem.about(span)
    if pin:
        task = task.replace(pin=task.config.pin | dict(pin))
    count, note = episode_count(task, episodes, run.config.episodes)
    draws = stream(seed, TEST if span == "test" else VALIDATION)
    contest = hold_contest(run, Episodes(task, count, draws), policies)
    result = judge(run.problem, contest, about)
    for assumption, other in run.problem.kit.alternatives(task).items():
        scores = _scores(hold_contest(run, Episodes(other, count, draws), policies))
        result.setdefault("alternatives", {})[assumption] = scores
    if AGENT in result["policies"]:
        result["learned"] = has_learned(run.agent, contest)
        result["kept_round"] = run.agent.best_round
    if note:
        result["notes"] = [note]
    return result


def hold_contest(run: Run, episodes: Episodes, only: Sequence[str] | None = None) -> Contest:
    """Play the run's agent and all that it is compared with, or `only` the rows named."""
    own = entrants(run.agent)
    if run.twin:
        own[TWIN] = Blinkered(run.twin, episodes.task.observation_names)
    lineup = line_up(episodes.task, own, run.problem.fitted.tuned, only)
    played = play_all(episodes, lineup.policies, repeatable=is_repeatable(run.agent))
    stocks = offered(episodes.task.market, HasSymbols)
    symbols = stocks.symbols[: episodes.count] if stocks else None
    return Contest(episodes.task, lineup, played, groups_of(episodes), symbols)


def has_learned(agent: Agent, contest: Contest) -> bool:
    """Whether training improved the agent, and its classical fallback left it most of the decisions."""
    falls_back = isinstance(agent, FallsBack) and agent.fallback_policy() is not None
    return agent.learned and not (falls_back and (contest.unvisited or 0) > MOSTLY)


def groups_of(episodes: Episodes) -> Array | None:
    """A label for each episode, if the market says which move together."""
    grouped = offered(episodes.task.market, HasGroups)
    return grouped.groups[: episodes.count] if grouped else None


def check_episodes(asked: int | None) -> None:
    if asked is not None and not 2 <= asked <= MAX_EPISODES:
        raise ValueError(f"episodes must be from 2 to {MAX_EPISODES:,}, not {asked}")


def judge(problem: Problem, contest: Contest, about: About) -> Evaluation:
    """A contest's scores, with what is known `about` its episodes and of the problem's features."""
    config = problem.config
    result: Evaluation = {"env": config.env["id"], "agent": config.agent, **about, **_scores(contest)}
    if contest.unvisited is not None:
        result["unvisited"] = contest.unvisited
    if problem.features and (signals := signal_summaries(problem.features, problem.evidence)):
        result["signals"] = signals
    if TWIN in result["policies"] and (gap := result["policies"][TWIN].get("agent_gap")):
        result["twin"] = {"without": list(problem.twin.hidden), **gap}
    if contest.symbols is not None:
        result["stocks"] = score_stocks(contest.task, contest.played, contest.symbols, contest.groups)
    return result


def _scores(contest: Contest) -> Scores:
    lineup = contest.lineup
    return score(
        contest.task,
        contest.played,
        optimum=lineup.optimum,
        hindsight=lineup.hindsight,
        groups=contest.groups,
    )


def episode_count(task: Task, asked: int | None, configured: int) -> tuple[int, str | None]:
    """How many episodes to play, and a note if that is not what a user would take it to be."""
    if isinstance(task.market, Replay):
        rows = task.market.rows
        if asked is None or asked == rows:
            return rows, None
        if asked > rows:
            return rows, f"{asked:,} episodes were asked for, and the data holds {rows:,}"
        return asked, f"Only the first {asked:,} of the data's {rows:,} episodes were played"
    if asked is not None:
        return asked, None
    if configured != DEFAULT_EPISODES:
        return configured, None
    count = min(DEFAULT_EPISODES, DEFAULT_STEPS // task.clock.steps)
    if count == DEFAULT_EPISODES:
        return count, None
    return count, (
        f"Episodes of {task.clock.steps:,} steps get {count:,} in place of the default {DEFAULT_EPISODES:,}; "
        "evaluate --episodes plays any number"
    )


def entrants(policy: PolicyLike) -> dict[str, PolicyLike]:
    """A policy as the row `agent`, beside the classical rule that stands behind it, if one does."""
    rows = {AGENT: policy}
    if isinstance(policy, FallsBack) and (fallback := policy.fallback_policy()):
        rows[FALLBACK] = fallback
    return rows


def is_repeatable(policy: PolicyLike) -> bool:
    """qdesk's own agents act on the observation alone. Anyone else's may remember, or draw numbers."""
    return isinstance(policy, Agent) and type(policy).__module__.startswith("qdesk.")
