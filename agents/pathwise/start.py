"""Round 0: a policy that copies the best baseline."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch

from ...envs import Task
from ...envs.core.tape import Array, Tape
from ...envs.markets import observed_columns
from ...envs.policies import PolicyLike
from ...envs.rollout import Episodes
from ..baselines.table import baselines
from ..baselines.tuning import Tuned, scorer
from ..streams import independent_episodes, sample_size
from .copying import imitating, misses
from .gradient import Steps, output_slopes
from .heads import head_for
from .policy import ROOT_TIME, Input, Layout, Policy
from .screening import useful
from .trace import Trace, record
from .training import Schedule, fresh_adam, train_round

COPIED_STEPS = 60_000
"""Of the baseline's play, which set the inputs' scales and are then copied."""
SCREENED_STEPS = 200_000
CATCH_UP_TRIES = 4
CATCH_UP_UPDATES = 20
CATCH_UP_RATE = 0.004
"""A copy that is behind its baseline gets so many short cycles of training."""
PAST_MOVES = ("price_move",)
"""Observations that help only if prices trend, and so are screened like the market's own columns."""
_LEAST_SPREAD = 0.1
"""Observations are of order one. One that rarely moves is not magnified past this."""
_STILL = 1e-6
_LEVEL = 1e-5
"""Of the cost unit: scores this close differ only by rounding."""


class Plan(NamedTuple):
    """What the agent's settings say of a first policy."""

    hidden: tuple[int, ...]
    """The width of each hidden layer."""
    ignore: Sequence[str]
    """Observations that the network does not get."""
    episodes: int
    """In one update."""
    proven: Sequence[str] = ()
    """Observations that it gets without screening."""


def first_policy(
    task: Task,
    judge: Episodes,
    tuned: Tuned,
    plan: Plan,
    rng: np.random.Generator,
    device: torch.device,
    validation: Episodes | None = None,
) -> Policy:
    """A new policy that does as well as the best baseline. For a task with none, it holds still.

    Args:
        task: what is to be learned.
        judge: training episodes, on which the baselines are compared.
        tuned: the baselines' parameters.
        plan: the network's size and inputs.
        rng: for episodes and weights.
        device: where torch works.
        validation: on real data, these have a say in which baseline is best.
    """
    score = cast(Callable[[PolicyLike], float], scorer(judge))  # it plays any policy
    spans = [judge]
    if validation and independent_episodes(task.market) is not None:
        spans.append(validation)
    baseline = _steadiest(spans, tuned)
    trace = record(task, task.sample(sample_size(task, COPIED_STEPS), rng), baseline)
    candidates = [name for name in _on_trial(task) if name not in (*plan.ignore, *plan.proven)]
    plain = _plain_policy(task, trace, plan.hidden, [*plan.ignore, *candidates], rng)
    policies = [plain, imitating(task, plain, trace, device)]
    if candidates and (inputs := _read_by_baseline(task, policies[-1], candidates, trace, device)):
        policies.append(imitating(task, plain.widened(inputs), trace, device))
    best = _caught_up(task, min(policies, key=score), score, score(baseline), plan.episodes, rng, device)
    return best.widened(_helpful(task, best, candidates, rng, device)) if candidates else best


def _steadiest(spans: Sequence[Episodes], tuned: Tuned) -> PolicyLike:
    """The first span's baseline that is least behind the best, on the span where it is furthest behind.

    A rule with many parameters always wins on the days that it was tuned on, and may lose on any others.
    """
    rules = [baselines(span.task, tuned) for span in spans]
    names = [name for name in rules[0] if all(name in each for each in rules)]
    if not names:
        return _hold_still
    scorers = [cast(Callable[[PolicyLike], float], scorer(span)) for span in spans]
    scores = np.array(
        [[score(each[name]) for name in names] for score, each in zip(scorers, rules, strict=True)]
    )
    behind = scores - scores.min(axis=1, keepdims=True)
    return rules[0][names[behind.max(axis=0).argmin()]]


