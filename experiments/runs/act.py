"""The trade that a trained agent would make now, for a stated position and the latest prices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from ...agents.tabular.fallback import Tabulated
from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.config import unknown
from ...envs.core.tape import Tape
from ...envs.markets.replayed.paths import checked
from ...envs.policies import PolicyLike, as_policy
from ..evaluation.lineup import line_up
from ..evaluation.results import AGENT, FALLBACK, HINDSIGHT, Evaluation
from ..evaluation.verdict import warnings_for_act
from . import act_tasks
from .act_answer import Answer
from .act_moment import Moment, from_file, from_prices
from .config import Settings
from .run import Run


def act(
    run: Run,
    position: float,
    *,
    prices: Sequence[float] | None = None,
    data: str | Path | None = None,
    settings: Settings | None = None,
    step: int | None = None,
    option_position: float = 0.0,
    observe: Mapping[str, float] | None = None,
    policy: str = AGENT,
) -> Answer:
    """The next `trade` in shares (negative to sell), the `position` after it, and what they rest on.

    Args:
        position, option_position: the shares and the hedge options held now.
        prices: the episode's prices so far, one for each step from its start.
        data: in place of `prices`, a file that ends now, read with any `[data]` `settings`.
        step: with `data`, the steps since the episode began. A session's follows from the time.
        observe: observations that prices cannot give, such as a signal, or `cost` in the prices' currency.
        policy: whose trade: the agent's, or that of another row of the evaluation.
    """
    task = run.task()
    if (prices is None) == (data is None):
        raise ValueError("give either --prices or --data")
    if prices is not None:
        moment = from_prices(run, prices, step)
    else:
        moment = from_file(run, Path(str(data)), settings or {}, step)
    stated = _stated(task, moment, observe or {})
    observed = {
        name: np.full(moment.tape["price"].shape, value)
        for name, value in stated.items()
        if name in moment.tape
    }
    tape = task.prepare(moment.tape | observed)
    held = act_tasks.held(task, position, option_position)

    batch = Batch(task, task.pack(tape), 0, 1)
    batch.place(moment.step, held=held[:, None], cost=stated.get("cost", 0.0) * moment.scale)
    names = list(task.observation_names)
    for name in stated.keys() - observed.keys() - {"cost"}:
        batch.obs[names.index(name)] = stated[name]
    seen = dict(zip(names, batch.obs[:, 0].tolist(), strict=True))

    trader = _policy(run, policy)
    after = _advance(trader, batch, tape)
    answer = Answer(
        step=moment.step,
        steps=task.clock.steps,
        policy=policy,
        trade=after["position"] - position,
        position=after["position"],
        observation=seen,
        assumed=[],
        warnings=warnings_for_act(cast(Evaluation | None, run.metrics)) if policy == AGENT else [],
        notes=moment.notes,
    )
    if "option_position" in after:
        answer["option_trade"] = after["option_position"] - option_position
        answer["option_position"] = after["option_position"]
    act_tasks.explain(task, answer, moment, tape, held, lambda: _advance(trader, batch, tape)["position"])
    return answer


def _stated(task: Task, moment: Moment, observe: Mapping[str, float]) -> dict[str, float]:
    """The user's observations, once it is known that none is missing or in the wrong units."""
    names = list(task.observation_names)
    for name in observe.keys() - set(names):
        raise ValueError(unknown("observation", name, names))
    needed = [*moment.unknown, *(name for name in ("cost", "impact") if name in names and moment.step)]
    if missing := [name for name in needed if name not in observe]:
        raise ValueError(
            f"this agent also observes {', '.join(missing)}; give each with --observe NAME=VALUE"
        )
    return {name: float(checked(name, value)) for name, value in observe.items()}


def _policy(run: Run, name: str) -> PolicyLike:
    """The policy behind a row of the evaluation."""
    if name == HINDSIGHT:
        raise ValueError(f"{HINDSIGHT} sees the future, so it has no trade to give")
    own: dict[str, PolicyLike] = {AGENT: run.agent}
    if name == FALLBACK and isinstance(run.agent, Tabulated) and (fallback := run.agent.fallback_policy()):
        own[FALLBACK] = fallback
    if name in own:
        return own[name]
    return line_up(run.task(), own, run.problem.fitted["tuned"], [name]).policies[name]


def _advance(policy: PolicyLike, batch: Batch, tape: Tape) -> dict[str, float]:
    """Make one trade, and give the positions after it."""
    as_policy(policy).take_step(batch, tape)
    return {name: float(values[0]) for name, values in batch.info().items()}
