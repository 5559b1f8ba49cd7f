"""Classical hedges, as rules that give the position to hold over each step."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...envs import Hedging
from ...envs.core.tape import Array, Tape
from ...envs.instruments.marks import Marker
from ...envs.markets import underlying
from ...envs.rollout import Episodes, Rule


def _column(tape: Tape, name: str, compute: Callable[[Tape], Array]) -> Array:
    """A column that is worked out once for each tape."""
    if name not in tape:
        tape[name] = compute(tape)
    return tape[name]


def _shares(held: Array, target: Any) -> Array:
    """A position in shares alone, leaving any hedge option untraded."""
    position = held.copy()
    position[0] = target
    return position


def _delta_at(task: Hedging, tape: Tape, factor: Any) -> Array:
    """The book's Black-Scholes delta at `factor` times the marking volatility."""
    plain = Marker(task.clock, task.config.rate, task.config.dividend)
    return task.book(tape | {"mark_volatility": tape["mark_volatility"] * factor}, plain, gamma=False)[
        0
    ].delta


def no_hedge(tape: Tape, t: int, held: Array) -> float:
    return 0.0


def delta(tape: Tape, t: int, held: Array) -> Array:
    return _shares(held, tape["delta"][t])


def leland(task: Hedging) -> Rule:
    """Delta at variance sigma^2 (1 + sqrt(2 / pi) 2 c / (sigma sqrt(dt))); minus, when long gamma."""

    def column(tape: Tape) -> Array:
        spread = np.maximum(tape["mark_volatility"], 1e-6) * task.clock.step_years**0.5
        number = (2 / np.pi) ** 0.5 * 2 * task.config.cost_rate / spread
        return _delta_at(task, tape, np.sqrt(np.maximum(1 + np.sign(tape["gamma"][:1]) * number, 0.01)))

    return lambda tape, t, held: _shares(held, _column(tape, "leland_delta", column)[t])


def whalley_wilmott(task: Hedging, risk_aversion: float) -> Rule:
    """Trade to the edge of a band around delta, of half-width (1.5 exp(-r tau) c S gamma^2 / A)^(1/3)."""
    discount = task.marker.discount[-1] / task.marker.discount

    def column(tape: Tape) -> Array:
        return np.cbrt(1.5 * discount * task.config.cost_rate * np.abs(tape["price"]) * tape["gamma"] ** 2)

    def rule(tape: Tape, t: int, held: Array) -> Array:
        width = _column(tape, "unit_band", column)[t] / risk_aversion ** (1 / 3)
        return _shares(held, np.clip(held[0], tape["delta"][t] - width, tape["delta"][t] + width))

    return rule


def bartlett(task: Hedging) -> Rule:
    """Delta that allows for the move in volatility expected to come with a move in price."""

    def column(tape: Tape) -> Array:
        move = 1e-4 * tape["price"]
        slope = underlying(task.market).volatility_slope(tape)
        up, down = (
            task.book(tape, gamma=False, move=m, volatility_move=m * slope)[0].value for m in (move, -move)
        )
        return (up - down) / (2 * move * task.marker.discount)

    return lambda tape, t, held: _shares(held, _column(tape, "bartlett_delta", column)[t])


def _with_options(tape: Tape, t: int, options: Array) -> Array:
    return np.array([tape["delta"][t] - options * tape["option_delta"][t], options])


def delta_gamma(tape: Tape, t: int, held: Array) -> Array:
    return _with_options(tape, t, tape["option_target"][t])


def delta_vega(task: Hedging) -> Rule:
    """Hold the options that flatten vega, then the shares that flatten delta."""

    def column(tape: Tape) -> Array:
        assert task.config.hedge_option
        owed = task.book(tape, volatility_move=1e-4)[0].value - tape["liability"]
        option = task.marker.mark(task.config.hedge_option, tape, volatility_move=1e-4)[0].value
        return np.clip(owed / np.maximum(option - tape["option_price"], 1e-14 * task.spot), *task.limits[1])

    return lambda tape, t, held: _with_options(tape, t, _column(tape, "vega_target", column)[t])


def band(task: Hedging, shape: Sequence[float]) -> Rule:
    """A no-trade band. `shape` is (widen, lean, shift, width, power, floor).

    Its centre is delta, moved `widen` of the way to the delta at 1.5 times the volatility, plus `lean`
    times the bell of gamma, plus `shift`. Its half-width is `floor` + `width` x gamma^`power`.
    Positions are measured in the range between the limits, and gamma by its size at the start.
    """
    widen, lean, shift, width, power, floor = shape
    clock, span = task.clock, float(np.ptp(task.limits[0]))

    def columns(tape: Tape) -> Array:
        curvature = tape["gamma"] * tape["price"] * tape["mark_volatility"] / span
        bell = curvature * np.sqrt(clock.years[-1] - clock.years)
        size = np.log(np.abs(curvature) * clock.years[-1] ** 0.5 / 0.4 + 1e-9)
        return np.stack([_delta_at(task, tape, 1.5) - tape["delta"], span * bell, size], axis=1)

    def rule(tape: Tape, t: int, held: Array) -> Array:
        wider, bell, size = _column(tape, "band_inputs", columns)[t]
        centre = tape["delta"][t] + widen * wider + lean * bell + shift * span
        half = np.maximum(span * (floor + width * np.exp(min(abs(power), 3) * size)), 0)
        return _shares(held, np.minimum(np.maximum(held[0], centre - half), centre + half))

    return rule


def tune(task: Hedging, training: Episodes) -> dict[str, list[float]]:
    """The band's shape and Whalley-Wilmott's risk aversion that do best on the training episodes."""
    from scipy import optimize

    def cost_of(rule: Rule) -> float:
        return training.score(rule) / task.cost_unit

    aversion: Any = optimize.minimize_scalar(
        lambda log: cost_of(whalley_wilmott(task, np.exp(log) / task.cost_unit)),
        bounds=(-6, 12),
        options={"xatol": 0.05},
    )
    start, stride = np.array([0, 0, 0, 0.05, 0.5, 0]), np.array([0.7, 0.1, 0.03, 0.05, 0.3, 0.03])
    shape = optimize.minimize(
        lambda shape: cost_of(band(task, shape)),
        start,
        method="Nelder-Mead",
        options={
            "initial_simplex": start + np.r_[[0 * stride], np.diag(stride)],
            "maxfev": 200,
            "xatol": 0.05,
            "fatol": 2e-4,
        },
    ).x
    return {"band": shape.tolist(), "whalley-wilmott": [float(np.exp(aversion.x) / task.cost_unit)]}


def hedging_baselines(task: Hedging, tuned: dict[str, list[float]] | None = None) -> dict[str, Rule]:
    """Every classical rule that applies to the task, by name. `tuned` comes from `tune`."""
    rules: dict[str, Rule] = {"no-hedge": no_hedge, "delta": delta}
    if task.config.cost_rate:
        aversion = tuned["whalley-wilmott"][0] if tuned else 2 * task.config.risk_aversion or 1e-12
        rules |= {"leland": leland(task), "whalley-wilmott": whalley_wilmott(task, aversion)}
    if hasattr(task.marker.model, "volatility_slope"):
        rules["bartlett"] = bartlett(task)
    if task.config.hedge_option:
        rules |= {"delta-gamma": delta_gamma, "delta-vega": delta_vega(task)}
    if tuned:
        rules["band"] = band(task, tuned["band"])
    return rules
