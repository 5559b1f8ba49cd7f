import json

import numpy as np
import pandas as pd
import pytest

from qdesk.experiments import evaluate, load, read_config, report, train
from qdesk.experiments.act.trade import act
from qdesk.experiments.evaluation.verdict import table
from qdesk.experiments.runs import training
from qdesk.experiments.runs.problem import pose

ROWS = 1500
HOSTILE = "<img src=x> $\\frac$"
QUICK = {"agent.timesteps": 150_000, "agent.rounds": 2}


def invent(seed=0):
    """`alpha` has a mean of 7e-4, an s.d. of 1e-4, and a correlation of 0.3 with the next move."""
    rng = np.random.default_rng(seed)
    alpha, noise, luck = rng.normal(size=(3, ROWS))
    returns = 0.01 * (0.3 * np.r_[0, alpha[:-1]] + 0.95 * luck)
    columns = {
        "close": 80 * np.exp(returns.cumsum()),
        "volume": rng.integers(10**6, 2 * 10**6, ROWS),
        "alpha": 1e-4 * (7 + alpha),
        HOSTILE: noise[::-1],
        "tomorrow": np.r_[returns[1:], np.nan],
    }
    return pd.DataFrame(columns, pd.bdate_range("2010-01-04", periods=ROWS, name="date"))


@pytest.fixture
def posed(tmp_path, monkeypatch):
    monkeypatch.setattr("qdesk.experiments.runs.problem.tune_baselines", lambda episodes: {})

    def make(bars, columns, task="liquidation", **settings):
        bars.to_csv(tmp_path / "prices.csv")
        data = {"data.file": tmp_path / "prices.csv", "data.columns": columns, "features": False}
        return pose(read_config(f"{task}-history", data | settings))

    return make


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    file = tmp_path_factory.mktemp("signals") / "prices.csv"
    invent().to_csv(file)
    data = {"data.file": file, "data.columns": ["alpha", HOSTILE], "twin": True}
    return read_config("liquidation-history", QUICK | data)


@pytest.fixture(scope="module")
def run(config, tmp_path_factory):
    return load(train(config, tmp_path_factory.mktemp("run")).folder)


def test_a_planted_signal_is_used_and_the_twin_shows_it(run):
    result = run.metrics
    assert result["signals"] == {
        "alpha": {"observed_as": "alpha", "tells": ["direction"]},
        HOSTILE: {"observed_as": HOSTILE, "tells": []},
    }
    rows = result["policies"]
    assert result["twin"]["without"] == ["alpha", HOSTILE, "pc1", "pc2", "pc3", "regime"]
    assert result["twin"]["gap"] == pytest.approx(rows["agent"]["objective"] - rows["twin"]["objective"])
    assert result["twin"]["high"] < 0
    assert result["best_baseline"] != "twin"
    assert "Do features help? Yes. The agent is better than its twin" in table(result)
    assert evaluate(run)["twin"] == result["twin"]


def test_noise_changes_no_decision(run):
    obs, _ = run.make_vec(50).reset(seed=0)
    shaken = obs.copy()
    shaken[:, run.agent.observation_names.index(HOSTILE)] += 3
    np.testing.assert_array_equal(run.agent.predict(shaken)[0], run.agent.predict(obs)[0])


def test_the_twin_is_the_run_without_features(run, config):
    plain = config.to_dict() | {"features": False, "twin": False}
    plain["data"]["columns"] = []
    assert run.twin.observation_names == pose(read_config(plain)).task().observation_names


def test_a_run_stopped_in_its_twin_resumes_to_the_same_result(run, config, tmp_path, monkeypatch):
    learn = training._learn

    def stop_the_twin(problem, agent, progress, keep):
        def keep_and_stop(agent):
            keep(agent)
            if problem.hidden and len(agent.log) == 2:
                raise KeyboardInterrupt

        return learn(problem, agent, progress, keep_and_stop)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "_learn", stop_the_twin)
        train(config, tmp_path)
    with pytest.raises(ValueError, match=r"twin\.npz is missing or unfinished"):
        load(tmp_path)
    assert train(config, tmp_path, resume=True).metrics["twin"] == run.metrics["twin"]


