"""Rewards measured against a reference, and what they let the agents learn."""

import numpy as np
import pytest

from qdesk.agents import DQN, TD, MonteCarlo, baselines, optimum
from qdesk.agents.course import Course
from qdesk.agents.lanes import TaskLanes
from qdesk.agents.polynomial import cubic_terms
from qdesk.agents.reference import Roaming, fit_reference
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.rollout import Episodes

SIGNAL = {"market": {"kind": "signal", "strength": 0.01, "half_life": 2}, "risk_aversion": 1e-7, "steps": 8}
TWAP_COST = 662_500
"""Of Almgren and Chriss's example in five steps."""


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("qdesk.agents.course.REFERENCE_STEPS", 20_000)


@pytest.mark.parametrize("played_out", [0, 5], ids=["fitted", "played out"])
def test_measured_rewards_add_up_to_the_loss_against_the_best_schedule(played_out, monkeypatch):
    task = Liquidation(steps=5, risk_aversion=0, control_variate=True)
    monkeypatch.setattr("qdesk.agents.course.PLAYED_OUT", played_out)
    rng = np.random.default_rng(0)
    course = Course(task).measured(rng, lambda obs, planned: planned)
    assert task.levels[course.reference.choices[:-1]].tolist() == [1, 1, 1, 1]  # TWAP, found by trial

    sums = []
    for lanes in (TaskLanes(Course(task), 100), TaskLanes(course, 100)):
        lanes.reset(seed=0)
        choices = np.random.default_rng(1).integers(task.choices, size=(5, 100))
        sums.append(sum(lanes.step(each)[1] for each in choices))
    paid, measured = sums
    assert measured == pytest.approx(paid + TWAP_COST / task.reward_scale, abs=0.01)
    assert measured.sum() + lanes.withheld == pytest.approx(paid.sum())


@pytest.mark.parametrize("learner, timesteps", [(TD, 2_000_000), (MonteCarlo, 2_000_000), (DQN, 100_000)])
def test_most_of_a_signals_gain_is_won(learner, timesteps):
    task = Liquidation(**SIGNAL)
    agent = learner(timesteps=timesteps, rounds=2, fallback=False).learn(task)
    fresh = Episodes(task, 20_000, 1).keep()
    blind = fresh.score(baselines(task)["best-fixed"])
    assert blind - fresh.score(agent) > 0.85 * (blind - fresh.score(optimum(task).rule))


def test_a_measured_table_still_gives_values_in_the_envs_units():
    task = Liquidation(steps=40, risk_aversion=0)
    agent = TD(timesteps=1_000_000, rounds=2, exploitation=(0.5, 1), bins={"inventory": 50}).learn(task)
    twap = 1.25e5 + 62_500 + (2.5e-6 - 2.5e-7 / 16) * 1e12 / 5
    best = -twap / task.reward_scale
    assert agent.values().loc[1.0, "value"].iloc[-1] == pytest.approx(best, rel=0.05)


def test_a_table_blends_raw_indicators_and_trades_less_under_stress(tmp_path):
    task = Liquidation(market="regimes", risk_aversion=0, steps=5)
    TD(timesteps=300_000, rounds=2, fallback=False).learn(task).save(tmp_path / "agent.npz")
    agent = TD.load(tmp_path / "agent.npz")
    assert agent.policy().index.names == ["time_left", "inventory", "blend"]
    calm, stressed = (agent.predict([1, 1, 0, 0.75, 0.75, 0.75, *[level] * 5])[0] for level in (-0.3, 1.8))
    assert task.levels[calm] > 1 > task.levels[stressed]


def test_monte_carlo_sees_a_long_order_through():
    task = Liquidation(steps=200, days=1, risk_aversion=0)
    agent = MonteCarlo(timesteps=2_000_000, rounds=5, fallback=False).learn(task)
    fresh = Episodes(task, 200, 1).keep()
    assert fresh.play(agent).trading_cost[0] < 1.03 * fresh.play(baselines(task)["twap"]).trading_cost[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "mean-std", "impact_exponent": 1.5, "temporary_impact": 5e-9, "transient_impact": 2e-6},
        {"objective": {"kind": "entropic", "centre": 1e6}, "risk_aversion": 6e-7},
    ],
)
def test_the_ruin_of_wild_trading_under_a_terminal_objective_does_not_lead_a_table_astray(settings):
    task = Liquidation(**settings, steps=12)
    agent = TD(timesteps=1_000_000, rounds=1, fallback=False).learn(task)
    fresh = Episodes(task, 10_000, 1).keep()
    assert fresh.score(agent) < 1.05 * min(map(fresh.score, baselines(task).values()))


def test_corrections_improve_on_the_band_under_a_high_cvar():
    task = Hedging(steps=10, cost_rate=0.007, objective="cvar", action_type="continuous")
    agent = TD(timesteps=4_000_000, rounds=2, fallback=False).learn(task)
    fresh = Episodes(task, 100_000, 1).keep()
    assert fresh.score(agent) < fresh.score(agent.fallback_policy())


def test_a_long_order_under_a_cvar_stays_near_twap():
    task = Liquidation(steps=100, days=1, objective="cvar")
    agent = TD(timesteps=600_000, rounds=2, fallback=False).learn(task)
    fresh = Episodes(task, 10_000, 1).keep()
    assert fresh.score(agent) < 1.1 * fresh.score(baselines(task)["twap"])


class Lopsided:
    """One step whose reward is 2 x the position, plus a part of the market's that no cubic fits."""

    t = 0

    def __init__(self, market, position):
        self.lanes = len(market)
        self.obs = np.array([position, market])
        self.reward = 2 * position + 50 * np.sign(market)

    def copy(self):
        return self


def test_pairs_of_lanes_keep_the_markets_part_of_v_out_of_the_positions():
    rng = np.random.default_rng(0)
    market = rng.normal(size=2000).repeat(2)
    start = Lopsided(market, position=np.sign(market) + 0.3 * rng.normal(size=4000))

    def slope(paired):
        roaming = Roaming(np.zeros((1, 4000), int), np.ones(4000), paired)
        reference = fit_reference(start, lambda *_: None, roaming, np.zeros((1, 1), int), cubic_terms(0, [1]))
        nudged = start.obs + np.array([[0.01], [0]])
        return np.mean(reference.value(0, nudged) - reference.value(0, start.obs)) / 0.01

    assert slope(paired=False) > 5
    assert slope(paired=True) == pytest.approx(2, abs=0.05)


def test_a_run_gives_an_urgent_order_paces_that_reach_its_optimum():
    from qdesk.experiments.bench import BenchProblem, score_agent, yardsticks_of

    env = {"id": "qdesk/Liquidation-v0", "risk_aversion": 3e-4, "steps": 20}
    problem = BenchProblem("urgent", "", env)
    yardsticks = yardsticks_of(problem, episodes=5000)
    brief = {"timesteps": 300_000, "rounds": 1}
    assert score_agent("td", problem, settings=brief, yardsticks=yardsticks).gap.percent < 0.5
    assert score_agent("fitted-q", problem, settings=brief, yardsticks=yardsticks).gap.percent < 0.5
    assert Liquidation().suited_levels() is None
