"""Prices and Greeks against QuantLib and published values."""

import itertools

import numpy as np
import pytest
import QuantLib as ql
from scipy.special import ndtr

from qdesk.envs import Clock
from qdesk.envs.instruments import European
from qdesk.envs.instruments.black_scholes import european
from qdesk.envs.instruments.reflection import knock_out
from qdesk.envs.markets import SABR, Heston, Merton

TODAY, YEAR = ql.Date(4, 1, 2027), ql.Actual360()
ql.Settings.instance().evaluationDate = TODAY
STRIKES, DAYS = (20, 80, 99, 100, 101, 125, 400), (1, 7, 90, 720)
KIND = {1: ql.Option.Call, -1: ql.Option.Put}
FELLER_FAILS = Heston(
    reversion=1.5768, long_variance=0.0398, vol_of_vol=0.5751, correlation=-0.5711, variance=0.0175
)


def curve(rate):
    return ql.YieldTermStructureHandle(ql.FlatForward(TODAY, rate, YEAR))


def process(spot, volatility, rate, dividend):
    surface = ql.BlackVolTermStructureHandle(ql.BlackConstantVol(TODAY, ql.NullCalendar(), volatility, YEAR))
    return ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(spot)), curve(dividend), curve(rate), surface
    )


def quote_under(model, *terms, volatility=None, **payoff):
    return model.option_quote(European(100.0, *terms, **payoff), volatility, Clock(1, 1))


def priced(payoff, days, engine):
    option = ql.VanillaOption(payoff, ql.EuropeanExercise(TODAY + days))
    option.setPricingEngine(engine)
    return option


def slopes(price, spot, step):
    far_down, down, here, up, far_up = (price(spot + k * step) for k in range(-2, 3))
    delta = (8 * (up - down) - far_up + far_down) / (12 * step)
    return here, delta, (16 * (up + down) - far_up - far_down - 30 * here) / (12 * step**2)


@pytest.mark.parametrize("sign, digital", list(itertools.product((1, -1), (False, True))))
def test_european_prices_and_greeks(sign, digital):
    for strike, days, volatility in itertools.product(STRIKES, DAYS, (0.05, 0.2, 0.9)):
        payoff = (
            ql.CashOrNothingPayoff(KIND[sign], strike, 1)
            if digital
            else ql.PlainVanillaPayoff(KIND[sign], strike)
        )
        option = priced(payoff, days, ql.AnalyticEuropeanEngine(process(100, volatility, 0.05, 0.02)))
        quote = european(100.0, strike, days / 360, volatility, 0.05, 0.02, sign=sign, digital=digital)
        vega = quote.gamma * 100**2 * volatility * days / 360
        assert np.ravel([*quote, vega]) == pytest.approx(
            [option.NPV(), option.delta(), option.gamma(), option.vega()], abs=1e-8
        )


def test_the_normal_distribution_is_exact_to_rounding():
    d2 = np.linspace(-40, 40, 4001)
    assert european(np.exp(d2 + 0.5), 1.0, 1.0, 1.0, digital=True).value == pytest.approx(ndtr(d2), abs=1e-14)


@pytest.mark.parametrize("years, volatility", [(0, 0.2), (1, 0), (0, 0)])
def test_no_time_or_no_volatility_leaves_the_payoff(years, volatility):
    spot = np.array([50, 100, 150.0])
    call, put = (european(spot, 100, years, volatility, sign=sign) for sign in (1, -1))
    assert call.value == pytest.approx([0, 0, 50]) and put.value == pytest.approx([50, 0, 0])
    assert call.delta == pytest.approx([0, 0.5, 1]) and not call.gamma.any()
    assert european(spot, 100, years, volatility, digital=True).value.tolist() == [0, 0, 1]


def test_put_call_parity():
    spot = np.linspace(1, 300, 50)
    call, put = (european(spot, 90, 0.7, 0.3, 0.04, 0.01, sign=sign).value for sign in (1, -1))
    assert call - put == pytest.approx(spot * np.exp(-0.007) - 90 * np.exp(-0.028), abs=1e-11)


@pytest.mark.parametrize("sign, down, rebate", list(itertools.product((1, -1), (True, False), (0, 3))))
def test_knock_outs(sign, down, rebate):
    barrier = 93 if down else 108
    for strike, days in itertools.product(STRIKES, DAYS[1:]):

        def theirs(spot, strike=strike, days=days):
            way, payoff = (
                ql.Barrier.DownOut if down else ql.Barrier.UpOut,
                ql.PlainVanillaPayoff(KIND[sign], strike),
            )
            option = ql.BarrierOption(way, barrier, rebate, payoff, ql.EuropeanExercise(TODAY + days))
            option.setPricingEngine(ql.AnalyticBarrierEngine(process(spot, 0.25, 0.08, 0.04)))
            return option.NPV()

        quote = knock_out(
            100.0, strike, barrier, days / 360, 0.25, 0.08, 0.04, down=down, sign=sign, rebate=rebate
        )
        assert np.ravel(quote) == pytest.approx(slopes(theirs, 100, 0.02), abs=1e-8)


