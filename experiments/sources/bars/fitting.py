"""From a run's stocks, once split, to its past: scales, features and the env's settings, on training rows."""

from dataclasses import replace
from typing import NamedTuple

from ....preprocessing.reading.stocks import each_stock
from ....storage.envelope import Document
from ...data.dataset import Dataset, Stocks
from ...features.fitted import FittedFeatures, fit_features
from ..protocol import SPANS
from .clock import usual_settings
from .episodes import BarEpisodes, bars_per_step, clock_of, tabulate
from .facts import Facts
from .measuring import (
    Yardstick,
    at_typical_volatility,
    daily_volatility,
    relative_to,
    sessions_of,
    tabulate_all,
    warm_up,
)
from .notes import cleaning_notes, listing_notes
from .past import BarPast
from .recent import Market
from .scales import Recent, Scales, Stock
from .settings import BarRecipe
from .stacking import stacked

MOSTLY_BROKEN = 0.5
"""With more than this share of the test rows lacking an implied volatility, that file is to blame."""
NEARLY_WHOLE = 0.9
"""The typical stock is one with at least this share of the training sessions that the longest has."""


class _Cast(NamedTuple):
    """The part that each stock plays.

    Attributes:
        rows: those that give its scales. A stock with too few has no entry.
        late: the stocks for which those are its first rows, and not the training span's.
        volatilities: daily, of the others.
        typical: the one of median volatility, among those that fill the training span.
    """

    rows: dict[str, slice]
    late: list[str]
    volatilities: dict[str, float]
    typical: str


def fit_past(episodes: BarEpisodes, recipe: BarRecipe, stocks: Stocks) -> BarPast:
    """The past of one stock or many. Nothing in it is fitted on rows after the training span, except that
    a stock that lists late takes its own scales from its first rows."""
    cast = _cast(stocks)
    datasets = {symbol: stocks.datasets[symbol] for symbol in cast.rows}
    typical = datasets[cast.typical]
    training, _, test = typical.spans
    if typical.stale and typical.bars["broken"].iloc[test].mean() > MOSTLY_BROKEN:
        raise ValueError(typical.stale)
    features = _fit_features(recipe, stocks, cast)

    table = tabulate(typical, features.transform(typical) if features else None)
    env, facts = usual_settings(recipe, typical.calendar, table.index[training][-1], episodes.usual_bars)
    env, facts = episodes.derive(env, facts, table, training, recipe.history)
    if len(datasets) > 1:
        env, facts = episodes.pooled(recipe.env, env, replace(facts, typical=cast.typical), recipe.history)
    volatility = cast.volatilities[cast.typical]
    yardstick = Yardstick(episodes, env, facts, volatility, _recent(recipe, datasets, env, facts))

    def measure(symbol: str) -> Stock:
        dataset = datasets[symbol]
        rows = cast.rows[symbol]
        if symbol == cast.typical:
            return yardstick.with_habits(facts, dataset, rows)
        stock = yardstick.measure(dataset, rows)
        return replace(stock, ready=dataset.bars.index[rows.stop]) if symbol in cast.late else stock

    measured = each_stock({symbol: stocks.origins[symbol] for symbol in datasets}, measure)
    market = Market(datasets, measured, yardstick.recent) if yardstick.recent else None
    if market:
        market.fit(stocks.timeline.times[stocks.spans[0].stop - 1])
    if market or len(datasets) > 1:
        table = stacked(tabulate_all(datasets, measured, features, market))
    return BarPast(
        episodes=episodes,
        how=recipe.history,
        env=env,
        table=table,
        facts=facts,
        features=features,
        scales=Scales(cast.typical, volatility, measured, market.recent if market else None),
        spans=dict(zip(SPANS, stocks.timeline.rows_in(stocks.spans, table), strict=True)),
        sha256=typical.sha256,
        cleaning=[*stocks.notes, *listing_notes(stocks, measured), *cleaning_notes(datasets)],
    )


def _cast(stocks: Stocks) -> _Cast:
    starts = {symbol: sessions_of(dataset) for symbol, dataset in stocks.datasets.items()}
    sessions = {symbol: starts[symbol].before(each.spans[0].stop) for symbol, each in stocks.datasets.items()}
    most = max(sessions.values())
    needed = warm_up(stocks.first)
    rows = {}
    late = []
    volatilities = {}
    for symbol, dataset in stocks.datasets.items():
        if sessions[symbol] >= min(needed, NEARLY_WHOLE * most):
            rows[symbol] = dataset.spans[0]
            volatilities[symbol] = daily_volatility(dataset, rows[symbol])
        elif len(starts[symbol].rows) > needed:
            rows[symbol] = slice(0, starts[symbol].after(needed))
            late.append(symbol)
    whole = [symbol for symbol in volatilities if sessions[symbol] >= NEARLY_WHOLE * most]
    return _Cast(rows, late, volatilities, sorted(whole, key=volatilities.__getitem__)[len(whole) // 2])


def _fit_features(recipe: BarRecipe, stocks: Stocks, cast: _Cast) -> FittedFeatures | None:
    """On the training rows of all that have them, with the columns that every stock has."""
    if not (recipe.features or (recipe.data and recipe.data.has_signals)):
        return None
    shared = stocks.first.bars.columns
    for dataset in stocks.datasets.values():
        shared = shared.intersection(dataset.bars.columns, sort=False)

    def alike(symbol: str) -> Dataset:
        dataset = stocks.datasets[symbol]
        dataset = replace(dataset, bars=dataset.bars[shared])
        if symbol == cast.typical:
            return dataset
        relative = relative_to(cast.volatilities[cast.typical], cast.volatilities[symbol])
        return at_typical_volatility(dataset, relative)

    others = each_stock({symbol: stocks.origins[symbol] for symbol in cast.volatilities}, alike)
    typical = others.pop(cast.typical)
    training, validation, _ = typical.spans
    return fit_features(recipe.features, typical, training, validation, list(others.values()))


def _recent(recipe: BarRecipe, datasets: dict[str, Dataset], env: Document, facts: Facts) -> Recent | None:
    """What `history.observe` comes to. By default, many stocks see their market's move and volume."""
    names = recipe.history.observe
    if names is None and len(datasets) > 1:
        has_volume = all("volume" in dataset.bars for dataset in datasets.values())
        names = ("market_move", "market_volume_surprise") if has_volume else ("market_move",)
    if not names:
        return None
    assert facts.calendar is not None and recipe.data is not None
    if facts.intraday:
        step_bars = max(round(facts.calendar.bars_in(facts.hours) / clock_of(env)[1]), 1)
    else:
        step_bars = bars_per_step(env, facts)
    lagged = not facts.intraday and not recipe.data.exchange
    return Recent(names=tuple(dict.fromkeys(names)), step_bars=step_bars, lagged=lagged, factors={})