@pytest.mark.parametrize("preset", ["liquidation-signal", "liquidation-history"])
def test_a_twin_needs_features(preset, posed):
    with pytest.raises(ValueError, match="this run has none"):
        pose(read_config(preset, {"twin": True, "features": False}))


def test_act_holds_on_when_the_signal_says_up(run, tmp_path):
    shares = run.task().config.shares
    answers = []
    for latest in (5e-4, 9e-4):
        bars = invent(1)
        bars.loc[bars.index[-1], "alpha"] = latest
        bars.to_csv(tmp_path / "new.csv")
        answers.append(act(run, shares, data=tmp_path / "new.csv", step=0))
    falling, rising = answers
    assert [each["observation"]["alpha"] for each in answers] == pytest.approx([-2, 2], abs=0.15)
    assert falling["trade"] < rising["trade"] - 0.2 * shares
    stated = act(run, shares, data=tmp_path / "new.csv", step=0, observe={"alpha": 5e-4})
    assert stated["trade"] == pytest.approx(falling["trade"])


def test_new_data_must_have_the_signal_in_its_units_and_may_not_leak(run, tmp_path):
    file = tmp_path / "new.csv"
    bars = invent(1)
    bars.assign(alpha=100 * bars["alpha"]).to_csv(file)
    with pytest.raises(ValueError, match=r"'alpha' is about 0\.0[67].* give it in the same units"):
        evaluate(run, data=file)
    bars.drop(columns="alpha").to_csv(file)
    with pytest.raises(ValueError, match="'alpha' is not among the columns"):
        evaluate(run, data=file)
    bars.assign(alpha=7e-4 + bars["tomorrow"] / 100).to_csv(file)
    assert "'alpha' gives away the future" in table(evaluate(run, data=file, policies=["agent"]))


def test_a_golden_file_holds_the_signal(run, qdesk, tmp_path):
    assert qdesk("golden", "record", tmp_path / "golden.json", "--run", run.folder)[0] == 0
    tape = json.loads((tmp_path / "golden.json").read_text())["episodes"][0]["tape"]
    assert tape["alpha"] == pytest.approx(run.task().sample(1, np.random.default_rng(0))["alpha"][:, 0])
    assert qdesk("golden", "check", tmp_path / "golden.json")[0] == 0


def test_a_leak_leads_the_output_and_the_report_in_which_names_stay_text(config, qdesk, tmp_path):
    settings = {"data.file": config.data.file, "data.columns": json.dumps([HOSTILE, "tomorrow"])} | QUICK
    flags = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
    status, printed = qdesk("train", "liquidation-history", *flags, "--twin", "--out", tmp_path)
    assert status == 0
    assert "\nWarning: 'tomorrow' gives away the future too well to be true" in printed
    page = report(tmp_path).read_text("utf-8")
    assert '<p class="lead">Warning: &#39;tomorrow&#39; gives away the future' in page
    assert "Do features help?" in page
    assert "The signal &lt;img src=x&gt;" in page
    assert "<img src=x>" not in page


def test_units_and_wild_cells_change_no_observation(posed):
    bars = invent()
    plain = posed(bars, ["alpha"]).past.table["alpha"]
    training = bars["alpha"][:1000]
    np.testing.assert_allclose(plain, (bars["alpha"] - training.mean()) / training.std(), atol=0.05)
    bars["alpha"] = 1e12 * bars["alpha"] - 5
    bars.iloc[[100, 200], 2] = -1e30
    again = posed(bars, ["alpha"]).past.table["alpha"]
    assert again.iloc[[100, 200]].tolist() == [-5, -5]
    assert (again - plain).abs().drop(again.index[[100, 200]]).max() < 0.1


