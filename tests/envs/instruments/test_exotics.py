"""Path-dependent marks against QuantLib, and against payoffs worked out on separately simulated paths."""

import numpy as np
import pytest
import QuantLib as ql

from qdesk.envs import Clock, Hedging
from qdesk.envs.instruments import Payoff, as_instrument
from qdesk.envs.instruments.marks import Marker
from qdesk.envs.markets import GARCH, SABR, Heston, Paths, RoughBergomi, draw
from qdesk.envs.testing import check_task

CLOCK = Clock(20, 60, 360)
YEARS = 60 / 360
RATE = 0.06
DIVIDEND = 0.02
VOLATILITY = 0.3
TODAY = ql.Date(4, 1, 2027)


def average_put(path):
    return np.maximum(101 - path[1:].mean(axis=0), 0)


CASES = {
    "asian-call": (
        {"kind": "asian-call", "moneyness": 0.98},
        lambda path: np.maximum(path[1:].mean(axis=0) - 98, 0),
    ),
    "asian-put": ({"kind": "asian-put", "strike": 101}, average_put),
    "lookback-call": (
        {"kind": "lookback-call", "moneyness": 1.03},
        lambda path: np.maximum(path.max(axis=0) - 103, 0),
    ),
    "lookback-put": ({"kind": "lookback-put"}, lambda path: 100 - path.min(axis=0)),
    "floating-call": ({"kind": "lookback-call", "floating": True}, lambda path: path[-1] - path.min(axis=0)),
    "floating-put": ({"kind": "lookback-put", "floating": True}, lambda path: path.max(axis=0) - path[-1]),
    "forward-start": (
        {"kind": "forward-start-put", "start_days": 30, "moneyness": 1.02},
        lambda path: np.maximum(1.02 * path[10] - path[-1], 0),
    ),
    "knock-in": (
        {"kind": "put", "barrier": 0.9, "knock_in": "down"},
        lambda path: np.maximum(100 - path[-1], 0) * (path.min(axis=0) <= 90),
    ),
    "variance-swap": (
        {"kind": "variance-swap"},
        lambda path: (np.diff(np.log(path), axis=0) ** 2).sum(axis=0) / YEARS,
    ),
    "own": (Payoff(function=average_put), average_put),
}


