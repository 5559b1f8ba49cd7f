"""The fixed problems of the bench. They are chosen for coverage, and no default may be tuned on them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from ...storage.config import unknown
from .problems import BenchProblem, hedging, liquidation

SUITE_VERSION = 1
"""Scores compare only within a version, so any change to a problem, or to how they are drawn, raises it."""

_CVAR95 = {"kind": "cvar", "level": 0.95}
_CVAR99 = {"kind": "cvar", "level": 0.99}
_INDEX_BOOK = {
    "spot": 5000,
    "cost_rate": 0.0002,
    "risk_aversion": 1e-6,
    "book": [
        {"kind": "call", "strike": 5100, "quantity": -20_000, "days": 10},
        {"kind": "call", "strike": 5000, "quantity": 10_000, "days": 10},
        {"kind": "put", "strike": 4800, "quantity": -30_000, "days": 40},
        {"kind": "put", "strike": 4600, "quantity": 30_000, "days": 40},
    ],
}
_BUEHLER_HESTON = {"kind": "heston", "drift": 0, "reversion": 1, "vol_of_vol": 2, "correlation": -0.7}
_SIGNAL = {"kind": "signal", "strength": 0.01, "half_life": 2}
_BY_VOLUME = {"market": "volume", "days": 1, "steps": 13, "impact_scale": "volume", "impact_exponent": 0.5}

_HEDGING = [
    hedging("call", "a short call at 10 bp"),
    hedging("costly", "a short call at 1%: Cao, Chen, Hull and Poulos's case", cost_rate=0.01),
    hedging("mean-std", "the same on mean + 1.5 s.d.", cost_rate=0.01, objective="mean-std"),
    hedging(
        "pfhedge",
        "pfhedge's expected shortfall, at a spot of 1",
        spot=1,
        drift=0,
        days=21,
        steps=21,
        cost_rate=0.01,
        unwind=False,
        objective=_CVAR95,
        risk_aversion=100,
    ),
    hedging("cvar99", "a short call under CVaR99", objective=_CVAR99),
    hedging("entropic", "a short call under entropic risk", objective="entropic", risk_aversion=0.5),
    hedging("four-legs", "calls and puts of two expiries at a spot of 5,000", **_INDEX_BOOK),
    hedging("four-legs-cvar95", "the same under CVaR95", **_INDEX_BOOK, objective=_CVAR95),
    hedging("merton", "jumps", market="merton"),
    hedging("merton-cvar95", "jumps under CVaR95", market="merton", objective=_CVAR95),
    hedging("heston", "Heston's stochastic volatility", market="heston"),
    hedging(
        "heston-option",
        "Heston, with a 40-day call as a second hedge",
        market="heston",
        hedge_option={"kind": "call", "days": 40},
    ),
    hedging(
        "buehler",
        "Buehler et al.'s Heston under CVaR50, with a free 60-day hedge option",
        market=_BUEHLER_HESTON,
        days=30,
        steps=30,
        days_per_year=365,
        unwind=False,
        hedge_option={"kind": "call", "days": 60},
        option_cost_rate=0,
        objective={"kind": "cvar", "level": 0.5},
    ),
    hedging(
        "gamma-option",
        "a short straddle with a hedge option, at constant volatility",
        book=["call", "put"],
        hedge_option={"kind": "call", "days": 30},
    ),
    hedging("sabr", "SABR's stochastic volatility", market="sabr"),
    hedging("garch", "clustered volatility", market="garch"),
    hedging(
        "mismarked",
        "marked at 20% while prices move at 30%",
        market={"kind": "gbm", "volatility": 0.3},
        volatility=0.2,
    ),
    hedging("5-steps", "weekly trades for five weeks", days=25, steps=5),
    hedging(
        "60-steps",
        "60 days at 1% on mean + 1.5 s.d.",
        days=60,
        steps=60,
        cost_rate=0.01,
        objective="mean-std",
    ),
    hedging("250-steps", "daily trades for a year", days=250, steps=250),
    hedging(
        "up-and-out", "a call that dies 10% up", book={"kind": "call", "barrier": 1.1, "knock_out": "up"}
    ),
    hedging(
        "down-and-out", "a put that dies 7% down", book={"kind": "put", "barrier": 0.93, "knock_out": "down"}
    ),
    hedging("digital", "ten short digital calls", book={"kind": "digital-call", "quantity": -10}),
    hedging(
        "long-gamma",
        "a long straddle",
        book=[{"kind": "call", "quantity": 1}, {"kind": "put", "quantity": 1}],
    ),
    hedging(
        "far-put",
        "a put 10% out of the money at 40% volatility, with rates and dividends",
        book={"kind": "put", "moneyness": 0.9},
        volatility=0.4,
        rate=0.05,
        dividend=0.02,
    ),
    hedging("fixed-cost", "a fee for each trade", fixed_cost=0.02),
    hedging("quadratic-cost", "a cost that grows with the square of the trade", quadratic_cost=0.02),
    hedging(
        "lots",
        "calls on 500 shares, hedged in lots of 100",
        book={"kind": "call", "quantity": -500},
        lot_size=100,
        risk_aversion=0.002,
    ),
    hedging("limits", "a hedge limited to 0.6 shares", position_limits=[0, 0.6]),
]

_LIQUIDATION = [
    liquidation("linear", "Almgren and Chriss's example"),
    liquidation("neutral", "no risk aversion", risk_aversion=0),
    liquidation("urgent", "a hundred times the risk aversion", risk_aversion=1e-4),
    liquidation("390-steps", "each minute of one day", days=1, steps=390),
    liquidation("signal", "a signal that predicts the price", market=_SIGNAL, risk_aversion=1e-7),
    liquidation(
        "fast-signal",
        "buying on a strong signal that fades in half a day",
        market={"kind": "signal", "strength": 0.03, "half_life": 0.5},
        side="buy",
        risk_aversion=0,
    ),
    liquidation(
        "regimes",
        "hidden liquidity regimes, seen through PCA and K-means",
        features={"components": 3, "regimes": 2},
        market="regimes",
        risk_aversion=0,
    ),
    liquidation("raw-regimes", "the same, seen as eight raw indicators", market="regimes", risk_aversion=0),
    liquidation(
        "stress",
        "a stressed regime with twice the volatility",
        market={"kind": "regimes", "volatility": [1, 2], "indicators": 2},
    ),
    liquidation("transient", "transient impact beside temporary", transient_impact=2e-6),
    liquidation(
        "obizhaeva-wang",
        "transient impact alone",
        transient_impact=2e-6,
        temporary_impact=0,
        risk_aversion=0,
    ),
    liquidation("cap", "at most 6% of a random volume", market="volume", participation_cap=0.06),
    liquidation(
        "cap-block",
        "a tight cap, with the remainder crossed as a block",
        market="volume",
        participation_cap=0.045,
        remainder="block",
    ),
    liquidation("square-root", "impact with the power 0.5", impact_exponent=0.5, temporary_impact=1e-3),
    liquidation("convex", "impact with the power 1.5", impact_exponent=1.5, temporary_impact=5e-9),
    liquidation(
        "volume", "square-root impact on a random volume", **_BY_VOLUME, temporary_impact=1, risk_aversion=0
    ),
    liquidation("buy-drift", "buying into a rising price", side="buy", drift=0.2, risk_aversion=1e-7),
    liquidation("lots", "twenty lots", lot_size=50_000),
    liquidation(
        "geometric",
        "geometric prices, with a fee",
        market={"kind": "gbm", "spot": 50, "volatility": 0.3},
        fee_rate=0.0005,
    ),
    liquidation(
        "small",
        "2,000 shares of a stock at 400",
        shares=2000,
        spot=400,
        volatility=6,
        days=1,
        steps=13,
        half_spread=0.02,
        temporary_impact=1e-4,
        permanent_impact=1e-5,
        risk_aversion=2e-5,
    ),
    liquidation("mean-std", "mean + 1.5 s.d. of the shortfall", objective="mean-std"),
    liquidation("cvar95", "the shortfall's CVaR95", objective=_CVAR95),
    liquidation("entropic", "the shortfall's entropic risk", objective="entropic"),
    liquidation("signal-cvar95", "a signal under CVaR95", market=_SIGNAL, objective=_CVAR95),
]

SUITE = {problem.name: problem for problem in _HEDGING + _LIQUIDATION}


def select(patterns: Iterable[str]) -> list[BenchProblem]:
    """The suite's problems that match any of the names, in which `*` stands for any text."""
    chosen: set[str] = set()
    for pattern in patterns:
        matches = [name for name in SUITE if fnmatchcase(name, pattern)]
        if not matches:
            raise ValueError(unknown("problem", pattern, SUITE))
        chosen.update(matches)
    return [problem for name, problem in SUITE.items() if name in chosen]
