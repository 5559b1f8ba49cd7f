"""A user's market, payoff and objective plug in without editing qdesk."""

from typing import Literal

import gymnasium as gym
import numpy as np
import pytest

from qdesk.envs import Hedging, formula, register_objective
from qdesk.envs.core.objectives import OBJECTIVES
from qdesk.envs.instruments import INSTRUMENTS, Instrument, register_instrument
from qdesk.envs.markets import MARKETS, register_market
from qdesk.envs.rollout import Episodes


@pytest.fixture(autouse=True)
def registries_as_they_were():
    before = [(registry, dict(registry)) for registry in (OBJECTIVES, INSTRUMENTS, MARKETS)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


class Straddle(Instrument):
    kind: Literal["straddle"] = "straddle"

    def quote(self, market):
        strike = market.path[:1]
        return market.european(strike).plus(market.european(strike, sign=-1))


class Ramp:
    def __init__(self, slope):
        self.slope = slope

    def sample(self, clock, episodes, rng):
        return {"price": np.tile(50 + self.slope * np.arange(clock.steps + 1.0)[:, None], episodes)}


@formula
def squared(cost, anchors):
    return anchors.weight * cost * cost


def test_a_payoff_costs_what_its_two_legs_do():
    register_instrument(Straddle)
    whole, legs = (Hedging(book=book, market="heston") for book in ("straddle", ["call", "put"]))
    costs = [
        Episodes(task, 50, 0).play(lambda tape, t, held: tape["delta"][t]).cost for task in (whole, legs)
    ]
    assert costs[0] == pytest.approx(costs[1])


def test_a_market_is_built_by_name():
    register_market("ramp")(Ramp)
    env = gym.make("qdesk/Liquidation-v0", market={"kind": "ramp", "slope": 2}, steps=2)
    env.reset()
    assert env.tape()["price"].tolist() == [50, 52, 54]


def test_an_objective_sets_rewards_and_scores():
    register_objective("squared", "{weight:g} x the mean squared cost", squared)
    task = Hedging(objective={"kind": "squared", "weight": 3}, reward_scale=1)
    env = gym.make(task.id, objective=task.config.objective, reward_scale=1)
    env.reset(seed=0)
    steps = [env.step(3) for _ in range(20)]
    assert -sum(step[1] for step in steps) == pytest.approx(3 * steps[-1][4]["cost"] ** 2)

    episodes = Episodes(task, 50, 0)
    outcome = episodes.play(lambda tape, t, held: 0.5)
    assert episodes.terms(outcome) == pytest.approx(3 * outcome.cost**2)
    assert task.config.objective.describe(0) == "3 x the mean squared cost"


def test_an_unknown_kind_of_leg_gets_one_true_message():
    with pytest.raises(ValueError, match=r"^book: unknown kind of leg 'cal' \(did you mean 'call'\?\)$"):
        Hedging(book=[{"kind": "cal"}])
