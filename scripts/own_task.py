"""A third task in one file: Garleanu and Pedersen's dynamic portfolio problem.

    python scripts/own_task.py
    qdesk train run.toml --import scripts/own_task.py    # with [env] id = "own/Rebalancing-v0"

A signal predicts the price's next move and fades. Holding shares earns that move and is charged for risk,
and trading costs rise with the square of the trade. So the best policy trades part of the way towards an
aim that looks ahead, and a Riccati recursion gives it exactly.
"""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from qdesk.agents import TD, Optimum, baselines, optimum
from qdesk.envs import (
    Bins,
    Declaration,
    Move,
    Number,
    PerInstrument,
    Rules,
    Tape,
    Task,
    TaskConfig,
    formula,
    register_task,
)
from qdesk.envs.markets import Signal
from qdesk.envs.rollout import Episodes, Rule

TRADES = (-0.9, -0.55, -0.25, 0, 0.25, 0.55, 0.9)
"""The discrete actions, in usual positions."""
MOST_HELD = 4
"""In usual positions, long or short."""


class RebalancingConfig(TaskConfig):
    days: float = 20
    trade_charge: float = Field(default=0.02, gt=0, description="a trade of n shares costs this x n^2 / 2")
    risk_charge: float = Field(default=0.01, gt=0, description="holding x shares costs this x x^2 / 2 a step")


class Terms(NamedTuple):
    trade_charge: float
    risk_charge: float
    usual_position: float


class Row(NamedTuple):
    price: Number


class State(NamedTuple):
    held: PerInstrument


class Observation(NamedTuple):
    holding: Number


@formula
def start(terms: Terms, arrival: Row) -> State:
    return State(held=(0.0,))


@formula
def from_levels(
    terms: Terms, state: State, now: Row, steps_left: float, trade: PerInstrument
) -> PerInstrument:
    return (state.held[0] + trade[0] * terms.usual_position,)


@formula
def step(terms: Terms, state: State, now: Row, then: Row, target: PerInstrument) -> Move:
    holding = target[0]
    trade = holding - state.held[0]
    charges = (terms.trade_charge * trade**2 + terms.risk_charge * holding**2) / 2
    return Move(State(target), trading_cost=charges, pnl=holding * (then.price - now.price))


@formula
def observe(terms: Terms, state: State, now: Row, arrival: Row) -> Observation:
    return Observation(holding=state.held[0] / terms.usual_position)


@register_task
class Rebalancing(Task[RebalancingConfig]):
    """Trade on a fading signal. Agents see `time_left`, `holding` and the market's `signal`."""

    id = "own/Rebalancing-v0"
    config_type = RebalancingConfig

    def default_market(self) -> Signal:
        return Signal(strength=0.01, half_life=3)

    def declare(self) -> Declaration:
        config = self.config
        if not isinstance(self.market, Signal):
            raise ValueError("rebalancing needs a signal market")
        self.edge = self.market.strength * self.spot * self.clock.step_days
        """The price's expected move over a step, for each unit of signal."""
        self.memory = self.market.memory(self.clock)
        usual_position = abs(self.edge) / (config.risk_charge * config.trade_charge) ** 0.5
        return Declaration(
            rules=Rules(start=start, step=step, observe=observe, from_levels=from_levels),
            terms=Terms(config.trade_charge, config.risk_charge, usual_position),
            row=Row(price="price"),
            observation=Observation(holding="holding"),
            limits=[(-MOST_HELD * usual_position, MOST_HELD * usual_position)],
            levels=TRADES,
            cost_unit=usual_position * abs(self.edge) * config.steps,
            bins={
                "holding": Bins(count=21, low=-2, high=2),
                "signal": Bins(count=13, low=-2.6, high=2.6),
            },
        )


def no_trade(tape: Tape, t: int, held: np.ndarray) -> np.ndarray:
    return held


@baselines.register
def classical_rules(task: Rebalancing, tuned: object = None) -> dict[str, Rule]:
    """Every table has these rows."""

    def one_step(tape: Tape, t: int, held: np.ndarray) -> np.ndarray:
        """Straight to the position that would be best if this step were the last."""
        config = task.config
        pull = config.trade_charge * held + task.edge * tape["signal"][t]
        return pull / (config.trade_charge + config.risk_charge)

    return {"no-trade": no_trade, "one-step": one_step}


def riccati(task: Rebalancing) -> Rule:
    """The optimal rule. The cost to go is quadratic: square x holding^2 + cross x holding x signal + ..."""
    trade_charge = task.config.trade_charge
    keep = np.zeros(task.clock.steps)
    lean = np.zeros(task.clock.steps)
    square = 0.0
    cross = 0.0
    for t in reversed(range(task.clock.steps)):
        curvature = trade_charge + task.config.risk_charge + 2 * square
        keep[t] = trade_charge / curvature
        lean[t] = (task.edge - task.memory * cross) / curvature
        square = trade_charge * (1 - keep[t]) / 2
        cross = -trade_charge * lean[t]
    return lambda tape, t, held: keep[t] * held + lean[t] * tape["signal"][t]


@optimum.register
def known_optimum(task: Rebalancing) -> Optimum | None:
    """The row `optimal`. The recursion minimises expected cost, so other objectives have none."""
    objective = task.config.objective
    if objective.terminal or task.penalty:
        return None
    return Optimum(riccati(task), "a Riccati recursion", objective)


def share_of_gain(task: Rebalancing, seed: int = 0) -> float:
    """How much of the optimum's gain over not trading `td` wins, on held-out episodes."""
    agent = TD(seed=seed, timesteps=20_000_000).learn(task)
    held_out = Episodes(task, 50_000, seed=seed + 1)
    idle = held_out.score(no_trade)
    return (idle - held_out.score(agent)) / (idle - held_out.score(riccati(task)))


if __name__ == "__main__":
    print(f"td wins {share_of_gain(Rebalancing()):.1%} of the optimum's gain over not trading")
