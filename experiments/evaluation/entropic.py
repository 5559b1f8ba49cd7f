"""Whether a sample can measure entropic risk, which weighs each episode by exp(risk_aversion * cost)."""

import math
from collections.abc import Iterable

import numpy as np

from ...envs.core.cases import within_cases
from ...envs.core.tape import Array
from ...envs.markets import Replay
from ...envs.policies import PolicyLike
from ...envs.rollout import Episodes, Outcome

MIN_PATHS = 10
"""A run is refused when the weights leave fewer effective episodes than this."""
MIN_PATH_SHARE = 0.25
"""A sample too short to have that many to spare must keep this share of its episodes."""

SIMULATED_STEEPNESS = 0.5
"""Past this `risk_aversion * tail_scale`, the weights have no finite variance (Vehtari et al.'s k)."""
HISTORICAL_STEEPNESS = 0.12
"""Real tails grow heavier beyond the worst episode seen, so history must stay well short of that."""


def check_risk_aversion(episodes: Episodes, rules: Iterable[PolicyLike]) -> None:
    """Refuse an entropic objective that a few of the `episodes` decide, even under the best rule."""
    config = episodes.task.config
    if config.objective.kind != "entropic":
        return
    outcomes = [episodes.play(rule) for rule in rules]
    if not outcomes:
        return
    cost = deviations(min(outcomes, key=lambda outcome: episodes.terms(outcome).mean()))
    weights = np.exp(config.risk_aversion * (cost - cost.max()))
    paths = weights.sum() ** 2 / np.square(weights).sum()
    if paths >= min(MIN_PATHS, MIN_PATH_SHARE * len(cost)):
        return
    suited = suitable_risk_aversion(cost, historical=isinstance(episodes.task.market, Replay))
    raise ValueError(
        f"entropic risk at risk_aversion={config.risk_aversion:g} cannot be measured here: "
        f"about {paths:.0f} of {len(cost):,} paths would carry the estimate. Risk aversion is per unit of "
        f"currency, and for this position env.risk_aversion={suited:g} would suit"
    )


def deviations(outcome: Outcome) -> Array:
    """Each cost from the mean of those with its terms, as it counts at the config's risk aversion."""
    return within_cases(lambda cost: cost - cost.mean(), outcome.cost, outcome.cases)


def too_steep(cost: Array, risk_aversion: float, *, historical: bool) -> str | None:
    """Why the entropic risk of these costs, `(episodes,)`, can have no interval; None if it can."""
    if risk_aversion * _tail_scale(cost) <= _limit(historical):
        return None
    suited = suitable_risk_aversion(cost, historical=historical)
    return (
        f"too few episodes to tell: the worst few carry entropic risk at risk aversion {risk_aversion:g}, "
        f"and {suited:g} would suit these costs"
    )


def suitable_risk_aversion(cost: Array, *, historical: bool) -> float:
    """Half the most that gives these costs an interval, rounded down to one figure; per unit of currency."""
    most = _limit(historical) / 2 / _tail_scale(cost)
    unit = 10.0 ** math.floor(math.log10(most))
    return math.floor(most / unit) * unit


def _limit(historical: bool) -> float:
    return HISTORICAL_STEEPNESS if historical else SIMULATED_STEEPNESS


def _tail_scale(cost: Array) -> float:
    """The mean excess of the worst costs over the next, in currency. Their count is Vehtari et al.'s."""
    count = math.ceil(min(len(cost) / 5, 3 * len(cost) ** 0.5))
    worst = np.partition(cost, -count - 1)[-count - 1 :]
    return float(worst[1:].mean() - worst[0])
