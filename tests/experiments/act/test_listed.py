"""`act` for listed options. Greeks come from QuantLib, and trading days from a wall calendar."""

import json

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
import QuantLib as ql

from qdesk.experiments import evaluate, read_config
from qdesk.experiments.act.text import answer_text
from qdesk.experiments.act.trade import act
from qdesk.experiments.runs.problem import pose
from qdesk.experiments.runs.run import Run
from qdesk.experiments.tasks.hedging.listed import Leg, read_positions

PUT = "kind=put,strike=500,expiry=2024-06-14,quantity=-100,multiplier=100"
HALF_WIDTH = 0.05


class FixedBand:
    """An agent that stays within `HALF_WIDTH` shares of delta for each option."""

    def __init__(self, task):
        self.names = task.observation_names

    def predict(self, obs):
        seen = dict(zip(self.names, obs.T, strict=True))
        delta = 2 * seen["delta"] - 1
        return np.clip(2 * seen["holding"] - 1, delta - HALF_WIDTH, delta + HALF_WIDTH)[:, None], None


def untrained(preset="hedging-any", **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("qdesk.experiments.runs.problem.tune_baselines", lambda episodes: {})
        patch.setattr("qdesk.agents.pathwise.learner.Pathwise.check_task", lambda self, task: None)
        problem = pose(read_config(preset, settings))
    return Run(problem, FixedBand(problem.task()))


@pytest.fixture(scope="module")
def run():
    return untrained()


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    """Closes on New York's sessions, which end at 510 on Thursday 2024-05-16."""
    days = exchange_calendars.get_calendar("XNYS", start="2020-01-01", end="2024-05-16").sessions
    close = np.exp(np.random.default_rng(0).normal(0, 0.012, len(days)).cumsum())
    path = tmp_path_factory.mktemp("listed") / "prices.csv"
    pd.DataFrame({"Close": 510 * close / close[-1]}, days.rename("Date")).to_csv(path)
    return path


def black(kind, strike, days, volatility, spot=510.0, year=252, rate=0.0, dividend=0.0):
    years = days / year
    payoff = ql.PlainVanillaPayoff(ql.Option.Call if kind == "call" else ql.Option.Put, strike)
    forward = spot * np.exp((rate - dividend) * years)
    return ql.BlackCalculator(payoff, forward, volatility * years**0.5, np.exp(-rate * years))


def leg(kind, strike, quantity, days=20, volatility=0.2):
    return Leg(kind=kind, strike=strike, days=days, quantity=quantity, multiplier=100, volatility=volatility)


def test_greeks_of_several_legs_are_quantlibs(prices):
    run = untrained(**{"env.rate": 0.05, "env.dividend": 0.015})
    legs = [PUT + ",volatility=22%", "kind=C,strike=530,expiry=2024-07-19,quantity=30,multiplier=10,iv=0.15"]
    answer = act(run, -2000, data=prices, leg=legs)
    # Memorial Day, Juneteenth and 4 July are holidays.
    assert [each["days"] for each in answer["legs"]] == [20, 43]
    expected = dict.fromkeys(answer["greeks"], 0.0)
    for shares, terms in [(-10_000, ("put", 500, 20, 0.22)), (300, ("call", 530, 43, 0.15))]:
        option = black(*terms, rate=0.05, dividend=0.015)
        years = terms[2] / 252
        expected["value"] += shares * option.value()
        expected["delta"] += shares * option.delta(510)
        expected["gamma"] += shares * option.gamma(510)
        expected["vega"] += shares * option.vega(years) / 100
        expected["theta"] += shares * option.theta(510, years) / 252
    assert answer["greeks"] == pytest.approx(expected, rel=1e-8)
    assert answer["delta"] == pytest.approx(-expected["delta"])
    assert answer["baselines"]["delta"]["position"] == round(-expected["delta"])
    assert answer["baselines"]["no-hedge"] == {"trade": 2000, "position": 0}
    json.dumps(answer)


def test_a_leg_with_no_volatility_takes_the_files(run, prices):
    returns = np.log(pd.read_csv(prices)["Close"]).diff().tail(20)
    (valued,) = act(run, 0, data=prices, leg=[PUT])["legs"]
    assert valued["volatility"] == pytest.approx(returns.std() * 252**0.5, rel=0.05)


def test_legs_take_their_volatility_and_forward_from_a_chain(run, tmp_path):
    """The chain was priced at a dividend yield of 6%, which the run does not know."""
    priced = {
        (kind, strike): black(kind, strike, 20, 0.3 - (strike - 500) / 1000, year=250, dividend=0.06)
        for kind in ("call", "put")
        for strike in (500, 510, 520)
    }
    rows = [("2024-05-16", 510, "2024-06-14", *terms, each.value()) for terms, each in priced.items()]
    path = tmp_path / "chain.csv"
    pd.DataFrame(rows, columns=["date", "spot", "expiry", "type", "strike", "close"]).to_csv(
        path, index=False
    )
    question = {"data": path, "settings": {"exchange": "XNYS"}}
    answer = act(run, 0, leg=[PUT, PUT.replace("put,strike=500", "call,strike=520")], **question)
    held = [priced["put", 500], priced["call", 520]]
    assert [leg["volatility"] for leg in answer["legs"]] == pytest.approx([0.3, 0.28])
    assert answer["delta"] == pytest.approx(10_000 * sum(each.delta(510) for each in held))
    assert answer["greeks"]["theta"] == pytest.approx(-40 * sum(each.theta(510, 20 / 250) for each in held))
    with pytest.raises(ValueError, match="does not list the 505 put of 2024-06-14"):
        act(run, 0, leg=[PUT.replace("500", "505")], **question)


def test_a_leg_takes_its_volatility_from_the_last_day_of_a_surface(run, tmp_path):
    nodes = [(30, 0.9, 0.3), (30, 1.0, 0.2), (90, 0.9, 0.3), (90, 1.0, 0.2)]
    rows = [("2024-05-15", 490, days, moneyness, 0.5) for days, moneyness, _ in nodes]
    rows += [("2024-05-16", 500, *node) for node in nodes]
    path = tmp_path / "grid.csv"
    pd.DataFrame(rows, columns=["date", "spot", "days", "moneyness", "iv"]).to_csv(path, index=False)
    answer = act(run, 0, data=path, leg=[leg("put", 450, -1, volatility=None)])
    assert answer["legs"][0]["volatility"] == pytest.approx(0.3)


def test_a_market_that_never_closes_counts_every_day(run, tmp_path):
    days = pd.date_range(end="2024-05-16", periods=200, name="Date")
    close = np.exp(np.random.default_rng(0).normal(0, 0.02, 200).cumsum())
    pd.DataFrame({"Close": 510 * close / close[-1]}, days).to_csv(tmp_path / "coin.csv")
    answer = act(run, 0, data=tmp_path / "coin.csv", leg=[PUT + ",volatility=0.5"])
    assert answer["delta"] == pytest.approx(10_000 * black("put", 500, 29, 0.5, year=365).delta(510))


@pytest.mark.parametrize("size", [1, 10_000])
def test_the_trade_is_the_agents_in_whole_lots_at_any_size(run, size):
    book = [leg("put", 500, -size)]
    delta = 100 * size * black("put", 500, 20, 0.2, year=250).delta(510)
    edge = delta + HALF_WIDTH * 100 * size
    assert act(run, 0, prices=[510], leg=book)["trade"] == round(edge)
    assert act(run, 7, prices=[510], leg=book, lot=10)["trade"] == 10 * round((edge - 7) / 10)
    assert act(run, round(delta) + 0.5, prices=[510], leg=book)["trade"] == 0


@pytest.mark.parametrize(
    "book",
    [
        [leg("call", 510, -50), leg("put", 510, -50)],
        [leg("call", 500, -50), leg("call", 530, 50)],
        [leg("put", 480, 80, days=60, volatility=0.25), leg("call", 520, 20, days=10)],
    ],
    ids=["straddle", "spread", "two expiries"],
)
def test_a_book_gets_the_band_that_its_own_gamma_calls_for(run, book):
    answer = act(run, 9000, prices=[510], leg=book, cost_rate=0.002, relative_risk_aversion=300)
    aversion = 2 * 300 / (510 * 10_000)
    width = np.cbrt(1.5 * 0.002 * 510 * answer["greeks"]["gamma"] ** 2 / aversion)
    found = answer["baselines"]["whalley-wilmott"]["position"] - answer["delta"]
    is_one_option_and_shares = book[0].strike == book[1].strike
    assert found == pytest.approx(width, abs=1 if is_one_option_and_shares else 50)
    assert 0 < answer["position"] - answer["delta"] <= HALF_WIDTH * 10_000 + 1


def test_a_book_with_no_gamma_is_hedged_as_shares(run):
    answer = act(run, 0, prices=[510], leg=[leg("call", 500, 10), leg("put", 500, -10)])
    assert answer["delta"] == pytest.approx(-1000)
    assert answer["position"] == pytest.approx(-1000, abs=11)


def test_a_run_on_history_takes_its_volatility_from_it(run, prices):
    on_history = untrained(**{"data.file": prices})
    assert on_history.task().observation_names == run.task().observation_names
    answers = [act(each, 0, data=prices, leg=[PUT]) for each in (run, on_history)]
    assert answers[0]["trade"] == pytest.approx(answers[1]["trade"], abs=1)
    with pytest.raises(
        ValueError, match=r"volatility=0.9 is outside what this agent trained on, 0\.\d+ to 0\."
    ):
        act(on_history, 0, data=prices, leg=[PUT + ",volatility=0.9"])


def test_a_simulated_run_is_scored_on_history_at_its_volatility(run, prices):
    result = evaluate(run, data=prices, policies=("delta", "no-hedge"))
    assert "each episode's risk aversion" in result["objective"]
    assert result["policies"]["delta"]["std"] < 0.3 * result["policies"]["no-hedge"]["std"]


def test_the_answer_in_words(run, prices):
    text = answer_text(run, act(run, 0, data=prices, leg=[PUT + ",volatility=0.2"]))
    target = round(10_000 * black("put", 500, 20, 0.2).delta(510))
    assert text.startswith(f"Today: sell {-target - 500:,} shares")
    assert f"delta            would sell {-target:,} shares" in text
    assert "short 100 x 100 put, strike 500, expiry 2024-06-14, 20 trading days left" in text


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("500", "250", {}, "the 250 put of 2024-06-14: moneyness=0.4902 is outside what this agent trained"),
        ("2024-06-14", "2026-06-19", {}, r"expiry=5\d\d is outside what this agent trained on, 1 to 260"),
        ("2024-06-14", "2024-05-16", {}, "has expired"),
        ("2024-06-14", "06/07/2024", {}, "expiry"),
        ("put", "put,volatility=20", {}, "volatility=20 is outside"),
        ("put", "digital-put", {}, "kind"),
        (",multiplier=100", "", {}, "has no multiplier"),
        ("-100", "-1,000", {}, "no thousands separator"),
        ("-100", "0", {}, "the book is empty"),
        ("", "", {"cost_rate": 0.05}, "cost_rate=0.05 is outside"),
        ("", "", {"step": 3}, "--step is not for listed options"),
        ("", "", {"position": 20_000}, "position=20000 is outside"),
    ],
)
def test_a_position_that_the_agent_has_not_met_is_refused(run, prices, old, new, options, message):
    with pytest.raises(ValueError, match=message):
        act(run, data=prices, leg=[PUT.replace(old, new)], **{"position": 0} | options)