def simulated(past, episodes, carry=RATE - DIVIDEND):
    """Risk-neutral paths that all begin with the prices `past`."""
    dt = CLOCK.step_years
    shocks = np.random.default_rng(5).standard_normal((CLOCK.steps + 1 - len(past), episodes // 2))
    moves = (carry - VOLATILITY**2 / 2) * dt + VOLATILITY * dt**0.5 * np.hstack([shocks, -shocks])
    return np.vstack([np.tile(np.c_[past], episodes), past[-1] * np.exp(moves.cumsum(axis=0))])


def marks(leg, path, clock=CLOCK, rate=RATE, **bump):
    tape = {"price": path, "mark_volatility": np.array([[VOLATILITY]])}
    return Marker(clock, rate, DIVIDEND).mark(as_instrument(leg), tape, **bump).quote


@pytest.mark.parametrize("rate", [RATE, DIVIDEND])
@pytest.mark.parametrize("past", [[100.0], [100.0, 103, 107, 102, 98, 95, 97, 99]])
@pytest.mark.parametrize("case", CASES)
def test_a_mark_is_the_discounted_mean_payoff_from_there(case, past, rate):
    leg, pays = CASES[case]
    path = simulated(past, 60_000, rate - DIVIDEND)
    paid = pays(path) * np.exp(-rate * YEARS)
    value = marks(leg, path[:, :50], rate=rate).value
    assert value[-1] == pytest.approx(paid[:50], abs=1e-8)
    assert value[len(past) - 1, 0] == pytest.approx(paid.mean(), rel=0.04 if case == "own" else 0.02)


@pytest.mark.parametrize("case", CASES)
def test_greeks_are_the_slopes_of_the_mark(case):
    leg, _ = CASES[case]
    path = simulated([100.0], 40)
    bump = 0.002
    down, now, up = (marks(leg, path, move=move) for move in (-bump, 0.0, bump))
    discount = np.exp(-RATE * CLOCK.years)
    slope = (up.value - down.value) / (2 * bump) / discount
    assert now.delta[:-1] == pytest.approx(slope[:-1], abs=1e-4)
    assert now.gamma[:-1] == pytest.approx(((up.delta - down.delta) / (2 * bump))[:-1], rel=1e-3, abs=1e-7)


def test_regression_finds_the_marks_and_deltas_of_a_known_payoff():
    path = simulated([100.0], 2000)
    fitted = marks(CASES["own"][0], path)
    known = marks(CASES["asian-put"][0], path)
    assert np.std(fitted.value - known.value) < 0.02 * known.value[0, 0]
    assert np.std(fitted.delta - known.delta) < 0.03


def process():
    ql.Settings.instance().evaluationDate = TODAY
    rate, dividend = (
        ql.YieldTermStructureHandle(ql.FlatForward(TODAY, each, ql.Actual360())) for each in (RATE, DIVIDEND)
    )
    surface = ql.BlackConstantVol(TODAY, ql.NullCalendar(), VOLATILITY, ql.Actual360())
    spot = ql.QuoteHandle(ql.SimpleQuote(100))
    return ql.BlackScholesMertonProcess(spot, dividend, rate, ql.BlackVolTermStructureHandle(surface))


def test_prices_agree_with_quantlib():
    """Its barriers and lookbacks are watched continuously, so ours are given very many steps."""
    call = ql.PlainVanillaPayoff(ql.Option.Call, 103)
    expiry = ql.EuropeanExercise(TODAY + 60)
    fixings = [TODAY + day for day in range(3, 61, 3)]
    often = Clock(1_000_000, 60, 360)
    cases = [
        (
            {"kind": "asian-call"},
            CLOCK,
            ql.DiscreteAveragingAsianOption(ql.Average.Arithmetic, 0.0, 0, fixings, call, expiry),
            ql.TurnbullWakemanAsianEngine,
        ),
        (
            {"kind": "lookback-call"},
            often,
            ql.ContinuousFixedLookbackOption(100, call, expiry),
            ql.AnalyticContinuousFixedLookbackEngine,
        ),
        (
            {"barrier": 95, "knock_in": "down"},
            often,
            ql.BarrierOption(ql.Barrier.DownIn, 95, 0, call, expiry),
            ql.AnalyticBarrierEngine,
        ),
    ]
    flat = {"price": np.full((CLOCK.steps + 1, 1), 100.0), "mark_volatility": np.array([[VOLATILITY]])}
    for leg, clock, option, engine in cases:
        option.setPricingEngine(engine(process()))
        market = Marker(CLOCK, RATE, DIVIDEND).valuation(flat, CLOCK.steps)
        watched = type(market)(**vars(market) | {"clock": clock})
        value = as_instrument(leg | {"strike": 103}).quote(watched).value[0, 0]
        assert value == pytest.approx(option.NPV(), rel=0.004), leg


@pytest.mark.parametrize("accrues", ["returns", "volatility"])
@pytest.mark.parametrize(
    "model",
    [Heston(drift=0, variance=0.09), SABR(drift=0, vol_of_vol=1), GARCH(drift=0), RoughBergomi(drift=0)],
    ids=lambda model: model.kind,
)
def test_a_variance_swap_earns_nothing_on_average_at_high_or_low_volatility(model, accrues):
    tape = draw(model, CLOCK, 20_000, np.random.default_rng(1))
    swap = as_instrument({"kind": "variance-swap", "accrues": accrues})
    marked = tape | {"mark_volatility": tape["volatility"]}
    value = Marker(CLOCK, 0, 0, model).mark(swap, marked).quote.value
    is_high = value[8] > np.median(value[8])
    gain = value[-1] - value[8]
    for gains in (value[-1] - value[0], gain[is_high], gain[~is_high]):
        assert abs(gains.mean()) < 4 * gains.std() / gains.size**0.5 + 0.01 * value[0, 0]


def test_rough_bergomi_agrees_with_an_exact_simulation():
    """The other one draws Y and Z together, by a Cholesky factor of their covariances."""
    from scipy.special import hyp2f1

    model = RoughBergomi(drift=0)
    hurst = model.hurst
    power = hurst + 0.5
    times = CLOCK.years[1:]
    early = np.minimum(times, times.T)
    late = np.maximum(times, times.T)
    rough = 2 * hurst / power * early**power * late ** (hurst - 0.5)
    rough *= hyp2f1(0.5 - hurst, 1, hurst + 1.5, early / late)
    cross = (2 * hurst) ** 0.5 / power * (times**power - (times - early) ** power)
    rng = np.random.default_rng(2)
    factor = np.linalg.cholesky(np.block([[rough, cross], [cross.T, early]]))
    driver, brownian = np.split(factor @ rng.standard_normal((40, 100_000)), 2)
    variance = 0.04 * np.exp(1.9 * driver - 1.9**2 * times ** (2 * hurst) / 2)
    variance = np.insert(variance[:-1], 0, 0.04, axis=0)
    other = CLOCK.step_years**0.5 * rng.standard_normal(variance.shape)
    noise = -0.7 * np.diff(brownian, axis=0, prepend=0) + 0.51**0.5 * other
    exact = 100 * np.exp((variance**0.5 * noise - variance * CLOCK.step_years / 2).sum(axis=0))

    ours = draw(model, CLOCK, 100_000, rng)["price"][-1]
    for strike, sign in ((90, -1), (100, 1), (108, 1)):
        paid, expected = (np.maximum(sign * (price - strike), 0) for price in (ours, exact))
        assert paid.mean() == pytest.approx(expected.mean(), abs=5 * expected.std() / len(exact) ** 0.5)


def test_rough_bergomi_marks_an_option_at_its_forward_variance():
    task = Hedging(market="rough-bergomi", book={"days": 40})
    tape = task.sample(50, np.random.default_rng(0))
    swap = as_instrument({"kind": "variance-swap", "accrues": "volatility", "days": 40})
    accrued = (tape["volatility"][:10] ** 2).sum(axis=0)
    forward = (40 * task.marker.mark(swap, tape).quote.value[10] - accrued) / 30
    expected = [
        ql.blackFormula(ql.Option.Call, 100, spot, (variance * 30 / 250) ** 0.5)
        for spot, variance in zip(tape["price"][10], forward, strict=True)
    ]
    assert tape["liability"][10] == pytest.approx(expected)


@pytest.mark.parametrize("market", ["gbm", "rough-bergomi"])
def test_a_book_of_them_all_conforms(market):
    book = [leg for name, (leg, _) in CASES.items() if name != "own" or market == "gbm"]
    check_task(Hedging(book=book, market=market, days=60))


def test_a_relative_payoff_scales_with_the_first_price():
    path = simulated([100.0], 10) * np.arange(1, 11)
    relative = Payoff(function=lambda path: average_put(100 * path) / 100, relative=True)
    value = marks(relative, path).value
    assert value[0] == pytest.approx(marks(CASES["own"][0], path[:, :1]).value[0] * np.arange(1, 11), 1e-3)
    with pytest.raises(ValueError, match="relative=True"):
        marks(CASES["own"][0], path)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"book": {"kind": "forward-start-call", "start_days": 2.5}}, "between steps"),
        ({"book": {"kind": "forward-start-call", "start_days": 20}}, "before the option's expiry"),
        ({"book": {"kind": "lookback-put", "floating": True, "strike": 100}}, "give it none"),
        ({"book": {"knock_in": "up"}}, "barrier is required"),
        ({"book": {"kind": "asian-call", "strike": 1}}, "out of reach"),
        ({"book": Payoff(function=lambda path: path.mean())}, "one finite number for each episode"),
        (
            {
                "book": {"kind": "variance-swap", "accrues": "volatility"},
                "market": Paths(np.full((2, 21), 100.0)),
            },
            "volatility column",
        ),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(ValueError, match=words):
        Hedging(**settings)
