"""Which classical hedges apply to a task, and the tuning of those that have parameters."""

import math
from collections.abc import Callable

import numpy as np

from ...envs import Hedging
from ...envs.core.tape import Array
from ...envs.markets import HasVolatilitySlope, offered
from ...envs.rollout import Episodes, Rule
from . import greeks, several
from .bands import BandShape, OptionBandShape, band, option_band, whalley_wilmott
from .tuning import Tuned, best_number, best_vector, family_loss

_NO_AVERSION = 1e-12
"""For each cost unit: a band so wide that nothing is traded."""
_LOG_AVERSIONS = np.arange(-6.0, 19, 3)
"""For each cost unit: from a band that is never left to one with no width."""
_WIDTH_FACTORS = 2.0 ** np.array([-8, -6, -4, -3, -2, -1, 0, 1, 2, 3])
"""Multiples of the default band's width, which suits one option at 1% cost, from which a search may start."""
_TICKET_OVERSHOOT = 0.7
"""Where a search starts under a fixed cost. With no other cost, the best trade goes to the centre."""
_BAND_STRIDES = BandShape(
    widen=0.7,
    lean=0.1,
    shift=0.03,
    width=0.05,
    power=0.3,
    floor=0.03,
    overshoot=0.3,
    pace=-0.3,
    fade=0.3,
    lead=2,
)
_OPTION_BAND_STRIDES = OptionBandShape(
    gamma_weight=-0.4, vega_weight=0.4, option_width=0.04, pace=-0.3, share_width=0.02
)
"""With `_BAND_STRIDES`, a search's first moves: about the size of each parameter at 1% cost."""


def hedging_baselines(task: Hedging, tuned: Tuned | None = None) -> dict[str, Rule]:
    """Every classical hedge that applies to the task, by name. `tuned` comes from `tune_hedging`."""
    tuned = tuned or {}
    rules: dict[str, Rule | None] = {"no-hedge": greeks.no_hedge, "delta": greeks.delta}
    if task.config.cost_rate:
        (aversion,) = tuned.get("whalley-wilmott", [_exponential_aversion(task)])
        rules["leland"] = greeks.leland(task)
        rules["whalley-wilmott"] = whalley_wilmott(task, aversion)
    if task.marker.model and (market := offered(task.market, HasVolatilitySlope)):
        rules["bartlett"] = greeks.bartlett(task, market)
    if task.config.hedge_option:
        rules["delta-gamma"] = greeks.delta_gamma(task)
        rules["delta-vega"] = greeks.delta_vega(task)
        if "option-band" in tuned:
            rules["option-band"] = option_band(task, OptionBandShape(*tuned["option-band"]))
    if task.config.hedges:
        rules["delta-gamma"] = several.neutral(task, "gamma")
        rules["delta-vega"] = several.neutral(task, "vega")
        if len(task.config.hedges) > 1:
            rules["model-hedge"] = several.model_hedge(task)
        if "hedges-band" in tuned:
            rules["hedges-band"] = several.bands(task, tuned["hedges-band"])
    if "band" in tuned:
        rules["band"] = band(task, BandShape(*tuned["band"]))
    return {name: rule for name, rule in rules.items() if rule}


def _exponential_aversion(task: Hedging) -> float:
    """The A of an exponential utility, E + A Var / 2, that is nearest to the task's objective."""
    return 2 * task.variance_penalty or _NO_AVERSION / task.cost_unit


def tune_hedging(task: Hedging, training: Episodes) -> Tuned:
    """Each band's parameters that do best on the training episodes."""
    with family_loss(training, lambda shape: band(task, BandShape(*shape))) as loss:
        tuned = {"band": _tune_band(task, loss)}
    if task.config.cost_rate:
        unit = task.cost_unit
        with family_loss(training, lambda log: whalley_wilmott(task, math.exp(log.item()) / unit)) as loss:
            log_aversion = best_number(lambda log: loss(np.array(log)), _LOG_AVERSIONS)
        tuned["whalley-wilmott"] = [math.exp(log_aversion) / unit]
    if task.config.hedge_option:
        with family_loss(training, lambda shape: option_band(task, OptionBandShape(*shape))) as loss:
            tuned["option-band"] = best_vector(
                loss, np.array(OptionBandShape()), np.array(_OPTION_BAND_STRIDES)
            )
    if task.config.hedges:
        tuned["hedges-band"] = several.tune_bands(task, training)
    return tuned


def _tune_band(task: Hedging, loss: Callable[[Array], float]) -> list[float]:
    """Find the band's scale first, since cheap trading wants one a hundredth as wide, and then its shape."""
    config = task.config
    usual = BandShape(overshoot=_TICKET_OVERSHOOT if config.fixed_cost else 0.0)
    starts = {factor: usual._replace(width=factor * usual.width) for factor in _WIDTH_FACTORS}
    factor = min(starts, key=lambda factor: loss(np.array(starts[factor])))
    strides = BandShape(*(min(factor, 1) * np.array(_BAND_STRIDES)))._replace(
        width=starts[factor].width,
        power=_BAND_STRIDES.power,
        overshoot=_BAND_STRIDES.overshoot if config.fixed_cost else 0.0,
        pace=_BAND_STRIDES.pace if config.quadratic_cost else 0.0,
        lead=_BAND_STRIDES.lead,
    )
    if not config.unwind:
        strides = strides._replace(fade=0.0, lead=0.0)
    elif config.quadratic_cost:  # the band may then be narrow, though unwinding is dear
        strides = strides._replace(fade=_BAND_STRIDES.fade)
    return best_vector(loss, np.array(starts[factor]), np.array(strides))