def _hold_still(tape: Tape, t: int, held: Array) -> Array:
    return held


def _caught_up(
    task: Task,
    policy: Policy,
    score: Callable[[Policy], float],
    mark: float,
    episodes: int,
    rng: np.random.Generator,
    device: torch.device,
) -> Policy:
    """The policy after the few gentle updates, if any, that bring its `score` down to the `mark`.

    A baseline may read Greeks that no observation gives, so a copy can be a percent or two behind it.
    """
    schedule = Schedule(CATCH_UP_UPDATES, episodes, rounds=1, learning_rate=CATCH_UP_RATE, cautious=False)
    for _ in range(CATCH_UP_TRIES):
        if score(policy) <= mark + _LEVEL * task.cost_unit:
            break
        trained = policy.copy()
        train_round(task, trained, fresh_adam(trained), schedule, 1, rng, device)
        policy = min(policy, trained, key=score)
    return policy


def _plain_policy(
    task: Task, trace: Trace, hidden: tuple[int, ...], ignore: Sequence[str], rng: np.random.Generator
) -> Policy:
    """The head's own rule: a narrow band around delta, or the mean of the traced schedules."""
    seen = dict(zip(task.observation_names, trace.obs, strict=True))
    head = head_for(task, seen)
    shown = {name: values for name, values in seen.items() if name not in (*ignore, *head.unseen)}
    shown[ROOT_TIME] = np.sqrt(seen["time_left"])
    inputs = tuple(_input(name, values) for name, values in shown.items())
    layout = Layout(steps=task.clock.steps, inputs=inputs, hidden=hidden, head=head)
    policy = Policy(task.observation_names, layout, np.zeros(layout.size, np.float32))
    policy.network.randomise(rng)
    policy.network.levels[:] = head.first_levels(trace.held.mean(axis=2))
    return policy


def _input(name: str, values: Array) -> Input:
    spread = float(values.std(dtype=float))
    spread = max(spread, _LEAST_SPREAD) if spread > _STILL else 1.0
    return Input(name=name, centre=float(values.mean(dtype=float)), spread=spread)


def _on_trial(task: Task) -> list[str]:
    """The observations that the network gets only if they pass screening."""
    if independent_episodes(task.market) is None:
        return []
    doubtful = (*observed_columns(task.market), *PAST_MOVES)
    return [name for name in task.observation_names if name in doubtful]


def _read_by_baseline(
    task: Task, copy: Policy, candidates: Sequence[str], trace: Trace, device: torch.device
) -> list[Input]:
    """The candidates that explain where a copy strays from the baseline in its `trace`."""
    steps = Steps(task, trace, device)
    errors = misses(steps, copy, steps.tensor(copy.weights))
    return _screened(steps, copy, candidates, errors.detach().cpu().numpy())


def _helpful(
    task: Task, policy: Policy, candidates: Sequence[str], rng: np.random.Generator, device: torch.device
) -> list[Input]:
    """The candidates that would lower the policy's objective."""
    trace = record(task, task.sample(sample_size(task, SCREENED_STEPS), rng, rich=False), policy.practise)
    steps = Steps(task, trace, device)
    outputs = steps.outputs(policy, steps.tensor(policy.weights)).requires_grad_()
    return _screened(steps, policy, candidates, output_slopes(steps, policy, outputs))


def _screened(steps: Steps, policy: Policy, candidates: Sequence[str], slopes: Array) -> list[Input]:
    obs = steps.trace.obs
    seen = dict(zip(policy.names, obs, strict=True))
    inputs = policy.inputs(obs.reshape(len(obs), -1)).reshape(-1, *obs.shape[1:])
    independent = independent_episodes(steps.task.market)
    assert independent is not None
    passed = useful({name: seen[name] for name in candidates}, inputs, slopes, independent)
    return [_input(name, seen[name]) for name in passed]
