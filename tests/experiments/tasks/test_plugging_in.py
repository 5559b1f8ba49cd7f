"""A user's task, source, market, payoff and objective get all that qdesk's own do."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pytest

from qdesk.envs import TASKS, Liquidation, formula, register_objective
from qdesk.envs.core.objectives import OBJECTIVES
from qdesk.envs.instruments import INSTRUMENTS, Instrument
from qdesk.envs.markets import MARKETS, Paths
from qdesk.experiments import Acting, Kit, evaluate, load, read_config, report, train
from qdesk.experiments.data.settings import DataFiles
from qdesk.experiments.features import FeatureConfig
from qdesk.experiments.sweeps.plan import Plan
from qdesk.experiments.tasks.registry import KITS
from qdesk.storage.config import Config

QUICK = {"episodes": 200, "td": {"timesteps": 5000, "rounds": 1}}


class Wobble:
    size = 0.2

    def __init__(self, start=50):
        self.start = start

    def sample(self, clock, episodes, rng):
        return {"price": self.start + self.size * rng.standard_normal((clock.steps + 1, episodes))}


class Drift(Config):
    slope: float = 0

    def sample(self, clock, episodes, rng):
        return {"price": np.tile(50 + self.slope * np.arange(clock.steps + 1.0)[:, None], episodes)}


class Straddle(Instrument):
    kind: Literal["straddle"] = "straddle"

    def quote(self, market):
        strike = market.path[:1]
        return market.european(strike).plus(market.european(strike, sign=-1))


class Selling(Liquidation):
    """Another task, which needs no further kernel compiled."""

    id = "test/Selling-v0"


@formula
def squared(cost, anchors):
    return cost * cost


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(MARKETS, "wobble", Wobble)
    monkeypatch.setitem(MARKETS, "drift", Drift)
    monkeypatch.setitem(INSTRUMENTS, "straddle", Straddle)
    monkeypatch.setitem(TASKS, Selling.id, Selling)
    monkeypatch.setitem(KITS, Selling, Kit())
    monkeypatch.setitem(OBJECTIVES, "squared", None)
    register_objective("squared", "the mean squared cost", squared)


@pytest.mark.parametrize(
    "registry, name, env",
    [
        (TASKS, Selling.id, {"id": Selling.id}),
        (MARKETS, "wobble", {"id": Liquidation.id, "market": {"kind": "wobble", "start": 20}}),
        (MARKETS, "drift", {"id": Liquidation.id, "market": {"kind": "drift", "slope": 1}}),
        (INSTRUMENTS, "straddle", {"id": "qdesk/Hedging-v0", "steps": 3, "book": "straddle"}),
        (OBJECTIVES, "squared", {"id": Liquidation.id, "objective": "squared"}),
    ],
    ids=["task", "market", "config-market", "instrument", "objective"],
)
def test_it_is_saved_by_name_and_named_when_missing(qdesk, monkeypatch, registry, name, env):
    train(QUICK | {"env": env}, "run")
    assert qdesk("golden", "record", "pinned.json", "--run", "run")[0] == 0
    assert qdesk("golden", "check", "pinned.json") == (0, "pinned.json: ok\n")

    monkeypatch.delitem(registry, name)
    for command in (["evaluate", "run"], ["golden", "check", "pinned.json"]):
        status, said = qdesk(*command)
        assert status == 2 and repr(name) in said and "--import" in said


def test_a_golden_file_catches_a_change_to_a_users_market(qdesk, monkeypatch):
    assert qdesk("golden", "record", "pinned.json", "--env", Liquidation.id, "--set", "market=wobble")[0] == 0
    monkeypatch.setattr(Wobble, "size", 0.3)
    status, said = qdesk("golden", "check", "pinned.json")
    assert status == 1 and "The market's paths changed" in said


@pytest.mark.parametrize("objective", ["cost", "mean-std"])
def test_a_task_with_no_baselines_and_no_kit(monkeypatch, write_prices, objective):
    for module in ("runs.problem", "evaluation.lineup", "reports.sample"):
        monkeypatch.setattr(f"qdesk.experiments.{module}.baselines", lambda task, tuned: {})
    for solver in ("optimum", "hindsight"):
        monkeypatch.setattr(f"qdesk.experiments.evaluation.lineup.{solver}", lambda task: None)
    env = {"id": Selling.id, "objective": objective}
    run = train(QUICK | {"env": env, "data": {"file": write_prices("prices.csv")}}, "run")
    assert "best_baseline" not in run.metrics
    assert run.metrics["episodes"] == 150 - 20
    assert "Positions" in report("run").read_text("utf-8")


class Days(DataFiles):
    """A folder with a file for each day, which has a row of prices for each episode."""

    test_days: int = 10


class DayPaths(Paths):
    groups = None


@dataclass
class DayPast:
    env: dict
    table: pd.DataFrame
    test_days: int
    sha256 = "0" * 64
    regimes = None

    def market(self, span):
        is_test = self.table["day"] > self.table["day"].max() - self.test_days
        rows = self.table[is_test == (span == "test")]
        market = DayPaths(rows.drop(columns="day").to_numpy(), shuffle=span == "learning")
        market.groups = rows["day"].to_numpy()
        return market

    def about(self, span, market):
        return {"source": f"the {span} days"}

    def saved(self):
        return {"test_days": self.test_days}


class DaySource:
    data_type = Days
    history_type = Config
    features_type = FeatureConfig

    def fit(self, recipe):
        files = sorted(recipe.data.paths()["file"].iterdir())
        table = pd.concat(pd.read_csv(file).assign(day=day) for day, file in enumerate(files))
        return DayPast({"steps": table.shape[1] - 2} | recipe.env, table, recipe.data.test_days)

    def reopen(self, recipe, env, table, saved):
        return DayPast(env, table, **saved)


class Tags(Config):
    tag: tuple[int, ...] = ()


class Tagging(Acting):
    options_type = Tags

    def held(self, task, question):
        return [sum(question.options.tag)]


@pytest.fixture
def days(monkeypatch):
    """A config on 60 days, each of which is one path five times over."""
    monkeypatch.setitem(KITS, Selling, Kit(source=DaySource(), acting=Tagging()))
    Path("days").mkdir()
    rng = np.random.default_rng(0)
    for day in range(60):
        path = 50 + rng.normal(0, 0.5, 4).cumsum()
        pd.DataFrame(np.tile(path, (5, 1))).to_csv(f"days/{day:02}.csv", index=False)
    Path("days.toml").write_text(
        f'env = {{id = "{Selling.id}", objective = "cost"}}\n'
        'data = {file = "days", test_days = 40}\n'
        "td = {timesteps = 5000, rounds = 1}"
    )
    return "days.toml"


def test_a_source_owns_its_settings_its_table_and_its_groups(days):
    trained = train(days, "run")
    Path("days").rename("gone")
    row = evaluate(load("run"))["policies"]["twap"]
    assert row == trained.metrics["policies"]["twap"]
    assert row["mean_se"] == pytest.approx(row["std"] / 40**0.5, rel=0.25)  # 40 days, and not 200 episodes
    assert "the test days" in report("run").read_text("utf-8")
    with pytest.raises(ValueError, match="data: unknown setting 'dayfirst'"):
        read_config(days, {"data.dayfirst": True})


def test_a_folder_of_data_travels_with_a_sweeps_trial(days):
    Path("sweep.toml").write_text(f'config = "{days}"\nseeds = [0]\ngrid.data.test_days = [20]')
    plan = Plan(Path("sweep.toml"))
    (trial,) = plan.points[0].trials
    Path("days/59.csv").unlink()
    assert Plan(Path("sweep.toml")).points[0].trials[0].key != trial.key
    assert trial.run(plan.files).validation["episodes"] == (60 - 20) * 5


BARE = """
from qdesk.agents import baselines, hindsight, optimum
from qdesk.envs import TASKS, Liquidation

