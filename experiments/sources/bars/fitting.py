"""From a run's stocks, once split, to its past: scales, features and the env's settings, on training rows."""

from dataclasses import replace

from ....storage.envelope import Document
from ...data.dataset import Stocks
from ..protocol import SPANS
from .cast import Cast
from .clock import usual_settings
from .episodes import BarEpisodes, bars_per_step, clock_of, tabulate
from .facts import Facts
from .measuring import Yardstick
from .notes import data_notes
from .past import BarPast
from .settings import BarRecipe

MOSTLY_BROKEN = 0.5
"""With more than this share of the test rows lacking an implied volatility, that file is to blame."""


def fit_past(episodes: BarEpisodes, recipe: BarRecipe, stocks: Stocks, keep: str | None = None) -> BarPast:
    """The past of one stock or many. The env's settings derive from the typical stock, or that to `keep`."""
    assert recipe.data is not None
    cast = Cast(stocks, keep)
    typical = cast.typical
    training, _, test = typical.spans
    if typical.stale and typical.bars["broken"].iloc[test].mean() > MOSTLY_BROKEN:
        raise ValueError(typical.stale)
    features = cast.fit_features(recipe.features) if recipe.features or recipe.data.has_signals else None

    table = tabulate(typical, features.transform(typical) if features else None)
    env, facts = usual_settings(recipe, typical.calendar, table.index[training][-1], episodes.usual_bars)
    env, facts = episodes.derive(env, facts, table, training, recipe.history)
    if cast.is_many:
        env, facts = episodes.pooled(recipe.env, env, replace(facts, typical=typical.symbol), recipe.history)
    recent = cast.recent(recipe.history.observe, _step_bars(env, facts), recipe.data)
    table, scales = cast.tabulate(Yardstick(episodes, env, facts, cast.volatility, recent), features, table)
    return BarPast(
        episodes=episodes,
        how=recipe.history,
        env=env,
        table=table,
        facts=facts,
        features=features,
        scales=scales,
        spans=dict(zip(SPANS, stocks.timeline.rows_in(stocks.spans, table), strict=True)),
        sha256=typical.sha256,
        cleaning=data_notes(stocks, scales.stocks),
    )


def _step_bars(env: Document, facts: Facts) -> int:
    """The bars in a step, to the nearest whole one."""
    if not facts.intraday:
        return bars_per_step(env, facts)
    assert facts.calendar is not None
    return max(round(facts.calendar.bars_in(facts.hours) / clock_of(env)[1]), 1)
