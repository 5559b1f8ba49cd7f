"""The conformance suite, for qdesk's tasks and markets and for your own.

    from qdesk.envs.testing import check_market, check_task

    check_market(MyMarket())
    check_task(MyTask(steps=10))

Each raises `AssertionError` at the first fault, saying what it is.
"""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from gymnasium.utils.env_checker import check_env
from gymnasium.vector.utils import batch_space

from .adapters.single import SingleEnv
from .adapters.vector import VectorEnv
from .core.batch import Batch
from .core.layout import BOUND
from .core.tape import Array, Clock, Tape, full
from .core.task import Task
from .markets import HasMoments, Market, Replay, as_market, draw, observed_columns, offered, units_of
from .registry import make_task

_LANES = 37  # enough for vector instructions, and odd so that some lanes take the scalar loop
_SAMPLED_MOVES = 40_000
_FEWEST_MOVES = 100  # for a correlation to mean anything
_TOO_WELL = 0.9  # a correlation with a later move that no honest signal has
_STANDARD_ERRORS = 5.0  # chance alone passes this less than once in a million
_TOLERANCE = 1e-9
_UNKNOWN_AT_THE_TIME = ("volume", "liquidity")  # these describe the step that is about to happen
_USUAL_CLOCK = Clock(steps=20, days=20)


def check_market(market: Market | Replay | str | dict[str, object], clock: Clock = _USUAL_CLOCK) -> None:
    """Check that a market's tapes follow their seed, are finite, and do not give away the future.

    Args:
        market: the market, or its name or settings.
        clock: the episodes to ask it for; a replay needs its own number of steps.
    """
    built = as_market(market)
    episodes = max(_SAMPLED_MOVES // clock.steps, 2)
    if isinstance(built, Replay):
        episodes = min(episodes, built.rows)
    with _global_randomness_untouched():
        tape, again, other = (draw(built, clock, episodes, np.random.default_rng(seed)) for seed in (0, 0, 1))
    _require(
        _same_tape(tape, again), "the same seed gives another tape; draw only from the rng that is given"
    )
    is_random = not isinstance(built, Replay) and bool(np.ptp(tape["price"], axis=1).any())
    _require(not (is_random and _same_tape(tape, other)), "seeds 0 and 1 give the same tape")
    for name, column in tape.items():
        _require(np.isfinite(column).all(), f"column {name!r} is not finite")
    for name in observed_columns(built):
        _require(name in tape, f"{name!r} is listed as observed, but there is no such column")
        seen = full(tape, name) / units_of(built).get(name, 1.0)
        _require(np.median(np.abs(seen)) < BOUND, f"observed column {name!r} is not of order one")
        _check_no_foresight(name, seen, tape["price"])
    if model := offered(built, HasMoments):
        _check_moments(model, clock, tape, observed_columns(built))


def check_task(task: Task | type[Task] | str, /, **settings: object) -> None:
    """Check a task and its market: seeds, no look-ahead, single against vector, and finite values.

    Args:
        task: a task, its class or its id.
        settings: changes to its settings.
    """
    built = task(**settings) if isinstance(task, type) else make_task(task, **settings)
    check_market(built.market, built.clock)
    with _global_randomness_untouched(), warnings.catch_warnings(action="error", category=UserWarning):
        check_env(SingleEnv(built), skip_render_check=True)
    actions = _random_actions(built)
    market_tape = draw(built.market, built.clock, _LANES, np.random.default_rng(0))
    played = _play(built, market_tape, actions)
    _check_values(played)
    _check_seeds(built, actions)
    _check_single_against_vector(built, actions)
    _check_lanes_apart(built, market_tape, actions, played)
    _check_no_look_ahead(built, market_tape, actions, played)


class _Played(NamedTuple):
    """The first axis is the step, counted from the reset, and the last is the lane."""

    obs: Array
    reward: Array
    cost: Array


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


@contextmanager
def _global_randomness_untouched() -> Iterator[None]:
    def states() -> tuple[object, bytes, int]:
        legacy = np.random.get_state(legacy=False)["state"]  # noqa: NPY002
        return random.getstate(), legacy["key"].tobytes(), legacy["pos"]

    before = states()
    yield
    _require(states() == before, "the global random state was used; draw only from the rng that is given")


def _same_tape(one: Tape, other: Tape) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k], equal_nan=True) for k in one)


def _correlation(one: Array, other: Array) -> float:
    if one.size < _FEWEST_MOVES or not (np.ptp(one) and np.ptp(other)):
        return 0.0
    return float(np.corrcoef(one.ravel(), other.ravel())[0, 1])


def _check_no_foresight(name: str, seen: Array, price: Array) -> None:
    moves = np.diff(price, axis=0)
    futures = {
        "the next move": (seen[:-1], moves),
        "the size of the next move": (seen[:-1], np.abs(moves)),
        "the move after the next": (seen[:-2], moves[1:]),
        "the next price": (np.diff(seen, axis=0)[:-1], moves[1:]),
        "the move to the end": (seen[:-1], price[-1] - price[:-1]),
        "the last price": (seen[0], price[-1] - price[0]),
    }
    for future, pair in futures.items():
        _require(abs(_correlation(*pair)) < _TOO_WELL, f"observed column {name!r} gives away {future}")