class Bare(Liquidation):
    id = "test/Bare-v0"

TASKS[Bare.id] = Bare
baselines.register(Bare, lambda task, tuned=None: {})
optimum.register(Bare, lambda task: None)
hindsight.register(Bare, lambda task: None)
"""


def test_a_task_with_no_baselines_is_swept(qdesk, monkeypatch):
    monkeypatch.setitem(TASKS, "test/Bare-v0", Liquidation)  # so that it is removed afterwards
    Path("bare.py").write_text(BARE)
    Path("bare.toml").write_text('episodes = 200\nenv.id = "test/Bare-v0"\ntd.timesteps = 5000')
    Path("sweep.toml").write_text('config = "bare.toml"\nseeds = [0]\ngrid.td.rounds = [1]')
    status, said = qdesk("sweep", "sweep.toml", "--out", "swept", "--workers", 1, "--import", "bare.py")
    assert status == 0, said
    assert "best_baseline" not in load("swept/winner/seed-0").metrics


def test_a_kit_adds_options_to_act(days, qdesk):
    train(days, "run")
    asked = ["act", "run", "--position", 0, "--prices", 50, "--policy", "twap", "--json"]
    answer = json.loads(qdesk(*asked, "--tag", 100, "--tag", 200)[1])
    assert answer["position"] == pytest.approx(300)  # TWAP is far ahead of its schedule, and so waits
    assert qdesk(*asked, "--option-position", 1) == (
        2,
        f"qdesk: --option-position is not for a run of {Selling.id}\n",
    )
