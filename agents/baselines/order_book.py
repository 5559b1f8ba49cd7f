"""Classical ways to work an order in a book. The words are a seller's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...envs.core.batch import Batch
from ...envs.core.tape import Array, Tape
from ...envs.order_book import Order, OrderBook, PoissonFlow
from ...envs.policies import PolicyLike
from ...envs.rollout import Episodes
from .tuning import Tuned

_PRICES = ("touch", "limit_1", "limit_2", "limit_3")
_NEVER = 1.0  # no imbalance is further from zero than this
_CROSSING_LEVELS = (-_NEVER, -0.8, -0.6, -0.4, -0.2, 0.0)
_SHARES_SHOWN = (1.0, 0.5, 0.25)
_SEARCH_ROUNDS = 2
_SIMULATED_EPISODES = 1000  # on the same random numbers, these tell rules apart to about 0.03 ticks


def _send(batch: Batch, order: Order) -> None:
    batch.trade([np.broadcast_to(lots, batch.lanes) for lots in order])


@dataclass(frozen=True)
class _AtMarket:
    def take_step(self, batch: Batch, tape: Tape) -> None:
        _send(batch, Order(market=batch.held[0]))


@dataclass(frozen=True)
class _SubmitAndLeave:
    """Post everything once, and wait."""

    price: int = 0
    """Ticks above the best bid, or 0 for the best ask."""
    patience: int | None = None
    """The step at which what is left goes at market; by default, the deadline."""

    def take_step(self, batch: Batch, tape: Tape) -> None:
        left = batch.held[0]
        if self.patience is not None and batch.t >= self.patience:
            _send(batch, Order(market=left))
        elif batch.t == 0:
            _send(batch, Order(**{_PRICES[self.price]: left}))
        else:
            _send(batch, Order(leave=1))


@dataclass(frozen=True)
class _Twap:
    """Post an equal part at each step, the first at the best ask and the rest a tick above the bid."""

    lots: int

    def take_step(self, batch: Batch, tape: Tape) -> None:
        per_step = self.lots / batch.task.clock.steps
        part = np.ceil(per_step * (batch.t + 1) - 0.5) - np.ceil(per_step * batch.t - 0.5)
        _send(batch, Order(limit_1=part, leave=1) if batch.t else Order(touch=part))


@dataclass(frozen=True)
class _Peg:
    """Rest at the best ask, and follow it down. Cross when the book leans towards a fall."""

    crosses_below: float = -_NEVER
    """The imbalance under which the lots shown go at market instead."""
    waits_above: float = _NEVER
    """The imbalance over which they rest two ticks above the bid instead."""
    share_shown: float = 1.0
    """Of the inventory, but no less than an even pace needs."""

    def take_step(self, batch: Batch, tape: Tape) -> None:
        steps_left = batch.task.clock.steps - batch.t
        shown = np.ceil(batch.held[0] * max(self.share_shown, 1 / steps_left))
        imbalance: Array = batch.state.seen.imbalance
        crosses = imbalance < self.crosses_below
        waits = ~crosses & (imbalance > self.waits_above)
        _send(batch, Order(market=shown * crosses, limit_2=shown * waits, touch=shown * ~(crosses | waits)))


def order_book_baselines(task: OrderBook, tuned: Tuned | None = None) -> dict[str, PolicyLike]:
    """A market order, submit-and-leave, TWAP and a peg; and, with `tuned`, the two tuned rules."""
    rules: dict[str, PolicyLike] = {
        "market": _AtMarket(),
        "submit-and-leave": _SubmitAndLeave(),
        "twap": _Twap(task.config.lots),
        "peg": _Peg(),
    }
    if tuned:
        rules["tuned-submit-and-leave"] = _SubmitAndLeave(*map(int, tuned["tuned-submit-and-leave"]))
        rules["tuned-imbalance"] = _Peg(*tuned["tuned-imbalance"])
    return rules


def tune_order_book(task: OrderBook, training: Episodes) -> Tuned:
    """Each rule's parameters by trying one at a time, starting from the untuned rule."""
    if isinstance(task.market, PoissonFlow):
        training = training.fewer(_SIMULATED_EPISODES)
    training.keep()
    steps = task.clock.steps
    patience = np.unique(np.linspace(steps, 0, 7).round())[::-1].tolist()
    shares = _SHARES_SHOWN if task.config.lots > 1 else _SHARES_SHOWN[:1]
    waiting_levels = [-level for level in _CROSSING_LEVELS]
    return {
        "tuned-submit-and-leave": _best(
            lambda values: training.score(_SubmitAndLeave(*map(int, values))), [range(len(_PRICES)), patience]
        ),
        "tuned-imbalance": _best(
            lambda values: training.score(_Peg(*values)), [_CROSSING_LEVELS, waiting_levels, shares]
        ),
    }


def _best(loss: Callable[[tuple[float, ...]], float], choices: Sequence[Sequence[float]]) -> list[float]:
    """A search along each parameter's `choices` in turn, from the first of each."""
    known_loss = cache(loss)
    best = tuple(float(options[0]) for options in choices)
    for _ in range(_SEARCH_ROUNDS):
        for k, options in enumerate(choices):
            best = min(((*best[:k], float(option), *best[k + 1 :]) for option in options), key=known_loss)
    return list(best)
