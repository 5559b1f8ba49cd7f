import gymnasium as gym
import numpy as np
import pytest

from qdesk.agents import TD
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.markets import Paths
from qdesk.experiments import compare, evaluate, read_config, train
from qdesk.experiments.comparison import ground

ORDER = Liquidation(steps=5, action_type="continuous")


def twap(obs):
    return 2 / np.maximum(np.round(5 * obs[:, :1]), 1) - 1


def delta(tape, t, held):
    return np.broadcast_to(tape["delta"][t], held.shape)


class AtOnce:
    def predict(self, obs, deterministic=False):
        assert deterministic
        return np.ones((len(obs), 1)), None


def replay(seed, rows=300):
    steps = np.random.default_rng(seed).normal(0, 0.0126, (rows, 5))
    prices = 100 * np.exp(np.c_[np.zeros(rows), steps].cumsum(axis=1))
    return Hedging(market=Paths(prices), days=5, steps=5, volatility=0.2)


@pytest.fixture(scope="module")
def result():
    return compare(ORDER, {"even": twap, "agent": AtOnce()})


def test_the_table_has_almgren_and_chriss_figures(result):
    table = result.table
    assert result.episodes == 10_000
    assert table.loc["agent", "mean"] == pytest.approx(1e6 * (0.0625 + 2.5))
    assert table.loc["even", "trading_cost"] == pytest.approx(662_500)
    assert table.loc["even", "std"] == pytest.approx(1_040_673, rel=0.03)
    gap = 662_500 + 1e-6 * 1_040_673**2 - (911_227 + 1e-6 * 603_431**2)
    assert table.loc["even", "gap_to_optimum_low"] < gap < table.loc["even", "gap_to_optimum_high"]
    assert table["objective"].is_monotonic_increasing
    assert table.loc[["even", "twap", "optimal"], "role"].tolist() == ["policy", "baseline", "optimum"]
    best = table.loc[result.best_baseline, "objective"]
    assert table["gap_to_baseline"].to_numpy() == pytest.approx(table["objective"] - best, abs=1e-6)
    assert any(line.startswith("even: The agent is worse than the optimum") for line in result.findings)
    assert all(name in repr(result) for name in table.index)


def test_a_users_policy_is_never_another_ones_baseline():
    def clairvoyant(tape, t, held):
        best = tape["price"][:-1].argmax(axis=0)
        return np.where(t < best, held, 0)

    task = Liquidation(steps=5, action_type="continuous", temporary_impact=1e-8, risk_aversion=0)
    result = compare(task, {"even": twap, "cheat": clairvoyant}, episodes=200)
    assert result.table.index[0] == "cheat"
    assert result.table.loc[result.best_baseline, "role"] == "baseline"


def test_the_seed_picks_the_paths():
    first, again, other = (compare(ORDER, {"even": twap}, episodes=50, seed=seed).table for seed in (0, 0, 1))
    assert first.equals(again)
    assert first.loc["even", "mean"] != other.loc["even", "mean"]


def test_a_run_brings_its_agent_and_the_figures_of_evaluate():
    run = train(read_config("liquidation", {"env.steps": 5, "agent.timesteps": 2000, "agent.rounds": 1}))
    result = compare(run, {"slow": lambda tape, t, held: 0.9 * held}, episodes=300)
    evaluated = evaluate(run, episodes=300)["policies"]
    for name in ("agent", "twap", "optimal"):
        assert result.table.loc[name, "objective"] == evaluated[name]["objective"]
    assert any("agent: The agent has not learned" in line for line in result.findings)
    with pytest.raises(ValueError, match="own rows"):
        compare(run, {"agent": twap})


def test_agents_with_either_type_of_action_share_a_table():
    discrete = Liquidation(steps=5)
    agent = TD(timesteps=2000, rounds=1).learn(discrete)
    beside = compare(ORDER, {"td": agent, "even": twap}, episodes=100).table
    alone = compare(discrete, {"td": agent}, episodes=100).table
    assert beside.loc["td"].equals(alone.loc["td"])
    with pytest.raises(ValueError, match="policy 'td': the agent learned on"):
        compare(Liquidation(steps=5, market="signal"), {"td": agent}, episodes=100)


