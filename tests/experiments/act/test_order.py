"""`act --order`, on invented stocks. The baselines' schedules can be worked out by hand."""

import json

import numpy as np
import pandas as pd
import pytest

from qdesk.envs.core.batch import Batch
from qdesk.experiments import read_config, train
from qdesk.experiments.act.trade import act
from qdesk.experiments.runs.problem import pose
from qdesk.experiments.runs.run import Run

DAYS = pd.bdate_range("2024-01-02", periods=40)
BAR = pd.Timedelta(minutes=15)
U_SHAPE = 1 + np.linspace(-1.5, 1.5, 26) ** 2
ORDER = "shares=25000,side=sell,start=10:00,end=15:00,cap=0.15"


def stock(seed, price, volume, shape=U_SHAPE, noise=0.3):
    """Bars of 15 minutes, so that a bar is a slice."""
    rng = np.random.default_rng(seed)
    times = (DAYS.to_numpy()[:, None] + np.timedelta64(570, "m") + np.arange(26) * BAR.to_numpy()).ravel()
    close = price * np.exp(rng.normal(0, 0.003, len(times)).cumsum())
    traded = np.tile(volume * shape / shape.sum(), len(DAYS)) * np.exp(rng.normal(0, noise, len(times)))
    columns = {"open": np.r_[price, close[:-1]], "close": close, "volume": traded}
    return pd.DataFrame(columns, pd.DatetimeIndex(times, name="date"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stocks")
    for seed, symbol in enumerate(("AAA", "BBB", "CCC")):
        stock(seed, 30 * 3**seed, 1e6 * 4**seed).to_csv(folder / f"{symbol}.csv")
    return folder


@pytest.fixture(scope="module")
def run(folder, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("learner.JUDGING", "learner.VALIDATION", "start.COPIED", "start.SCREENED"):
            patch.setattr(f"qdesk.agents.pathwise.{name}_STEPS", 5000)
        patch.setattr("qdesk.agents.pathwise.copying.LESSONS", 1)
        patch.setattr("qdesk.agents.pathwise.start.CATCH_UP_TRIES", 0)
        settings = {"data.file": folder, "agent.timesteps": 20_000, "agent.batch": 100}
        return train(read_config("liquidation-any", settings), tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    """A stock that was never seen, with rising volume and no noise in it, up to 11:30 on its last day."""
    path = tmp_path_factory.mktemp("new") / "NEW.csv"
    bars = stock(9, 700, 611_000, shape=np.arange(11.0, 37), noise=0)[:-18]
    bars.to_csv(path)
    return path, bars


def test_a_new_stock_mid_day_gets_its_own_profile_and_costs(run, newcomer):
    path, bars = newcomer
    answer = act(run, 18_600, data=path, order=ORDER, policy="percent-of-volume")
    volume = 1000 * np.arange(19.0, 33)
    shares = 18_600 * volume / volume.sum()
    assert answer["step"] == 8
    assert answer["schedule"] == pytest.approx([*shares, 0, 0, 0, 0], abs=1)
    assert answer["trade"] == -answer["schedule"][0] == answer["position"] - 18_600
    assert [each["expected_volume"] for each in answer["slices"]] == volume.tolist()
    assert (answer["slices"][0]["start"], answer["slices"][-1]["end"]) == ("11:30", "15:00")

    volatility = np.diff(np.log(bars["close"][25:-8:26])).std(ddof=1)
    impact = bars["open"].iloc[-8] * volatility * np.sqrt(18_600 / volume.sum())
    assert answer["expected_cost"] == pytest.approx(
        18_600 * (impact + 1e-4 * bars["close"].iloc[-1]), rel=1e-3
    )
    assert answer["can_finish"]


@pytest.mark.parametrize("side", ["sell", "buy"])
def test_the_agents_slices_are_whole_lots_within_the_cap(run, newcomer, side):
    order = f"shares=53150,side={side},start=11:30,end=15:00,cap=15%,urgency=2"
    answer = act(run, 53_150 * (side == "sell"), data=newcomer[0], order=order, lot=100)
    schedule = np.array(answer["schedule"][:14])
    assert schedule.sum() == 53_150
    assert not (schedule[:-1] % 100).any()
    assert (schedule <= 150 * np.arange(19, 33)).all()
    assert answer["trade"] == (2800 if side == "buy" else -2800)
    assert answer["can_finish"]  # the cap allows 53,200 shares in whole lots


def test_an_order_that_the_cap_cannot_finish_says_so(run, newcomer):
    answer = act(run, 40_000, data=newcomer[0], order="shares=40000,side=sell,end=15:00,cap=0.1")
    assert answer["schedule"][:13] == (100 * np.arange(19, 32)).tolist()
    assert not answer["can_finish"]
    assert "allows about 35,700 more shares" in answer["warnings"][-1]


def test_the_next_slice_is_the_one_that_the_env_would_trade(run, folder, tmp_path):
    """On the last test day, at noon, with all the stocks given."""
    for path in folder.iterdir():
        pd.read_csv(path)[:-16].to_csv(tmp_path / path.name, index=False)
    answer = act(run, 60_000, data=tmp_path, symbol="BBB", order="shares=100000,side=sell,urgency=1")

    share = 100_000 / sum(run.problem.past.scales.stocks["BBB"].facts.profile)
    scale = run.problem.past.scales.stocks["BBB"].facts.share_scale
    pin = {"side": "sell", "start": 0, "end": 1, "participation_cap": 1, "urgency": 1}
    task = run.task().replace(pin=pin | {"order_share": share * scale})
    tape = task.sample(1, np.random.default_rng(0), first=np.flatnonzero(task.market.symbols == "BBB")[-1])
    batch = Batch(task, task.pack(tape))
    batch.place(10, held=60_000 * scale)
    assert list(answer["observation"].values()) == pytest.approx(batch.obs[:, 0].tolist(), abs=1e-5)
    batch.step(run.agent.predict(batch.obs.T)[0])
    assert answer["position"] == round(batch.held[0, 0] / scale)


def test_a_later_order_waits_and_keeps_inside_its_times(run, newcomer):
    answer = act(
        run, 9e6, data=newcomer[0], order="shares=900,side=sell,start=13:05,end=14:10", policy="twap"
    )
    assert answer["trade"] == 0
    assert answer["schedule"] == [0] * 7 + [300] * 3 + [0] * 8


def test_a_sale_from_no_position_must_say_that_it_is_new(run, newcomer):
    asked = {"data": newcomer[0], "policy": "twap"}
    assert "add done=0" in act(run, 0, order="shares=900,side=sell", **asked)["warnings"][0]
    assert act(run, 0, order="shares=900,side=sell,done=0", **asked)["position"] == -50


def test_the_command_writes_the_slices_and_replaces_nothing_else(run, newcomer, qdesk, tmp_path):
    command = ["act", run.folder, "--data", newcomer[0], "--position", 20_000, "--order", ORDER]
    for _ in range(2):
        status, printed = qdesk(*command, "--json", "--out", tmp_path / "slices.csv")
        assert status == 0
    slices = pd.read_csv(tmp_path / "slices.csv")
    assert slices["shares"].tolist() == json.loads(printed)["schedule"][:14]
    assert slices["left"].iloc[-1] == 0
    assert "the order can finish" in qdesk(*command)[1]
    status, printed = qdesk(*command, "--out", newcomer[0])
    assert status and "not a schedule that qdesk wrote" in printed


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (None, "give one, as in --order"),
        ("shares=1000", "needs side=sell or side=buy"),
        ("shares=2e5,side=sell", r"shares=200,000 is outside .* 6 to 183,300, which is 1e-05 to 0.3"),
        ("shares=1000,side=sell,cap=0.001", "cap=0.001 is outside .* 0.01 to 1"),
        ("shares=1000,side=sell,urgency=3", "urgency=3 is outside .* 0 to 2"),
        ("shares=1000,side=sell,end=16:30", "end=16:30 is outside .* 09:30 to 16:00"),
        ("shares=1000,side=sell,end=11:00", "end=11:00 has passed"),
        ("shares=1000,side=sell,start=14:00,end=14:10", "no whole slice"),
        ("shares=1000,side=sell,start=2pm", "24-hour clock"),
        ("shares=500,side=sell,start=10:00", "add done=SHARES"),
        ("shares=1,000,side=sell", "no thousands separator"),
    ],
)
def test_refusals(run, newcomer, order, message):
    with pytest.raises(ValueError, match=message):
        act(run, 1000, data=newcomer[0], order=order)


def test_a_run_of_one_order_takes_that_order_alone():
    plain = Run(pose(read_config("liquidation", {"env.steps": 3})), agent=None)
    asked = {"prices": [50], "policy": "twap"}
    assert act(plain, 1e6, order="shares=1e6", lot=100, **asked)["schedule"] == [333_300, 333_400, 333_300]
    for term in ("side=buy", "start=1", "cap=0.1", "urgency=1"):
        with pytest.raises(ValueError, match=f"{term.partition('=')[0]}=.* outside .* 'liquidation-any'"):
            act(plain, 1e6, order=f"shares=1e6,{term}", **asked)
    with pytest.raises(ValueError, match=r"shares=250,000 is outside .* 1,000,000 alone"):
        act(plain, 250_000, order="shares=250000", **asked)


def test_the_verdict_sets_whole_day_orders_beside_the_profile(run, qdesk):
    ((words, plain),) = run.metrics["alternatives"].items()
    assert words.startswith("whole-day orders for 5% of a day's volume")
    pin = {"start": 0, "end": 1, "participation_cap": 1, "urgency": 0, "order_share": 0.05}
    flags = [part for name, value in pin.items() for part in ("--set", f"env.pin.{name}={value}")]
    pinned = json.loads(qdesk("evaluate", run.folder, "--json", *flags)[1])
    assert "alternatives" not in pinned
    assert pinned["yardstick"] == plain["yardstick"]
    rows = pinned["policies"]
    saved = rows["agent"]["trading_cost"] / rows["vwap"]["trading_cost"] - 1
    assert pinned["yardstick"]["trading_cost"]["gap_percent"] == pytest.approx(100 * saved)
    assert "There, on trading cost, the agent" in qdesk("evaluate", run.folder)[1]