def _check_moments(model: HasMoments, clock: Clock, tape: Tape, observed: tuple[str, ...]) -> None:
    """What is left of each move, once its stated mean is taken out, must be noise that nothing foretells."""
    mean, variance = model.moments(clock, tape)
    shock = np.diff(tape["price"], axis=0) - mean
    if np.abs(shock).max() <= _TOLERANCE * np.abs(tape["price"]).max():
        return
    _require(_has_zero_mean(shock), "moments() misstates the mean of the price's moves")
    if variance is not None:
        _require(_has_zero_mean(shock**2 - variance), "moments() misstates the variance of the price's moves")
    for name in observed:
        seen = full(tape, name)[:-1]
        _require(_has_zero_mean(shock * (seen - seen.mean())), f"{name!r} foretells more than moments() says")


def _has_zero_mean(values: Array) -> bool:
    return bool(abs(values.mean()) <= _STANDARD_ERRORS * values.std() / values.size**0.5)


def _random_actions(task: Task) -> Array:
    """`(steps, lanes, ...)`."""
    space = batch_space(task.action_space(), _LANES)
    space.seed(0)
    return np.array([space.sample() for _ in range(task.clock.steps)])


def _play(task: Task, market_tape: Tape, actions: Array) -> _Played:
    batch = Batch(task, task.pack(task.prepare(market_tape, rich=False)))
    steps = [(batch.obs, batch.reward.copy(), batch.cost.copy())]
    for action in actions:
        batch.step(action)
        steps.append((batch.obs, batch.reward.copy(), batch.cost.copy()))
    return _Played(*map(np.array, zip(*steps, strict=True)))


def _agree(one: Array, other: Array) -> bool:
    precision = max(_TOLERANCE, 10 * np.finfo(one.dtype).eps)
    return np.allclose(one, other, rtol=precision, atol=precision * np.abs(other).max(initial=0))


def _check_values(played: _Played) -> None:
    for name, values in played._asdict().items():
        _require(np.isfinite(values).all(), f"{name} is not finite under random actions")


def _episode(env: SingleEnv, actions: Array, seed: int) -> _Played:
    obs, info = env.reset(seed=seed)
    steps = [(obs, 0.0, info["cost"])]
    for action in actions[:, 0]:
        obs, reward, _, _, info = env.step(action)
        steps.append((obs, reward, info["cost"]))
    return _Played(*map(np.array, zip(*steps, strict=True)))


def _check_seeds(task: Task, actions: Array) -> None:
    used = SingleEnv(task)
    _episode(used, actions, seed=1)
    pairs = zip(_episode(used, actions, seed=0), _episode(SingleEnv(task), actions, seed=0), strict=True)
    _require(
        all(np.array_equal(*pair) for pair in pairs), "a used env differs from a fresh one on the same seed"
    )


def _check_single_against_vector(task: Task, actions: Array) -> None:
    single = _episode(SingleEnv(task), actions, seed=0)
    envs = VectorEnv(task, 1)
    envs.reset(seed=0)
    for t, action in enumerate(actions[:, :1], 1):
        obs, reward, _, _, info = envs.step(action)
        for name, value in _Played(obs[0], reward[0], info["cost"][0])._asdict().items():
            alike = _agree(np.asarray(value), single._asdict()[name][t])
            _require(alike, f"the single and the vector env differ in {name} at step {t}")


def _check_lanes_apart(task: Task, market_tape: Tape, actions: Array, played: _Played) -> None:
    alone = _play(task, {name: column[:, :1] for name, column in market_tape.items()}, actions[:, :1])
    for name, values in alone._asdict().items():
        alike = _agree(values, played._asdict()[name][..., :1])
        _require(alike, f"an episode's {name} depends on the other episodes of its tape")


def _check_no_look_ahead(task: Task, market_tape: Tape, actions: Array, played: _Played) -> None:
    """Give each episode another future from some step on, and see that nothing earlier changes."""
    steps = task.clock.steps
    for t in {0, steps // 2, steps - 1}:
        altered = _play(task, _with_other_future(market_tape, t), actions)
        for name, values in altered._asdict().items():
            alike = _agree(values[: t + 1], played._asdict()[name][: t + 1])
            _require(alike, f"look-ahead: {name} up to step {t} changes with the tape's later rows")


def _with_other_future(tape: Tape, t: int) -> Tape:
    """Each episode goes on after step t as its neighbour does, a little higher."""
    altered = {}
    for name, column in tape.items():
        altered[name] = column.copy()
        if column.shape == tape["price"].shape:
            later = slice(t if name in _UNKNOWN_AT_THE_TIME else t + 1, None)
            altered[name][later] = np.roll(column[later], 1, axis=1) * 1.01
    return altered