def test_a_run_must_have_drawn_what_is_asked_of_it(run):
    book = [leg("put", 500, -1)]
    with pytest.raises(ValueError, match="trained on one moneyness"):
        act(untrained("hedging"), 0, prices=[510], leg=book)
    with pytest.raises(ValueError, match="kind=put is outside what this agent trained on, call"):
        act(untrained(**{"env.draw.kind": ["call"]}), 0, prices=[510], leg=book)
    with pytest.raises(ValueError, match="say which with --leg"):
        act(run, 0, prices=[510])
    with pytest.raises(ValueError, match="has no volatility"):
        act(run, 0, prices=[510], date="2024-05-16", leg=[PUT])


@pytest.mark.parametrize(
    "text",
    [
        "kind,strike,expiry,quantity,multiplier,volatility\n"
        "put,500,2024-06-14,-1200,100,0.185\ncall,520.5,2024-09-20,40,100,\n",
        "My account\n\nSymbol;Put/Call;Strike Price;Expiration Date;Side;Qty;Mult;IV\n"
        "SPY 240920C;C;520,5;20.09.2024;Long;40;100;\nSPY240614P;P;500,0;14.06.2024;Short;1200;100;18,5%\n",
        "\ufeffRight,Strike,Expiry,Days,Position,Multiplier,Implied Vol. %\r\n"
        'PUT,$500.00,"Jun 14, 2024",29,"-1,200",100,18.5\r\nCALL,$520.50,"Sep 20, 2024",127,40,100,N/A\r\n',
        "type\tstrike\texpiry\tcontracts\tmultiplier\tiv\nP\t500\t20240614\t-1200\t100\t0.185\n"
        "C\t520.5\t20240920\t40\t100\t\n",
        "Symbol,Type,Strike,Expiry,Qty,Mult,IV\nSPY,Stock,,,300,,\nSPY,Put,500,6/14/2024,(1200),100,18.5\n"
        "SPY,Call,520.5,9/20/2024,40,100,\nTotal,,,,-860,,\n,,,,,,\nPrices are delayed\n",
        "Symbol,Quantity,Multiplier,IV %\nSPY   240614P00500000,-1200,100,0.185\nSPY,300,,\n"
        "SPY240920C00520500,40,100,\n",
    ],
    ids=["plain", "european", "broker", "tabs", "shares and a total", "symbols alone"],
)
def test_positions_files_as_people_save_them(text, tmp_path):
    (tmp_path / "book.csv").write_bytes(text.encode())
    legs = read_positions(tmp_path / "book.csv", shares=300)
    assert sorted(legs, key=lambda leg: leg.strike) == [
        Leg(kind="put", strike=500, expiry="2024-06-14", quantity=-1200, multiplier=100, volatility=0.185),
        Leg(kind="call", strike=520.5, expiry="2024-09-20", quantity=40, multiplier=100),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind,strike,quantity\nput,500,-1\n", "no column for the expiry"),
        ("kind,strike,expiry,quantity\nput,500,06/07/2024,-1\n", "dayfirst"),
        ("kind,strike,expiry,quantity\nput,,2024-06-14,-1\ncall,5,2024-06-14,1\n", "strike is required"),
        ("kind,strike,expiry,quantity\nput,500,2024-06-14,-1\ncall,510,,1\n", "line 3"),
        ("kind,strike,expiry,quantity\nput,500,TBD,-1\ncall,510,2024-06-14,1\n", "line 2: 'TBD'"),
        ("kind,strike,expiry,quantity\nstock,,,-300\ncall,510,2024-06-14,1\n", "holds -300 shares"),
        ("kind,strike,expiry,quantity\nfuture,500,2024-06-14,1\n", "neither a call nor a put"),
        ("kind,strike,expiry,quantity\nput,500,2024-06-14,-1,200\n", "more fields than the header"),
        ("kind,strike,expiry,quantity,side\nput,500,2024-06-14,-1,long\n", "agree with the quantity"),
        (
            "root,kind,strike,expiry,qty\nSPY,put,500,2024-06-14,-1\nQQQ,put,440,2024-06-14,1\n",
            "SPY and on QQQ",
        ),
    ],
)
def test_a_doubtful_positions_file_is_refused(text, message, tmp_path):
    (tmp_path / "book.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_positions(tmp_path / "book.csv")
