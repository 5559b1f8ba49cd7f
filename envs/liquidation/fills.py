"""The spread and the impact that a desk's own fills have paid, with standard errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.tape import Array
from ..markets.replayed.paths import checked
from .impact import BASIS_POINT

if TYPE_CHECKING:
    from pandas import DataFrame

LEAST_GROUPS = 30
"""Of fills that are independent of each other. With fewer, the errors themselves are mostly noise."""
_NUMBERS = ("shares", "price", "mid", "volume", "volatility")
_GROUPS = ("date", "order")
_SIDES = {"buy": 1.0, "b": 1.0, "sell": -1.0, "s": -1.0}
_EXPONENTS = (0.05, 2.0)
_AT_A_BOUND = 1e-3
_MOST_DAILY_VOLATILITY = 0.12
"""A median above this is an annual figure or a percentage."""


class Estimate(NamedTuple):
    value: float
    error: float
    """The standard error; 0 for a value that was given."""

    def __str__(self) -> str:
        return f"{self.value:.3g} +/- {self.error:.2g}"


@dataclass(frozen=True)
class ImpactFit:
    """Over the mid, a fill pays half-spread + strength x daily volatility x (shares / volume)^exponent."""

    half_spread_bps: Estimate
    strength: Estimate
    exponent: Estimate
    fills: int

    @property
    def settings(self) -> dict[str, float]:
        """For `--set` or `read_config`, on a run with `--data`. A cost below zero is taken as none."""
        return {
            "history.half_spread_bps": max(self.half_spread_bps.value, 0.0),
            "history.impact_strength": max(self.strength.value, 0.0),
            "env.impact_exponent": self.exponent.value,
        }

    def __str__(self) -> str:
        return (
            f"{self.fills:,} fills: half-spread {self.half_spread_bps} bp, strength {self.strength}, "
            f"exponent {self.exponent}"
        )


def fit_impact(fills: "DataFrame", *, exponent: float | None = None) -> ImpactFit:
    """Fit the costs of trading by least squares, with each fill measured in its stock's daily volatility.

    Args:
        fills: a row for each slice of an order, in any stocks, with these columns in any case.
            `side`: buy or sell. Without it, `shares` is negative for a sale.
            `shares`, `price`: how many were traded, and at what mean price.
            `mid`: the mid price as the slice began.
            `volume`: the shares that the market traded during the slice.
            `volatility`: the s.d. of the stock's daily returns, such as 0.02.
            `date` or `order`, if there is one: the errors let fills that share it have luck in common.
        exponent: to hold it at a value, such as 0.5. The strength is then known far better.
    """
    table = fills.reset_index().rename(columns=lambda name: str(name).strip().lower())
    if missing := [name for name in _NUMBERS if name not in table]:
        raise ValueError(f"fills need the columns {', '.join(_NUMBERS)}; {missing[0]} is missing")
    groups = _groups(table)
    shares, price, mid, volume, volatility = (checked(name, table[name]) for name in _NUMBERS)
    _check_units(shares, mid, volume, volatility)
    paid = _sides(table, shares) * (price / mid - 1) / volatility
    participation = np.abs(shares) / volume

    def solved(power: float) -> tuple[Array, Array, Array]:
        """The two terms of the cost, their best coefficients, and what those leave unexplained."""
        terms = np.column_stack([BASIS_POINT / volatility, participation**power])
        coefficients = np.linalg.lstsq(terms, paid, rcond=None)[0]
        return terms, coefficients, paid - terms @ coefficients

    power = _checked_exponent(exponent) if exponent is not None else _best_exponent(solved)
    slopes, (half_spread, strength), residuals = solved(power)
    if exponent is None:
        slopes = np.column_stack([slopes, strength * participation**power * np.log(participation)])
    errors = [*_errors(slopes, residuals, groups), 0.0]
    estimates = map(Estimate, (float(half_spread), float(strength), power), errors)
    return ImpactFit(*estimates, fills=len(table))


def _groups(table: "DataFrame") -> Array:
    """A number from 0 up for each fill, which those of one day or order share."""
    import pandas as pd

    name = next((name for name in _GROUPS if name in table), None)
    labels = table[name] if name else table.index.to_series()
    if pd.api.types.is_datetime64_any_dtype(labels):
        labels = labels.dt.normalize()
    groups, distinct = pd.factorize(labels, use_na_sentinel=False)
    if len(distinct) < LEAST_GROUPS:
        raise ValueError(
            f"fitting impact needs at least {LEAST_GROUPS} {name or 'fill'}s, not {len(distinct)}"
        )
    return groups


def _sides(table: "DataFrame", shares: Array) -> Array:
    """1 for a purchase and -1 for a sale."""
    if "side" not in table:
        if (shares > 0).all():
            raise ValueError("fills need a column side, or shares that are negative for a sale")
        return np.sign(shares)
    sides = table["side"].astype(str).str.strip().str.lower().map(_SIDES).to_numpy(float)
    if np.isnan(sides).any():
        raise ValueError(f"side must be buy or sell, not {table['side'][np.isnan(sides)].iloc[0]!r}")
    return sides


def _check_units(shares: Array, mid: Array, volume: Array, volatility: Array) -> None:
    if (mid <= 0).any() or (volatility <= 0).any() or not shares.all():
        raise ValueError("every fill needs a mid and a volatility above zero, and some shares")
    if np.median(volatility) > _MOST_DAILY_VOLATILITY:
        raise ValueError(f"volatility must be of daily returns, such as 0.02, not {np.median(volatility):g}")
    if (np.abs(shares) > volume).any():
        raise ValueError(
            f"fill {np.argmax(np.abs(shares) > volume)} has more shares than the market's volume"
        )


def _checked_exponent(exponent: float) -> float:
    if not 0 < exponent <= _EXPONENTS[1]:
        raise ValueError(f"exponent must be above 0 and at most {_EXPONENTS[1]:g}, not {exponent}")
    return exponent


def _best_exponent(solved: Callable[[float], tuple[Array, Array, Array]]) -> float:
    from scipy.optimize import fminbound

    best, *_ = fminbound(lambda power: np.square(solved(power)[2]).sum(), *_EXPONENTS, full_output=True)
    if np.abs(np.subtract(_EXPONENTS, best)).min() < _AT_A_BOUND:
        raise ValueError("these fills do not tell the exponent; give one, such as exponent=0.5")
    return float(best)


def _errors(slopes: Array, residuals: Array, groups: Array) -> list[float]:
    """From how far the fit moves without each group. `slopes` are the costs', `(fills, parameters)`."""
    sizes = np.linalg.norm(slopes, axis=0)
    if not sizes.all() or np.linalg.matrix_rank(slopes / sizes) < slopes.shape[1]:
        raise ValueError("the fills are too alike in their share of the volume to tell spread from impact")
    count = groups.max() + 1
    pulls = np.zeros((count, slopes.shape[1], 1))
    np.add.at(pulls[:, :, 0], groups, slopes * residuals[:, None])
    weights = np.zeros((count, slopes.shape[1], slopes.shape[1]))
    np.add.at(weights, groups, slopes[:, :, None] * slopes[:, None, :])
    moves = np.linalg.pinv(weights.sum(axis=0) - weights, hermitian=True) @ pulls
    return np.sqrt(np.square(moves[:, :, 0]).sum(axis=0) * (count - 1) / count).tolist()