def test_later_rows_change_no_fit_and_no_earlier_observation(posed):
    one = posed(invent(), ["alpha"])
    other = posed(
        pd.concat([invent()[:1000], invent().assign(alpha=invent(1)["alpha"] * 3)[1000:]]), ["alpha"]
    )
    assert one.features == other.features
    assert one.evidence == other.evidence
    assert one.past.table[:1000].equals(other.past.table[:1000])


@pytest.mark.parametrize("features", [{"signals": "pca"}, {"indicators": ["volatility", "return", "alpha"]}])
def test_a_signal_keeps_its_direction_through_the_pca(posed, features):
    problem = posed(invent(), ["alpha"], features=features | {"components": 0.999})
    assert "alpha" not in problem.task().observation_names
    assert "alpha" in problem.features.state.model.feature_names_in_
    assert problem.evidence.telling("direction")


@pytest.mark.parametrize(("values", "message"), [(np.nan, "has no value"), (3.0, "is always 3")])
def test_a_column_that_tells_nothing_in_training_is_refused(posed, values, message):
    bars = invent()
    bars.iloc[:1000, 2] = values
    with pytest.raises(ValueError, match=f"'alpha' {message} on the training span"):
        posed(bars, ["alpha"])


def test_a_name_that_qdesk_uses_changes_nothing_but_the_observation(posed):
    names = ["liquidity", "delta", "price", "regime", "self", "signal"]
    bars = invent().assign(**dict.fromkeys(names[:4], invent()["alpha"]), signal=invent()["alpha"])
    bars["self"] = bars["alpha"]
    clashing = posed(bars, names).task()
    assert clashing.observation_names[-6:] == (*(f"own_{name}" for name in names[:5]), "signal")
    rng = np.random.default_rng(0)
    plain = posed(bars, ["alpha"]).task().sample(9, rng)
    tape = clashing.sample(9, rng)
    for name in plain.keys() - {"alpha"}:
        np.testing.assert_array_equal(tape[name], plain[name])


def test_many_stocks_share_one_scale_and_one_finding(tmp_path, posed):
    stocks = {symbol: invent(seed)[:400].assign(symbol=symbol) for seed, symbol in enumerate("ABC")}
    side = pd.concat([stocks["A"], stocks["B"]])[["symbol", "alpha"]].rename(columns={"alpha": "beside"})
    side.to_csv(tmp_path / "side.csv")
    problem = posed(pd.concat(stocks.values()), ["alpha"], **{"data.signals": tmp_path / "side.csv"})
    assert problem.evidence.tells["alpha"] == ["direction"]
    for symbol, bars in stocks.items():
        seen = problem.past.table.query("symbol == @symbol")
        np.testing.assert_allclose(seen["alpha"], 1e4 * bars["alpha"] - 7, rtol=0.1, atol=0.15)
        np.testing.assert_allclose(seen["beside"], 0 if symbol == "C" else seen["alpha"], atol=0.2)
    assert any("no recent 'beside'" in note for note in problem.about()["cleaning"])


@pytest.mark.parametrize("task", ["liquidation", "hedging"])
def test_training_rewards_keep_the_signal_and_a_table_has_room_for_it(posed, task):
    problem = posed(invent(), ["alpha", HOSTILE], task, agent="td", features=True)
    learning = problem.task("learning")
    tape = learning.sample(4000, np.random.default_rng(0))
    foretold = (np.diff(tape["price"], axis=0) - tape["shock"][:-1]) / tape["price"][:-1]
    assert np.polyfit(tape["alpha"][:-1].ravel(), foretold.ravel(), 1)[0] == pytest.approx(0.003, rel=0.25)
    bins = problem.new_agent().settings.bins
    assert (bins["alpha"].count, bins[HOSTILE], bins["pc1"]) == (9, 1, 1)


def test_a_hedge_in_currency_learns_in_the_units_that_it_is_tested_in(posed):
    problem = posed(invent(), ["alpha"], "hedging", **{"history.spot": 450})
    assert problem.task("learning").cost_unit == problem.task().cost_unit
