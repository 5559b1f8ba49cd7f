"""Simulated markets fitted to a span of daily prices."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ....storage.config import unknown
from ...core.tape import Array
from ..replayed.paths import checked
from .brownian import ArithmeticBrownian, GeometricBrownian
from .garch import GARCH
from .heston import Heston
from .merton import Merton
from .regimes import Regimes
from .sabr import SABR

Calibrated = ArithmeticBrownian | GeometricBrownian | Merton | GARCH | Heston | SABR | Regimes

_FEWEST_RETURNS = 100
"""With fewer, even the volatility is uncertain by more than 7%."""
_OUTLIER = 4
"""In standard deviations: a normal return goes beyond it once in 60 years."""
_JUMP_PASSES = 20
"""Taking jumps out lowers the deviation, which shows more jumps. It settles within a few passes."""
_LEAST_WEIGHT = 1e-3
"""Keeps a fitted weight or volatility off zero, which its market refuses."""
_MOST_REACTION = 0.99
_MOST_MEMORY = 0.999
"""The most reaction + persistence. At 1 the variance has no long-run level."""
_MOST_CORRELATION = 0.9
"""The estimate is a noisy ratio, and can pass 1."""
_MOST_REVERSION = 500
"""The most that `Heston` accepts."""
_WEEK = 5
_MONTH = 20
_MOST_FLIPS = 0.499
"""Months that change regime half the time are independent, and no rate of switching gives more."""


class _Sample(NamedTuple):
    """What every fit starts from."""

    plain: GeometricBrownian
    """The market with the sample's mean and volatility."""
    returns: Array
    """Daily log returns, less their mean."""
    days_per_year: float


class _VarianceDynamics(NamedTuple):
    """GARCH's diffusion limit, annualised."""

    reversion: float
    volatility: float
    """Of the variance, as a share of it."""
    correlation: float


def calibrate(
    kind: str,
    prices: ArrayLike,
    *,
    spot: float = 100,
    days_per_year: float = 252,
    broken: ArrayLike | None = None,
) -> Calibrated:
    """The simulated market that resembles a series of prices.

    Args:
        kind: "abm", "gbm", "merton", "garch", "heston", "sabr" or "regimes".
        prices: Daily, from the training span only.
        spot: The price at which the market's episodes start.
        days_per_year: Rows of `prices` in a year.
        broken: One flag for each row. The return into a flagged row is left out.
    """
    if kind not in _FITS:
        raise ValueError(unknown("market to calibrate", kind, list(_FITS)))
    returns = np.diff(np.log(checked("prices", prices)))
    if broken is not None:
        returns = returns[~np.asarray(broken, dtype=bool)[1:]]
    if returns.ndim != 1 or len(returns) < _FEWEST_RETURNS or not returns.std():
        raise ValueError(
            f"calibration needs one series of at least {_FEWEST_RETURNS} daily returns that vary"
        )
    volatility = float(returns.std(ddof=1) * days_per_year**0.5)
    drift = float(returns.mean() * days_per_year + volatility**2 / 2)
    plain = GeometricBrownian(spot=spot, volatility=volatility, drift=drift)
    return _FITS[kind](_Sample(plain, returns - returns.mean(), days_per_year))


def _abm(sample: _Sample) -> ArithmeticBrownian:
    plain, _, days_per_year = sample
    return ArithmeticBrownian(
        spot=plain.spot,
        volatility=plain.volatility * plain.spot / days_per_year**0.5,
        drift=plain.drift * plain.spot / days_per_year,
    )


def _merton(sample: _Sample) -> Merton:
    """Jumps are the returns that are outliers among the others."""
    plain, returns, days_per_year = sample
    is_jump = np.zeros(len(returns), bool)
    for _ in range(_JUMP_PASSES):
        is_jump = np.abs(returns) > _OUTLIER * returns[~is_jump].std()
    jumps = returns[is_jump] if is_jump.any() else np.zeros(1)
    return Merton(
        spot=plain.spot,
        drift=plain.drift,
        volatility=returns[~is_jump].std() * days_per_year**0.5,
        intensity=is_jump.mean() * days_per_year,
        jump_mean=jumps.mean(),
        jump_std=jumps.std(),
    )


def _garch(sample: _Sample) -> GARCH:
    """Maximum likelihood, with the long-run level held at the sample's volatility."""
    from arch import arch_model

    model = arch_model(sample.returns / sample.returns.std(), mean="zero")
    fitted = model.fit(disp="off", show_warning=False).params
    reaction = min(max(fitted["alpha[1]"], 0.0), _MOST_REACTION)
    persistence = min(max(fitted["beta[1]"], _LEAST_WEIGHT), _MOST_MEMORY - reaction)
    return GARCH(**sample.plain.model_dump(exclude={"kind"}), reaction=reaction, persistence=persistence)


def _variance_dynamics(sample: _Sample) -> _VarianceDynamics:
    garch = _garch(sample)
    returns = np.clip(sample.returns / sample.returns.std(), -_OUTLIER, _OUTLIER)
    # Leverage is the slope, on a day's return, of the variance in the week after less the week before.
    weekly = np.convolve(returns**2, np.ones(_WEEK), "valid")
    change = (weekly[_WEEK + 1 :] - weekly[: -_WEEK - 1]) / _WEEK
    leverage = np.polyfit(returns[_WEEK:-_WEEK], change, 1)[0]
    daily_volatility = max(garch.reaction, _LEAST_WEIGHT) * 2**0.5  # Z^2 has a variance of 2
    return _VarianceDynamics(
        reversion=-np.log(garch.reaction + garch.persistence) * sample.days_per_year,
        volatility=daily_volatility * sample.days_per_year**0.5,
        correlation=float(np.clip(leverage / daily_volatility, -_MOST_CORRELATION, _MOST_CORRELATION)),
    )


def _heston(sample: _Sample) -> Heston:
    plain = sample.plain
    dynamics = _variance_dynamics(sample)
    return Heston(
        spot=plain.spot,
        drift=plain.drift,
        variance=plain.volatility**2,
        long_variance=plain.volatility**2,
        reversion=min(dynamics.reversion, _MOST_REVERSION),
        vol_of_vol=max(dynamics.volatility * plain.volatility, _LEAST_WEIGHT),
        correlation=dynamics.correlation,
    )


def _sabr(sample: _Sample) -> SABR:
    dynamics = _variance_dynamics(sample)
    return SABR(
        **sample.plain.model_dump(exclude={"kind"}),
        vol_of_vol=dynamics.volatility / 2,  # volatility is the root of variance
        correlation=dynamics.correlation,
    )


def _regimes(sample: _Sample) -> Regimes:
    """Stress is a month with more than the median variance. Prices say nothing of liquidity."""
    returns = sample.returns
    months = returns[: len(returns) // _MONTH * _MONTH].reshape(-1, _MONTH)
    variance = (months**2).mean(axis=1) / returns.var()
    stressed = variance > np.median(variance)
    flips = min(np.mean(stressed[1:] != stressed[:-1]), _MOST_FLIPS)
    daily_memory = (1 - 2 * flips) ** (1 / _MONTH)
    return Regimes(
        base=sample.plain,
        switch=(1 - daily_memory) / 2,
        volatility=(variance[~stressed].mean() ** 0.5, variance[stressed].mean() ** 0.5),
        liquidity=(1, 1),
    )


_FITS: dict[str, Callable[[_Sample], Calibrated]] = {
    "abm": _abm,
    "gbm": lambda sample: sample.plain,
    "merton": _merton,
    "garch": _garch,
    "heston": _heston,
    "sabr": _sabr,
    "regimes": _regimes,
}