def test_published_prices():
    merton = Merton(volatility=0.15, intensity=0.1, jump_mean=-0.9, jump_std=0.45)
    assert quote_under(merton, 100, 0.25, 0.05).value == pytest.approx(4.3912457, abs=1e-7)
    assert 120 * european(100.0, 120, 0.1, 0.2, 0.05, digital=True).value == pytest.approx(
        0.2733064965, abs=1e-9
    )
    assert knock_out(100.0, 100, 95, 0.5, 0.25, 0.08, 0.04, down=True, rebate=3).value == pytest.approx(
        6.792437, abs=1e-6
    )
    assert european(49.0, 50, 20 / 52, 0.2, 0.05).value == pytest.approx(2.4005, abs=1e-4)
    for years, price in ((1, 5.7851554), (10, 22.3189458)):
        assert quote_under(FELLER_FAILS, 100, years, volatility=0.0175**0.5).value == pytest.approx(
            price, abs=0.01
        )


def test_merton_against_bates_with_steady_variance():
    model = Merton(volatility=0.2, intensity=3, jump_mean=-0.1, jump_std=0.15)
    for strike, days in itertools.product(STRIKES, (30, 360)):

        def theirs(spot, strike=strike, days=days):
            bates = ql.BatesProcess(
                curve(0.03),
                curve(0.01),
                ql.QuoteHandle(ql.SimpleQuote(spot)),
                0.04,
                1,
                0.04,
                1e-4,
                0,
                3,
                -0.1,
                0.15,
            )
            return priced(
                ql.PlainVanillaPayoff(ql.Option.Put, strike), days, ql.BatesEngine(ql.BatesModel(bates), 192)
            ).NPV()

        quote = quote_under(model, strike, days / 360, 0.03, 0.01, sign=-1)
        assert np.ravel(quote) == pytest.approx(slopes(theirs, 100, 0.1), abs=1e-5)


@pytest.mark.parametrize(
    "model", [FELLER_FAILS, Heston(), Heston(vol_of_vol=1.0, reversion=0.5, correlation=-0.9)]
)
@pytest.mark.parametrize("longest", [30, 360])
def test_tabulated_heston_marks(model, longest):
    days, strikes = np.array([longest, longest // 3, 7, 1, 0]), np.array([50, 85, 97, 100, 102, 110, 200.0])
    for volatility in (0.04, 0.13, 0.21, 0.45):
        ours, digital = (
            quote_under(model, strikes, days[:, None] / 360, 0.03, 0.01, volatility=volatility, digital=d)
            for d in (False, True)
        )
        assert ours.value[-1] == pytest.approx(np.maximum(100 - strikes, 0))

        def theirs(spot, strike, day, volatility=volatility):
            terms = (volatility**2, model.reversion, model.long_variance, model.vol_of_vol, model.correlation)
            heston = ql.HestonModel(
                ql.HestonProcess(curve(0.03), curve(0.01), ql.QuoteHandle(ql.SimpleQuote(spot)), *terms)
            )
            return priced(
                ql.PlainVanillaPayoff(ql.Option.Call, strike),
                int(day),
                ql.AnalyticHestonEngine(heston, 1e-9, 100_000),
            ).NPV()

        for (i, day), (j, strike) in itertools.product(enumerate(days[:-1]), enumerate(strikes)):
            value, delta, gamma = slopes(lambda spot, k=strike, d=day: theirs(spot, k, d), 100, 0.02)
            assert ours.value[i, j] == pytest.approx(value, abs=1e-4 * 100)
            assert ours.delta[i, j] == pytest.approx(delta, abs=0.01)
            assert ours.gamma[i, j] == pytest.approx(gamma, abs=0.005, rel=0.1)
            assert digital.value[i, j] == pytest.approx((100 * delta - value) / strike, abs=0.01)


@pytest.mark.parametrize("beta", [1, 0.5])
def test_sabr_implied_volatility(beta):
    model = SABR(beta=beta)
    for strike, years in itertools.product(STRIKES, (0.01, 1)):
        theirs = ql.sabrVolatility(strike, 100.0, years, 0.25 * 100 ** (1 - beta), beta, 0.6, -0.4)
        assert model.implied_volatility(np.array(100.0), strike, years, 0.25) == pytest.approx(
            theirs, abs=1e-8
        )
