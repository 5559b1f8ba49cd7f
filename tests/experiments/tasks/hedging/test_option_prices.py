"""Hedging at real option prices: the marks, the fitted hedges, and runs on a surface or a chain."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from qdesk.agents import baselines
from qdesk.agents.baselines.regressions import REGRESSIONS, fit_regressions
from qdesk.envs import Hedging
from qdesk.envs.markets.replayed.surfaces import Grid
from qdesk.envs.rollout import Episodes
from qdesk.envs.testing import check_task
from qdesk.experiments import evaluate, load, read_config, train
from qdesk.experiments.act.trade import act
from qdesk.experiments.cli import main
from qdesk.experiments.runs.problem import pose
from qdesk.experiments.runs.run import Run

NORMAL = NormalDist()
YEAR = 252
HALF_SPREAD = 0.002
SHORT = {"env.days": 5, "env.steps": 5}


def black_scholes(spot, strike, days, volatility, sign=1):
    if days == 0:
        return max(sign * (spot - strike), 0)
    deviation = volatility * math.sqrt(days / YEAR)
    d1 = math.log(spot / strike) / deviation + deviation / 2
    return sign * (spot * NORMAL.cdf(sign * d1) - strike * NORMAL.cdf(sign * (d1 - deviation)))


def five_factors(row, strike, days):
    years = days / YEAR
    m = math.log(row.spx / strike) / math.sqrt(years)
    volatility = row.beta_1 + row.beta_2 * math.exp(-math.sqrt(years / 0.25))
    volatility += row.beta_3 * (m if m >= 0 else math.tanh(m))
    volatility += row.beta_4 * (1 - math.exp(-(m**2))) * math.log(years / 5)
    return volatility + row.beta_5 * (1 - math.exp((3 * m) ** 3)) * math.log(years / 5) * (m < 0)


def past_of(path, **settings):
    config = read_config("hedging-surface", {"data.file": path} | settings)
    return config.kit.source.fit(config.recipe)


def task_of(past, span="training"):
    env = {key: value for key, value in past.env.items() if key != "id"}
    return Hedging(**env, market=past.market(span), action_type="continuous")


def first_episodes(task, count=2):
    return task.sample(count, np.random.default_rng(0))


@pytest.fixture(scope="module")
def surface(tmp_path_factory, write_surface):
    return write_surface(tmp_path_factory.mktemp("surface") / "surface.csv")


@pytest.fixture(scope="module")
def chain():
    """Calls and puts that expire every 20th day, at a volatility of 25% plus a skew."""
    dates = pd.bdate_range("2022-01-03", periods=161)
    spots = 50 * np.exp(np.random.default_rng(1).normal(0, 0.006, 120).cumsum())
    rows = []
    for day, spot in enumerate(spots):
        for expiry in range(20 * math.ceil(day / 20), day + 41, 20):
            for strike in range(42, 59):
                for kind, sign in (("C", 1), ("P", -1)):
                    price = black_scholes(spot, strike, expiry - day, 0.25 - (strike - 50) / 200, sign)
                    quote = (max(price - HALF_SPREAD, 0), price + HALF_SPREAD)
                    rows.append((dates[day], kind, dates[expiry], strike, *quote, spot))
    return pd.DataFrame(rows, columns=["date", "type", "expiry", "strike", "bid", "ask", "underlying"])


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def test_each_leg_is_marked_at_its_own_strike_and_expiry(surface):
    book = [
        {"kind": "put", "moneyness": 0.95, "days": 40, "quantity": -2},
        {"kind": "call", "moneyness": 1.03},
    ]
    tape = first_episodes(task_of(past_of(surface, **{"env.book": book})))
    rows = list(pd.read_csv(surface).itertuples())[1:]
    first = rows[0].spx
    for t in (0, 7, 20):
        put = black_scholes(
            rows[t].spx, 0.95 * first, 40 - t, five_factors(rows[t], 0.95 * first, 40 - t), -1
        )
        call = black_scholes(rows[t].spx, 1.03 * first, 21 - t, five_factors(rows[t], 1.03 * first, 21 - t))
        assert tape["liability"][t, 1] == pytest.approx((2 * put + call) * 100 / first)


def test_a_grid_interpolates_total_variance_and_is_flat_beyond():
    grid = Grid(np.array([0.25, 1.0]), np.array([0.8, 1.25]), np.array([[[0.3, 0.1], [0.4, 0.2]]]))
    found = grid.volatility(np.array(0), np.array([0.0, 0.0, -1.0, 1.0]), np.array([0.25, 0.5, 0.0, 3.0]))
    between = math.sqrt((2 / 3 * 0.2**2 * 0.25 + 1 / 3 * 0.3**2) / 0.5)
    np.testing.assert_allclose(found, [0.2, between, 0.3, 0.2])


def test_a_grid_file_marks_a_book(surface, tmp_path):
    days = pd.read_csv(surface)[["date", "spx", "beta_1"]]
    nodes = pd.DataFrame({"days": [30, 30, 90, 90], "moneyness": [0.9, 1.1, 0.9, 1.1]})
    grid = days.merge(nodes, how="cross").rename(columns={"beta_1": "iv"})
    tape = first_episodes(task_of(past_of(saved(grid, tmp_path / "grid.csv"), features=False)))
    spot = 100 * days["spx"][3] / days["spx"][0]
    assert tape["liability"][3, 0] == pytest.approx(black_scholes(spot, 100, 18, days["beta_1"][3]))


@pytest.mark.parametrize("quantity", [-1, 3])
def test_a_listed_contract_is_replayed_across_its_spread(chain, tmp_path, quantity):
    past = past_of(saved(chain, tmp_path / "chain.csv"), **SHORT, **{"env.book": {"quantity": quantity}})
    task = task_of(past)
    first = chain["underlying"][0]
    calls = chain[(chain["type"] == "C") & (chain["expiry"] == "2022-01-31")]
    held = calls[calls["strike"] == round(first)]
    opening, closing = ("bid", "ask") if quantity < 0 else ("ask", "bid")
    cost = Episodes(task, 20, 0).play(baselines(task)["no-hedge"]).cost
    paid = quantity * (held[opening].iloc[0] - held[closing].iloc[5])
    assert cost[0] == pytest.approx(paid * 100 / first)

    spots = held["underlying"].to_numpy()  # the episode from day 15 ends at expiry, where nothing is crossed
    settled = calls[calls["strike"] == round(spots[15])]
    paid = quantity * (settled[opening].iloc[15] - max(spots[20] - round(spots[15]), 0))
    assert cost[15] == pytest.approx(paid * 100 / spots[15])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_chains_greeks_follow_the_forward_that_its_prices_imply(tmp_path, sign):
    """The shares cost 12% a year to borrow, which no setting says."""
    dates = pd.bdate_range("2022-01-03", periods=91)
    spots = 50 * np.exp(np.random.default_rng(1).normal(0, 0.004, 60).cumsum())
    rows = [
        (dates[day], kind, dates[90], strike, spot, price)
        for day, spot in enumerate(spots)
        for strike in (48, 49, 50, 51, 52)
        for kind, side in (("C", 1), ("P", -1))
        for price in [black_scholes(spot * math.exp(-0.12 * (90 - day) / YEAR), strike, 90 - day, 0.3, side)]
    ]
    table = pd.DataFrame(rows, columns=["date", "type", "expiry", "strike", "underlying", "close"])
    book = {"env.book": "call" if sign > 0 else "put", "features": False}
    tape = first_episodes(task_of(past_of(saved(table, tmp_path / "chain.csv"), **SHORT, **book)))
    for t in (0, 3):
        basis = math.exp(-0.12 * (90 - t) / YEAR)
        down, up = (black_scholes((spots[t] + bump) * basis, 50, 90 - t, 0.3, sign) for bump in (-1e-4, 1e-4))
        assert tape["delta"][t, 0] == pytest.approx((up - down) / 2e-4, abs=1e-6)
        assert tape["volatility"][t, 0] == pytest.approx(0.3, abs=1e-3)


def test_a_chain_is_hedged_with_shares_alone(chain, tmp_path):
    with pytest.raises(ValueError, match="needs a surface"):
        past_of(saved(chain, tmp_path / "chain.csv"), **{"env.hedge_option": "call"})


def test_both_markets_conform(surface, chain, tmp_path):
    for path in (surface, saved(chain, tmp_path / "chain.csv")):
        check_task(task_of(past_of(path, **SHORT)))


def test_a_day_with_no_believable_price_is_marked_at_the_last_volatility(chain, tmp_path):
    faulty = chain.drop(chain.index[(chain["date"] == "2022-01-05") & (chain["type"] == "C")])
    faulty.loc[(faulty["date"] == "2022-01-06") & (faulty["type"] == "C"), "bid"] += 1
    tapes = [
        first_episodes(task_of(past_of(saved(table, tmp_path / "chain.csv"), **SHORT)))
        for table in (chain, faulty)
    ]
    np.testing.assert_allclose(tapes[1]["liability"][:, 0], tapes[0]["liability"][:, 0], atol=1e-8)


def test_a_chains_level_and_skew_are_those_it_was_priced_at(chain, tmp_path):
    day = past_of(saved(chain, tmp_path / "chain.csv"), **SHORT).prices.bars.iloc[0]
    assert day["level"] == pytest.approx(0.25 - (day["price"] - 50) / 200, abs=0.002)
    assert day["skew"] == pytest.approx(50 * 0.25 * math.sqrt(30 / YEAR) / 200, rel=0.15)


def test_later_days_change_nothing_that_was_fitted_or_seen(surface, tmp_path):
    other = pd.read_csv(surface)
    other.loc[400:, ["beta_1", "beta_3"]] *= 1.5
    one, two = (past_of(path) for path in (surface, saved(other, tmp_path / "other.csv")))
    assert one.record.state == two.record.state
    assert fit_regressions(task_of(one)) == fit_regressions(task_of(two))
    across = [past.prices.market(slice(390, 420), past.state) for past in (one, two)]
    tapes = [first_episodes(task_of(one).replace(market=market)) for market in across]
    for name in ("pc1", "pc2", "pc3", "regime", "delta", "liability"):
        np.testing.assert_array_equal(tapes[0][name][:10, 0], tapes[1][name][:10, 0])
    assert tapes[0]["pc1"][10, 0] != tapes[1]["pc1"][10, 0]


def test_the_rules_are_the_papers_formulas(surface):
    task = task_of(past_of(surface, **{"env.book": {"kind": "put", "moneyness": 0.98, "quantity": -2}}))
    rules = baselines(task, {name: [0, 0, 0, 0.1, 0.2, 0.3] for name in REGRESSIONS})
    row = next(pd.read_csv(surface).itertuples())
    volatility = five_factors(row, 0.98 * row.spx, 21)
    root_years = math.sqrt(21 / YEAR)
    d1 = -math.log(0.98) / (volatility * root_years) + volatility * root_years / 2
    delta = NORMAL.cdf(d1) - 1
    vanna = -NORMAL.pdf(d1) * (d1 - volatility * root_years) / volatility
    expected = {
        "hull-white": delta + NORMAL.pdf(d1) * (0.1 + 0.2 * delta + 0.3 * delta**2),
        "ruf-wang": 1.1 * delta + 0.2 * NORMAL.pdf(d1) * root_years + 0.3 * vanna,
    }
    for name, ratio in expected.items():
        assert rules[name](first_episodes(task), 0, np.zeros((1, 2)))[0, 0] == pytest.approx(2 * ratio)


def test_the_fit_finds_how_volatility_moves_with_the_price(tmp_path):
    """With a flat surface of 0.2 - 0.5 log(S / S0), the best hedge is delta - 0.5 vega / S."""
    log_price = np.random.default_rng(0).normal(0, 0.003, 900).cumsum()
    factors = {"beta_1": 0.2 - 0.5 * log_price} | {f"beta_{k}": 0.0 for k in range(2, 6)}
    table = pd.DataFrame(
        {"date": pd.bdate_range("2015-01-05", periods=900), "spot": np.exp(log_price)} | factors
    )
    fitted = fit_regressions(task_of(past_of(saved(table, tmp_path / "flat.csv"), features=False)))
    np.testing.assert_allclose(fitted["ruf-wang"], [0, -0.5, 0] * 2, atol=0.04)


def test_a_run_reopens_and_is_scored_on_new_days_alone(surface, tmp_path, write_surface):
    settings = {"data.file": surface, "agent": "td", "agent.timesteps": 20_000}
    train(read_config("hedging-surface", settings), tmp_path / "run")
    run = load(tmp_path / "run")
    assert main(["report", str(tmp_path / "run")]) == 0
    assert "hull-white" in (tmp_path / "run" / "report.html").read_text("utf-8")
    scores = evaluate(run)["policies"]
    assert scores["hull-white"]["objective"] < scores["delta"]["objective"]
    assert evaluate(run, data=surface)["policies"] == scores
    assert evaluate(run, data=write_surface(tmp_path / "new.csv", 121, seed=1))["episodes"] == 100
    with pytest.raises(ValueError, match="trained or validated on all"):
        evaluate(run, data=saved(pd.read_csv(surface)[:300], tmp_path / "old.csv"))


class Witness:
    """An agent that holds half of its range, and keeps what it saw."""

    def __init__(self):
        self.seen = []

    def predict(self, obs):
        self.seen.append(obs[0].copy())
        return np.zeros((len(obs), 1)), None


def posed(path, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "qdesk.experiments.runs.problem.tune_baselines", lambda each: fit_regressions(each.task)
        )
        return Run(
            pose(read_config("hedging-surface", {"data.file": path} | settings), ask_agent=False), Witness()
        )


@pytest.mark.parametrize("kind", ["surface", "chain"])
def test_act_sees_what_the_env_showed_on_that_day(kind, surface, chain, tmp_path):
    table = chain if kind == "chain" else pd.read_csv(surface)
    run = posed(
        saved(table, tmp_path / "all.csv"), **SHORT, **{"env.objective": "cost", "pathwise.ignore": []}
    )
    episodes = Episodes(run.task("test"), 2, 0)
    episodes.play(run.agent)
    in_env = list(run.agent.seen)
    fitted_hedge = episodes.play(baselines(episodes.task, run.problem.fitted.tuned)["hull-white"], trace=True)
    dates = table["date"].unique()[run.problem.past.days("test")]
    for step in (0, 3):
        so_far = saved(table[table["date"] <= dates[step]], tmp_path / "so_far.csv")
        answer = act(run, 0.5 if step else 0, data=so_far, step=step)
        np.testing.assert_allclose(list(answer["observation"].values()), in_env[step], atol=1e-6)
        assert answer["baselines"]["hull-white"]["position"] == pytest.approx(fitted_hedge.positions[step, 0])


def test_act_names_the_listed_contract_or_says_what_is_missing(chain, tmp_path):
    run = posed(saved(chain, tmp_path / "chain.csv"), **SHORT)
    today = chain[chain["date"] == "2022-01-05"]
    strike = round(today["underlying"].iloc[0])
    book, _ = act(run, 0, data=saved(today, tmp_path / "today.csv"), step=0)["assumed"]
    assert f"call, strike {strike}, 18 trading days left, volatility {0.25 - (strike - 50) / 200:.2%}" in book
    for message, question in {
        "give --step": {"data": tmp_path / "today.csv"},
        "needs 3 days of prices": {"data": tmp_path / "today.csv", "step": 2},
        "must give a surface or a chain": {"prices": [50]},
        "lists no contract": {"data": saved(today[today["type"] == "P"], tmp_path / "puts.csv"), "step": 0},
    }.items():
        with pytest.raises(ValueError, match=message):
            act(run, 0, **question)


def test_folds_train_on_earlier_days(surface):
    config = read_config("hedging-surface", {"data.file": surface})
    spans = [block.past.record.spans for block in config.kit.source.blocks(config.recipe, 2)]
    assert [each["test"] for each in spans] == [(200, 400), (400, 600)]
    assert all(each["training"][1] < each["validation"][1] <= each["test"][0] for each in spans)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data.file": None}, "needs option prices"),
        ({"env.steps": 42}, "must be a multiple of steps"),
        ({"env.book": "digital-call"}, "mark calls and puts"),
        ({"features.forecast": "ridge"}, "features.forecast is for price bars"),
        ({"history.training": "gbm"}, "history.training is for price bars"),
    ],
)
def test_what_does_not_apply_is_refused(surface, settings, message):
    with pytest.raises(ValueError, match=message):
        task_of(past_of(surface, **settings))


def one_day_scores(past, sign):
    training = past.days("training")
    earlier = past.prices.market(training).one_day_moves(sign)
    later = past.prices.market(slice(training.stop, past.days("test").stop)).one_day_moves(sign)
    plain = np.mean((later.change - later.greeks.delta * later.move) ** 2)
    saves = [1 - np.mean(form.errors(later, form.fit(earlier)) ** 2) / plain for form in REGRESSIONS.values()]
    return plain, saves, REGRESSIONS["hull-white"].fit(earlier)


def test_one_day_errors_on_the_spx_surface(data):
    past = past_of(data / "options" / "spx_iv_surface_1996_2020.csv", features=False)
    plain, saves, weights = one_day_scores(past, 1.0)
    assert plain == pytest.approx(0.0147, rel=0.02)
    np.testing.assert_allclose(saves, [0.211, 0.216], atol=0.003)
    np.testing.assert_allclose(weights, [-0.233, 0.364, -0.292], atol=0.01)


def test_one_day_errors_on_the_50etf(data):
    """The expected values are from a separate calculation, which discounts at 2%."""
    past = past_of(data / "options" / "sse50etf_2015_2024.csv.gz", features=False, **{"env.rate": 0.02})
    for sign, error, saved_shares in ((1.0, 0.03091, [0.065, 0.06]), (-1.0, 0.0409, [0.04, 0.033])):
        plain, saves, _ = one_day_scores(past, sign)
        assert plain == pytest.approx(error, rel=0.01)
        np.testing.assert_allclose(saves, saved_shares, atol=0.005)
