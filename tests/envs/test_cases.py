"""A terminal objective with drawn terms is the mean of each set of terms' own measure."""

import numpy as np
import pytest
from scipy.stats import norm

from qdesk.envs import Hedging, Liquidation
from qdesk.envs.core.batch import Batch
from qdesk.envs.core.cases import cases_of
from qdesk.envs.core.stakes import SCALE
from qdesk.envs.rollout import Episodes, Outcome, play
from qdesk.experiments.evaluation.measures import Measured
from qdesk.experiments.evaluation.statistics import Dependence

DRAW = {"side": ["short", "long"], "volatility": {"low": 0.05, "high": 0.8, "log": True}}
CVAR = {"kind": "cvar", "level": 0.9}


def hedging(**settings):
    return Hedging(days=4, steps=4, draw=DRAW, action_type="continuous", **{"objective": CVAR} | settings)


def delta(tape, t, held):
    return tape["delta"][t]


@pytest.mark.parametrize(
    ("objective", "premium"),
    [
        (CVAR, lambda deviation, aversion: deviation * norm.pdf(norm.ppf(0.9)) / 0.1),
        ("mean-std", lambda deviation, aversion: 1.5 * deviation),
        ("entropic", lambda deviation, aversion: aversion * deviation**2 / 2),
    ],
)
def test_normal_costs_of_unlike_orders_each_have_their_own_measure(objective, premium):
    draw = {"shares": [1e4, 1e6], "risk_aversion": [2e-7, 1e-6]}
    task = Liquidation(steps=2, draw=draw, objective=objective)
    rng = np.random.default_rng(0)
    tape = task.sample(30_000, rng)
    shares = tape["term_shares"][0]
    cost = shares * (0.1 + rng.standard_normal(len(shares)))
    outcome = Outcome(cost, cost, cost, cost, cases_of(tape))
    found = outcome.terms(task.config.objective, task.config.risk_aversion).mean()
    assert found == pytest.approx(
        np.mean(0.1 * shares + premium(shares, tape["term_risk_aversion"][0])), rel=0.03
    )


def test_the_objective_is_the_mean_of_each_contracts_worst_tenth():
    episodes = Episodes(hedging(), 1000, 0).keep()
    ((tape, _),) = episodes
    cost = episodes.play(delta).cost
    volatility = tape["term_volatility"][0]
    by_contract = [np.sort(cost[volatility == each]) for each in np.unique(volatility)]
    assert [len(costs) for costs in by_contract] == [100] * 10
    assert episodes.score(delta) == pytest.approx(np.mean([costs[-10:] for costs in by_contract]))


def test_an_interval_allows_for_which_terms_were_drawn():
    episodes = Episodes(hedging(), 3200, 0)
    outcome = episodes.play(delta)
    level = Measured(outcome, episodes.task.config.objective, 0, Dependence()).level()
    own = [np.sort(outcome.cost[outcome.cases[0] == case])[-10:].mean() for case in set(outcome.cases[0])]
    assert level.standard_error == pytest.approx(np.std(own, ddof=1) / 32**0.5)


def test_anchors_and_the_cost_that_is_seen_follow_each_episodes_scale():
    task = hedging(objective=CVAR | {"centre": 0.4})
    tape = task.sample(400, np.random.default_rng(0))
    scale = tape[SCALE][0]
    batch = Batch(task, task.pack(tape))
    total = 0
    while not batch.done:
        batch.trade(delta(tape, batch.t, batch.held))
        total = total + batch.reward * task.reward_scale
    assert np.ptp(scale) > 0.5
    assert -total == pytest.approx(np.maximum(batch.cost / scale - 0.4, 0) / 0.1, abs=1e-9)
    seen = batch.obs[task.observation_names.index("cost")]
    assert seen == pytest.approx(batch.cost / scale / task.cost_unit, abs=1e-5)


def test_pinned_terms_are_one_case():
    task = hedging(pin={"side": "long", "volatility": 0.3})
    tape = task.sample(1000, np.random.default_rng(0))
    outcome = play(Batch(task, task.pack(tape)), tape, delta)
    assert outcome.terms(task.config.objective, 0).mean() == pytest.approx(
        np.sort(outcome.cost)[-100:].mean()
    )
    assert task.objective_in_words == "CVaR of cost at 0.9"


def test_a_tail_too_thin_for_a_case_is_refused():
    with pytest.raises(ValueError, match="needs 50,000 episodes on each set of terms"):
        hedging(objective={"kind": "cvar", "level": 0.9999})
