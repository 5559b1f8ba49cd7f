"""Problems drawn at random: to tune an agent on, and to check that it holds where nobody has looked."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ...agents.streams import stream
from ...envs import Hedging, Liquidation
from ...storage.envelope import Document
from .problems import BenchProblem

Choice = TypeVar("Choice")

MAX_DRAWN = 500
"""Each problem keeps megabytes of outcomes in memory."""
DAYS_PER_YEAR = 250
STEPS = (5, 10, 20, 20, 30, 60)
OBJECTIVES = ("mean-variance", "mean-variance", "mean-variance", "mean-std", "cvar")
"""A kind that is repeated, here and below, is drawn more often."""


def draw_problems(count: int, seed: int = 0) -> list[BenchProblem]:
    """Hedging and liquidation problems in turn. A larger `count` with the same `seed` adds to the list."""
    if not 0 <= count <= MAX_DRAWN:
        raise ValueError(f"the number of drawn problems must be from 0 to {MAX_DRAWN:,}, not {count}")
    if seed < 0:
        raise ValueError(f"the seed of drawn problems must be from 0 up, not {seed}")
    problems = []
    for index in range(count):
        dice = _Dice(np.random.default_rng(stream(seed, index)))
        task, draw = ("liquidation", _liquidation) if index % 2 else ("hedging", _hedging)
        env, traits = draw(dice)
        description = ", ".join([*traits, env["objective"]["kind"], f"{env['steps']} steps"])
        problems.append(BenchProblem(f"drawn-{seed}-{index}-{task}", description, env))
    return problems


class _Dice:
    """Draws made from uniform numbers alone, the part of NumPy's streams that its releases leave as it is."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, choices: Sequence[Choice]) -> Choice:
        return choices[int(self.rng.random() * len(choices))]

    def between(self, low: float, high: float) -> float:
        return _rounded(low + (high - low) * self.rng.random())

    def scale(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return _rounded(low * (high / low) ** self.rng.random())


def _rounded(value: float) -> float:
    """Three figures read well, and hide the last bit, in which machines differ."""
    return float(f"{value:.3g}")


def _objective(dice: _Dice) -> Document:
    kind = dice.pick(OBJECTIVES)
    if kind == "mean-std":
        return {"kind": kind, "weight": dice.between(0.5, 2.5)}
    if kind == "cvar":
        return {"kind": kind, "level": dice.pick((0.5, 0.9, 0.95))}
    return {"kind": kind}


def _hedging(dice: _Dice) -> tuple[Document, list[str]]:
    """An env's settings, and words for what is special in them."""
    spot = dice.scale(1, 5000)
    volatility = dice.between(0.1, 0.5)
    days = dice.pick((10, 20, 40, 60))
    size = dice.pick((1, 100, 10_000))
    move = volatility * math.sqrt(days / DAYS_PER_YEAR)  # one s.d. of the return to expiry
    money = spot * move * size  # the order of the book's value
    market = _option_market(dice, volatility) | {"spot": spot, "drift": dice.between(-0.05, 0.1)}
    book = [_leg(dice, size, spot, move) for _ in range(dice.pick((1, 1, 2, 3)))]
    env: Document = {
        "id": Hedging.id,
        "market": market,
        "book": book,
        "days": days,
        "steps": dice.pick(STEPS),
        "cost_rate": dice.scale(0.0002, 0.01),
        "objective": _objective(dice),
        "risk_aversion": dice.scale(1 / money, 15 / money),
    }
    traits = [market["kind"], " + ".join(map(_leg_name, book))]
    extra = dice.pick((None, None, None, "fixed cost", "quadratic cost", "lots", "hedge option"))
    if extra == "fixed cost":
        env["fixed_cost"] = dice.scale(0.001 * money, 0.01 * money)
    elif extra == "quadratic cost":
        env["quadratic_cost"] = dice.scale(0.002 / size, 0.03 / size)
    elif extra == "lots":
        env["lot_size"] = size / dice.pick((5, 10, 20))
    elif extra == "hedge option":
        env["hedge_option"] = {"kind": "call", "days": 2 * days}
        env["option_cost_rate"] = dice.scale(0.002, 0.02)
    return env, [*traits, extra] if extra else traits


def _option_market(dice: _Dice, volatility: float) -> Document:
    kind = dice.pick(("gbm", "gbm", "gbm", "heston", "sabr", "merton", "garch"))
    if kind == "heston":
        variance = _rounded(volatility**2)
        return {
            "kind": kind,
            "variance": variance,
            "long_variance": variance,
            "vol_of_vol": dice.between(0.2, 1),
            "correlation": dice.between(-0.9, 0),
        }
    market: Document = {"kind": kind, "volatility": volatility}
    if kind == "sabr":
        market |= {"vol_of_vol": dice.between(0.3, 1), "correlation": dice.between(-0.8, 0)}
    if kind == "merton":
        market |= {"intensity": dice.between(1, 5), "jump_mean": dice.between(-0.08, 0)}
    return market


def _leg(dice: _Dice, size: float, spot: float, move: float) -> Document:
    kind = dice.pick(("call", "call", "put", "put", "digital-call"))
    quantity = size * dice.between(0.5, 1.5) * dice.pick((-1, -1, -1, 1))
    leg: Document = {"kind": kind, "moneyness": round(math.exp(move * dice.between(-1, 1)), 3)}
    if kind == "digital-call":
        quantity *= spot * move  # so that it pays about as much as an option does
    elif dice.chance(0.15):
        distance = move * dice.between(1.5, 2.5)
        leg["knock_out"] = "up" if kind == "call" else "down"
        leg["barrier"] = round(math.exp(distance if kind == "call" else -distance), 3)
    return leg | {"quantity": _rounded(quantity)}


def _leg_name(leg: Document) -> str:
    side = "short" if leg["quantity"] < 0 else "long"
    return f"{side} knock-out {leg['kind']}" if "barrier" in leg else f"{side} {leg['kind']}"


def _liquidation(dice: _Dice) -> tuple[Document, list[str]]:
    """An env's settings, and words for what is special in them."""
    spot = dice.scale(5, 500)
    daily_volatility = dice.between(0.008, 0.03)
    shares = dice.pick((1, 2, 5)) * 10 ** dice.pick((3, 4, 5, 6))
    days = dice.pick((1, 2, 5, 10))
    move = spot * daily_volatility * math.sqrt(days)  # one s.d. of the price's move over the horizon
    impact = move * dice.scale(0.1, 0.6)  # what TWAP pays for each share
    exponent = dice.pick((1, 1, 1, 0.5, 0.6, 1.5))
    urgency = dice.pick((0, 1, 1, 1)) * dice.scale(0.5, 8)  # Almgren and Chriss's k T
    base = {"kind": "abm", "spot": spot, "volatility": _rounded(spot * daily_volatility)}
    env: Document = {
        "id": Liquidation.id,
        "market": base,
        "shares": shares,
        "side": dice.pick(("sell", "buy")),
        "days": days,
        "steps": dice.pick(STEPS),
        "half_spread": dice.scale(1e-4 * spot, 1e-3 * spot),
        "impact_exponent": exponent,
        "temporary_impact": _rounded(impact / (shares / days) ** exponent),
        "permanent_impact": _rounded(dice.between(0, 0.5) * impact / shares),
        "objective": _objective(dice),
        "risk_aversion": _rounded(urgency**2 * impact / (shares * move**2)),
    }
    extra = dice.pick((None, "signal", "signal", "regimes", "transient impact", "cap", "lots"))
    if extra == "signal":
        strength = dice.scale(0.3, 1.5) * move / spot / days
        half_life = dice.scale(0.1 * days, days)
        env["market"] = {"kind": extra, "base": base, "strength": _rounded(strength), "half_life": half_life}
    elif extra == "regimes":
        env["market"] = {
            "kind": extra,
            "base": base,
            "switch": dice.between(0.05, 0.2),
            "liquidity": [1, dice.between(0.15, 0.5)],
            "indicators": dice.pick((1, 2, 4)),
        }
    elif extra == "transient impact":
        env["transient_impact"] = dice.scale(impact / shares, 5 * impact / shares)
        env["resilience"] = dice.scale(2 / days, 10 / days)
    elif extra == "cap":
        cap = dice.between(0.05, 0.2)
        room = dice.between(1.2, 2.5)  # how many such orders the cap is expected to allow
        env["market"] = {"kind": "volume", "base": base, "daily_volume": _rounded(room * shares / days / cap)}
        env["participation_cap"] = cap
    elif extra == "lots":
        env["lot_size"] = shares / dice.pick((10, 20, 50))
    traits = [env["side"], f"impact to the power {exponent:g}"]
    return env, [*traits, extra] if extra else traits
