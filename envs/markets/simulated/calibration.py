"""Simulated markets fitted to a span of daily prices."""

from typing import Any

import numpy as np

from ...core.config import unknown
from ...core.tape import Array
from ..replayed.paths import checked
from .brownian import ArithmeticBrownian, GeometricBrownian
from .garch import GARCH
from .heston import Heston
from .hidden_state import Regimes
from .merton import Merton
from .sabr import SABR


def calibrate(
    kind: str, prices: Any, *, spot: float = 100, days_per_year: float = 252, broken: Any = None
) -> Any:
    """The market of that `kind` that resembles daily `prices`, starting at `spot`.

    Pass the training span only. Returns into rows flagged in `broken` are left out.
    """
    if kind not in _FITS:
        raise ValueError(unknown("market to calibrate", kind, list(_FITS)))
    returns = np.diff(np.log(checked("prices", prices)))
    if broken is not None:
        returns = returns[~np.asarray(broken, dtype=bool)[1:]]
    if returns.ndim != 1 or len(returns) < 100 or not returns.std():
        raise ValueError("calibration needs one series of at least 100 daily returns that vary")
    volatility = float(returns.std(ddof=1) * days_per_year**0.5)
    plain = GeometricBrownian(
        spot=spot, volatility=volatility, drift=float(returns.mean() * days_per_year + volatility**2 / 2)
    )
    return _FITS[kind](plain, returns - returns.mean(), days_per_year)


def _abm(plain: GeometricBrownian, returns: Array, year: float) -> ArithmeticBrownian:
    spot = plain.spot
    return ArithmeticBrownian(
        spot=spot, volatility=plain.volatility * spot / year**0.5, drift=plain.drift * spot / year
    )


def _merton(plain: GeometricBrownian, returns: Array, year: float) -> Merton:
    """Jumps are the returns more than four standard deviations of the others from zero."""
    jump = np.zeros(len(returns), bool)
    for _ in range(20):
        jump = np.abs(returns) > 4 * returns[~jump].std()
    sizes = returns[jump] if jump.any() else np.zeros(1)
    return Merton(
        spot=plain.spot,
        drift=plain.drift,
        volatility=returns[~jump].std() * year**0.5,
        intensity=jump.mean() * year,
        jump_mean=sizes.mean(),
        jump_std=sizes.std(),
    )


def _garch(plain: GeometricBrownian, returns: Array, year: float) -> GARCH:
    """Maximum likelihood, with the long-run level held at the sample's volatility."""
    from arch import arch_model

    fitted = arch_model(returns / returns.std(), mean="zero").fit(disp="off", show_warning=False).params
    reaction = min(max(fitted["alpha[1]"], 0.0), 0.99)
    persistence = min(max(fitted["beta[1]"], 1e-3), 0.999 - reaction)
    return GARCH(**plain.model_dump(exclude={"kind"}), reaction=reaction, persistence=persistence)


def _variance_dynamics(plain: GeometricBrownian, returns: Array, year: float) -> tuple[float, float, float]:
    """Reversion, volatility of variance as a share of it, and correlation, from GARCH's diffusion limit."""
    garch = _garch(plain, returns, year)
    clipped = np.clip(returns / returns.std(), -4, 4)
    week = np.convolve(clipped**2, np.ones(5), "valid")  # a return against the change in variance around it
    leverage = np.polyfit(clipped[5:-5], (week[6:] - week[:-6]) / 5, 1)[0]
    shock = max(garch.reaction, 1e-3) * 2**0.5
    correlation = float(np.clip(leverage / shock, -0.9, 0.9))
    return -np.log(garch.reaction + garch.persistence) * year, shock * year**0.5, correlation


def _heston(plain: GeometricBrownian, returns: Array, year: float) -> Heston:
    reversion, shock, correlation = _variance_dynamics(plain, returns, year)
    return Heston(
        spot=plain.spot,
        drift=plain.drift,
        variance=plain.volatility**2,
        long_variance=plain.volatility**2,
        reversion=min(reversion, 500),
        vol_of_vol=max(shock * plain.volatility, 1e-3),
        correlation=correlation,
    )


def _sabr(plain: GeometricBrownian, returns: Array, year: float) -> SABR:
    _, shock, correlation = _variance_dynamics(plain, returns, year)
    return SABR(**plain.model_dump(exclude={"kind"}), vol_of_vol=shock / 2, correlation=correlation)


def _regimes(plain: GeometricBrownian, returns: Array, year: float) -> Regimes:
    """Stress is a 20-day block with more than the median variance. Prices say nothing of liquidity."""
    variance = (returns[: len(returns) // 20 * 20].reshape(-1, 20) ** 2).mean(axis=1) / returns.var()
    stressed = variance > np.median(variance)
    flips = min(np.mean(stressed[1:] != stressed[:-1]), 0.499)
    levels = (variance[~stressed].mean() ** 0.5, variance[stressed].mean() ** 0.5)
    return Regimes(
        base=plain, switch=(1 - (1 - 2 * flips) ** (1 / 20)) / 2, volatility=levels, liquidity=(1, 1)
    )


_FITS = {
    "abm": _abm,
    "gbm": lambda plain, returns, year: plain,
    "merton": _merton,
    "garch": _garch,
    "heston": _heston,
    "sabr": _sabr,
    "regimes": _regimes,
}
