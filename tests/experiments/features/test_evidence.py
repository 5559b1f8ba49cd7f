import numpy as np
import pytest

from qdesk.envs import Clock
from qdesk.envs.markets import Paths
from qdesk.envs.markets.replayed.drift import Drifting
from qdesk.experiments.features.evidence import weigh

STEPS = 10
CLOCK = Clock(STEPS, 1)
DEVIATION = 0.01


def replay(foretold, seed=0, episodes=400, **columns):
    """Returns of `foretold(alpha)` plus unit noise, in units of `DEVIATION`."""
    rng = np.random.default_rng(seed)
    alpha, noise = rng.normal(size=(2, episodes, STEPS + 1))
    returns = DEVIATION * (foretold(alpha[:, :-1]) + rng.normal(size=(episodes, STEPS)))
    price = 50 * np.cumprod(np.pad(1 + returns, ((0, 0), (1, 0)), constant_values=1), axis=1)
    others = {name: make(alpha, rng) for name, make in columns.items()}
    return Paths(price, observed=["noise", "alpha"], alpha=alpha, noise=noise, **others)


def mirrored_returns(market):
    drift = weigh(market, CLOCK, market.observed).drift
    tape = Drifting(market, drift).sample(CLOCK, 20_000, np.random.default_rng(0))
    return tape["alpha"][:-1], np.diff(tape["price"], axis=0) / tape["price"][:-1] / DEVIATION


@pytest.mark.parametrize(
    "foretold",
    [
        lambda alpha: -0.3 * alpha,
        lambda alpha: 0.3 * np.sign(alpha),
        lambda alpha: 0.5 * (np.abs(alpha) - 0.8),
        lambda alpha: 0.3 * np.pad(alpha[:, :-1], ((0, 0), (1, 0))),
    ],
    ids=["value", "sign", "size", "a step late"],
)
def test_a_signal_of_direction_survives_mirroring(foretold):
    alpha, returns = mirrored_returns(replay(foretold))
    truth = foretold(alpha.T).T
    assert (returns * truth).mean() / (truth**2).mean() == pytest.approx(1, abs=0.25)


def test_what_the_signal_does_not_foretell_still_cancels_in_pairs():
    market = replay(lambda alpha: 0.3 * alpha)
    (term,) = weigh(market, CLOCK, market.observed).drift
    tape = Drifting(market, (term,)).sample(CLOCK, 2, np.random.default_rng(0))
    first_moves = tape["price"][1] - 50
    assert first_moves.mean() == pytest.approx(50 * term.weight * (tape["alpha"][0, 0] - term.centre))


def test_implied_volatility_still_rises_as_the_price_falls():
    market = Paths([[50, 49, 51.0]], implied_volatility=[[0.2, 0.25, 0.2]])
    tape = Drifting(market, ()).sample(Clock(2, 2), 50, np.random.default_rng(0))
    falls = np.diff(tape["price"], axis=0) < 0
    np.testing.assert_allclose(
        tape["implied_volatility"][1:], tape["implied_volatility"][:-1] * np.where(falls, 1.25, 0.8)
    )


def test_noise_is_seldom_taken_for_a_signal():
    markets = (replay(np.zeros_like, seed, episodes=40) for seed in range(200))
    alarms = sum(bool(weigh(market, CLOCK, market.observed).drift) for market in markets)
    assert alarms <= 11  # at 2.5%, more have a chance of 0.5%


def test_copies_of_one_day_count_once():
    def copied(seed):
        day = replay(np.zeros_like, seed, episodes=40).columns
        columns = {name: np.repeat(column.T, 20, axis=0) for name, column in day.items()}
        return Paths(columns.pop("price"), observed=["alpha"], **columns)

    days = np.arange(40).repeat(20)
    assert sum(bool(weigh(copied(seed), CLOCK, ["alpha"], days).drift) for seed in range(20)) <= 2


def test_volume_and_the_size_of_moves_are_told_from_direction():
    market = replay(
        np.zeros_like,
        volume=lambda alpha, rng: np.exp(0.2 * alpha + rng.normal(size=alpha.shape)),
        expected_volume=lambda alpha, rng: np.ones(STEPS + 1),
    )
    assert weigh(market, CLOCK, market.observed) == ((), {"alpha": ["volume"], "noise": []})
    shocks = np.random.default_rng(1).normal(size=(400, STEPS))
    market = replay(lambda alpha: np.exp(alpha / 2) * shocks)
    assert weigh(market, CLOCK, market.observed).tells == {"alpha": ["size"], "noise": []}
