"""The trade that a trained agent would make now, for a stated position and the latest prices."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...agents import FallsBack, Pathwise, baselines
from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.tape import Array
from ...envs.markets.replayed.paths import checked
from ...envs.policies import PolicyLike, as_policy
from ...storage.config import Config, unknown
from ..data.settings import GivenFiles, as_files
from ..evaluation.lineup import line_up
from ..evaluation.verdict import warnings_for_act
from ..kit.acting import Acting, Decision, Moment, Question
from ..kit.answer import Answer
from ..rows import AGENT, FALLBACK, HINDSIGHT, TWIN
from ..runs.run import Run
from ..runs.signals import as_observed
from ..runs.twin import Blinkered


def act(
    run: Run,
    position: float,
    *,
    prices: Sequence[float] | None = None,
    data: GivenFiles | None = None,
    settings: Mapping[str, object] | None = None,
    step: int | None = None,
    observe: Mapping[str, float] | None = None,
    policy: str = AGENT,
    **options: object,
) -> Answer:
    """The next `trade` in shares (negative to sell), the `position` after it, and what they rest on.

    Args:
        position: the shares held now.
        prices: the episode's prices so far, one for each step from its start.
        data: in place of `prices`, files that end now, read with any `[data]` `settings`. If they hold
            several stocks, the setting `symbol` says which to trade.
        step: with `data`, the steps since the episode began. A session's follows from the time.
        observe: observations that prices cannot give, such as a signal, or `cost` in the prices' currency.
        policy: whose trade: the agent's, or that of another row of the evaluation.
        options: the task's own, such as `option_position`.
    """
    if (prices is None) == (data is None):
        raise ValueError("give either --prices or --data")
    kit = run.problem.kit
    path = None if data is None else as_files(data)
    own = _checked_options(kit.acting, run.task(), options)
    question = Question(position, prices, path, dict(settings or {}), step, own)
    moment = kit.acting.moment(kit.source, run.problem.setup, question)
    task: Task = moment.task

    observed = as_observed(run.problem.features, observe or {})
    stated = _stated(kit.acting, moment, observed, _unread(run) if policy == AGENT else ())
    shape = moment.tape["price"].shape
    on_tape = {name: np.full(shape, value) for name, value in stated.items() if name in moment.tape}
    tape = task.prepare(moment.tape | on_tape)
    held = _within_limits(task, moment.held or kit.acting.held(task, question))

    batch = Batch(task, task.pack(tape), 0, 1)
    batch.place(moment.step, held=held[:, None], cost=stated.get("cost", 0.0) * moment.scale)
    names = list(task.observation_names)
    for name in stated.keys() - on_tape.keys() - {"cost"}:
        batch.obs[names.index(name)] = stated[name]
    seen = dict(zip(names, batch.obs[:, 0].tolist(), strict=True))
    trader = as_policy(_policy(run, task, policy))

    def trade() -> Array:
        trader.take_step(batch, tape)
        return batch.positions[:, 0].copy()

    def by_baselines() -> dict[str, Array]:
        positions = {}
        for name, rule in baselines(task, run.problem.fitted.tuned).items():
            twin = before.copy()
            as_policy(rule).take_step(twin, tape)
            positions[name] = twin.positions[:, 0]
        return positions

    before = batch.copy()
    after = trade()
    answer = Answer(
        step=moment.step,
        steps=task.clock.steps,
        policy=policy,
        trade=float(after[0]) - position,
        position=float(after[0]),
        observation=seen,
        assumed=[],
        warnings=warnings_for_act(run.metrics) if policy == AGENT else [],
        notes=moment.notes,
    )
    kit.acting.explain(Decision(moment, tape, held, after, trade, by_baselines), answer)
    return answer


def _checked_options(acting: Acting, task: Task, options: Mapping[str, object]) -> Config:
    for name in options:
        if name not in acting.options_type.model_fields:
            raise ValueError(f"--{name.replace('_', '-')} is not for a run of {task.id}")
    return acting.options_type(**options)


def _within_limits(task: Task, held: Sequence[float]) -> Array:
    positions = checked("position", held)
    lowest, highest = task.limits.T
    if (positions < lowest).any() or (positions > highest).any():
        raise ValueError(f"the position is outside this run's limits, {task.limits.tolist()}")
    return positions


def _unread(run: Run) -> Sequence[str]:
    """The observations that the run's agent was told to ignore."""
    return run.agent.settings.ignore if isinstance(run.agent, Pathwise) else ()


def _stated(
    acting: Acting, moment: Moment, observe: Mapping[str, float], unread: Sequence[str]
) -> dict[str, float]:
    """The user's observations, once it is known that none is missing or in the wrong units."""
    names = list(moment.task.observation_names)
    for name in observe.keys() - set(names):
        raise ValueError(unknown("observation", name, names))
    needed = list(moment.unknown)
    if moment.step:
        needed += [name for name in acting.remembered if name in names and name not in unread]
    if missing := [name for name in needed if name not in observe]:
        raise ValueError(
            f"this agent also observes {', '.join(missing)}; give each with --observe NAME=VALUE"
        )
    return {name: float(checked(name, value)) for name, value in observe.items()}


def _policy(run: Run, task: Task, name: str) -> PolicyLike:
    """The policy behind a row of the evaluation."""
    if name == HINDSIGHT:
        raise ValueError(f"{HINDSIGHT} sees the future, so it has no trade to give")
    own: dict[str, PolicyLike] = {AGENT: run.agent}
    if name == FALLBACK and isinstance(run.agent, FallsBack) and (fallback := run.agent.fallback_policy()):
        own[FALLBACK] = fallback
    if run.twin:
        own[TWIN] = Blinkered(run.twin, task.observation_names)
    if name in own:
        return own[name]
    return line_up(task, own, run.problem.fitted.tuned, [name]).policies[name]