def test_a_model_is_held_to_the_actions_that_it_declares():
    model = AtOnce()
    model.action_space = ORDER.action_space()
    table = compare(Liquidation(steps=5), {"model": model}, episodes=20).table
    assert table.loc["model", "objective"] == table.loc["sell-at-once", "objective"]
    model.action_space = gym.spaces.Discrete(3)
    with pytest.raises(ValueError, match="takes 3 discrete actions"):
        compare(ORDER, {"model": model}, episodes=20)


@pytest.fixture
def tuned_on(monkeypatch):
    """The prices of each episode on which baselines were tuned."""
    paths = set()
    tune = ground.tune_baselines

    def watched(episodes):
        paths.update(path.tobytes() for tape, _ in episodes for path in tape["price"].T)
        return tune(episodes)

    monkeypatch.setattr(ground, "tune_baselines", watched)
    return paths


@pytest.mark.parametrize(
    "env, training", [(ORDER, None), (replay(0), replay(1))], ids=["simulated", "replay"]
)
def test_baselines_are_tuned_on_other_paths(env, training, tuned_on):
    scored = set()

    def spy(tape, t, held):
        scored.update(path.tobytes() for path in tape["price"].T)
        return held

    compare(env, {"spy": spy}, episodes=300, training=training)
    assert len(scored) == 300 and len(tuned_on) >= 300
    assert not scored & tuned_on


def test_a_bare_replay_tunes_nothing_and_says_so(tuned_on, tmp_path):
    result = compare(replay(0), {"mine": delta}, episodes=10_000)
    assert result.episodes == 300 and not tuned_on
    assert "band" not in result.table.index
    assert result.table.loc["mine", "objective"] == pytest.approx(result.table.loc["delta", "objective"])
    assert "tuned baselines are missing" in result.findings[0]
    assert "tuned baselines are missing" in result.report(tmp_path / "page.html").read_text("utf-8")
    with pytest.raises(ValueError, match="holds 100 of the paths that are scored"):
        compare(replay(0), {"mine": delta}, training=replay(0, rows=100))


def test_names_stay_text_and_only_its_own_page_is_replaced(tmp_path):
    name = "<script>$\\frac{$ {{ 7*7 }}"
    result = compare(ORDER, {name: twap, "agent": AtOnce()}, episodes=100)
    path = tmp_path / "page.html"
    path.write_text("mine")
    with pytest.raises(ValueError, match="not a page that compare wrote"):
        result.report(path)
    assert path.read_text() == "mine"

    path.unlink()
    page = result.report(path).read_text("utf-8")
    assert "Cost distributions" in page and "Policy map" in page and "other agent" in page
    for shown in (page, result._repr_html_()):
        assert "<script" not in shown and "&lt;script&gt;$\\frac{$ {{ 7*7 }}" in shown
    assert "<h1>agent</h1>" in result.report(path, policy="agent").read_text("utf-8")
    path.write_bytes(path.read_bytes().replace(b"<h1>", b"<h1>My "))
    with pytest.raises(ValueError, match="has changed"):
        result.report(path)
    assert [each.name for each in tmp_path.iterdir()] == ["page.html"]


@pytest.mark.parametrize(
    "env, policies, options, cause",
    [
        (ORDER, {"twap": twap}, {}, "own rows"),
        (ORDER, {"optimal": twap}, {}, "own rows"),
        (ORDER, {"hindsight": twap}, {}, "own rows"),
        (ORDER, {1: twap}, {}, "text"),
        (ORDER, {}, {}, "by name"),
        (ORDER, twap, {}, "by name"),
        (ORDER, {"mine": 3}, {}, "policy 'mine'.*predict"),
        (ORDER, {"mine": lambda obs: np.full((len(obs), 1), np.nan)}, {}, "policy 'mine'"),
        (ORDER, {"mine": lambda obs: np.zeros(3)}, {}, "policy 'mine'"),
        (ORDER, {"mine": twap}, {"episodes": 1}, "episodes"),
        (ORDER, {"mine": twap}, {"seed": -1}, "seed"),
        (ORDER, {"mine": twap}, {"training": Liquidation(steps=6)}, "same env"),
        ("qdesk/Hedgng-v0", {"mine": twap}, {}, "Hedging"),
        (gym.make("CartPole-v1"), {"mine": twap}, {}, "not CartPoleEnv"),
    ],
)
def test_bad_input_is_refused(env, policies, options, cause):
    with pytest.raises(ValueError, match=cause):
        compare(env, policies, **{"episodes": 20} | options)
