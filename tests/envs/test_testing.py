"""The conformance suite passes qdesk's own parts, and catches each fault that it is meant to."""

import numpy as np
import pytest

from qdesk.envs import Hedging, Liquidation
from qdesk.envs.markets import MARKETS, GeometricBrownian, Paths
from qdesk.envs.testing import check_market, check_task


@pytest.mark.parametrize("name", sorted(MARKETS.keys() - {"paths"}))
def test_every_market_conforms(name):
    check_market(name)


@pytest.mark.parametrize(
    "task, settings",
    [
        (Liquidation, {}),
        (Liquidation, {"market": {"kind": "volume", "base": "regimes"}, "participation_cap": 0.03}),
        (Liquidation, {"market": Paths(50 + np.random.default_rng(0).normal(size=(9, 21))), "side": "buy"}),
        (Hedging, {"market": "heston", "book": {"barrier": 1.1, "knock_out": "up"}, "steps": 1}),
        (Hedging.id, {"hedge_option": {"days": 40}, "action_type": "continuous", "marks": "realised"}),
    ],
)
def test_the_tasks_conform(task, settings):
    check_task(task, **settings)


class Sound:
    observed = ("hint",)

    def hint(self, price, rng):
        return rng.standard_normal(price.shape)

    def sample(self, clock, episodes, rng):
        tape = GeometricBrownian().sample(clock, episodes, rng)
        return tape | {"hint": self.hint(tape["price"], rng)}


def with_hint(hint):
    return type("Faulty", (Sound,), {"hint": staticmethod(hint)})()


class IgnoresSeed(Sound):
    def sample(self, clock, episodes, rng):
        return super().sample(clock, episodes, np.random.default_rng(7))


class WrongMoments(Sound):
    def moments(self, clock, tape):
        return 0.2, None


@pytest.mark.parametrize(
    "market, fault",
    [
        (with_hint(lambda price, rng: np.random.default_rng().random(price.shape)), "same seed"),
        (with_hint(lambda price, rng: np.random.random(price.shape)), "global random"),  # noqa: NPY002
        (IgnoresSeed(), "seeds 0 and 1"),
        (with_hint(lambda price, rng: price * np.inf), "not finite"),
        (with_hint(lambda price, rng: price), "order one"),
        (with_hint(lambda price, rng: np.diff(price, axis=0, append=price[-1:])), "the next move"),
        (with_hint(lambda price, rng: np.r_[price[1:], price[-1:]] / 100), "the next price"),
        (with_hint(lambda price, rng: price[-1:] / 100), "the last price"),
        (WrongMoments(), "misstates the mean"),
    ],
)
def test_a_faulty_market_is_caught(market, fault):
    check_market(Sound())
    with pytest.raises(AssertionError, match=fault):
        check_market(market)


def with_delta(change):
    class Faulty(Hedging):
        def derive(self, tape, *, rich):
            columns = super().derive(tape, rich=rich)
            return columns | {"delta": change(columns["delta"])}

    return Faulty


@pytest.mark.parametrize(
    "change, fault",
    [
        (lambda delta: np.r_[delta[1:], delta[-1:]], "look-ahead"),
        (lambda delta: delta - delta.mean(axis=0), "look-ahead"),
        (lambda delta: delta - delta.mean(axis=1, keepdims=True), "other episodes"),
    ],
)
def test_a_faulty_task_is_caught(change, fault):
    with pytest.raises(AssertionError, match=fault):
        check_task(with_delta(change))
