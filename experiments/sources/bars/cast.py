"""The part that each of a run's stocks plays, and what is fitted across them on the training span."""

from dataclasses import replace

import pandas as pd

from ....preprocessing.reading.stocks import each_stock
from ...data.dataset import Dataset, Stocks
from ...data.settings import DataConfig
from ...features.fitted import FittedFeatures, fit_features
from ...features.settings import FeatureConfig
from .measuring import (
    Yardstick,
    at_typical_volatility,
    daily_volatility,
    relative_to,
    sessions_of,
    tabulate_all,
    warm_up,
)
from .recent import Market
from .scales import Recent, Scales, Stock
from .settings import Observation
from .stacking import stacked

NEARLY_WHOLE = 0.9
"""The typical stock is one with at least this share of the training sessions that the longest has."""


class Cast:
    """Which rows give each stock its scales, and which stock is the typical one.

    Args:
        stocks: once split.
        typical: a stock to keep as the typical one, if it fills the training span.

    Attributes:
        rows: those rows, by symbol: the training span's or, for a stock that lists late, its first.
        datasets: of the stocks that have enough.
        volatilities: daily, of those that have a training span.
        typical: the one of median volatility, among those that fill the training span.
    """

    def __init__(self, stocks: Stocks, typical: str | None = None) -> None:
        self.stocks = stocks
        starts = {symbol: sessions_of(dataset) for symbol, dataset in stocks.datasets.items()}
        trained = {
            symbol: starts[symbol].before(own.spans[0].stop) for symbol, own in stocks.datasets.items()
        }
        whole = NEARLY_WHOLE * max(trained.values())
        needed = warm_up(stocks.first)
        self.rows: dict[str, slice] = {}
        self.volatilities: dict[str, float] = {}
        for symbol, dataset in stocks.datasets.items():
            if trained[symbol] >= min(needed, whole):
                self.rows[symbol] = dataset.spans[0]
                self.volatilities[symbol] = daily_volatility(dataset, self.rows[symbol])
            elif len(starts[symbol].rows) > needed:
                self.rows[symbol] = slice(0, starts[symbol].after(needed))
        self.datasets = {symbol: stocks.datasets[symbol] for symbol in self.rows}
        candidates = [symbol for symbol in self.volatilities if trained[symbol] >= whole]
        candidates.sort(key=self.volatilities.__getitem__)
        if typical is None or typical not in candidates:
            typical = candidates[len(candidates) // 2]
        self.typical = self.datasets[typical]

    @property
    def is_many(self) -> bool:
        return len(self.datasets) > 1

    @property
    def volatility(self) -> float:
        """The typical stock's."""
        return self.volatilities[self.typical.symbol]

    def fit_features(self, config: FeatureConfig | None) -> FittedFeatures:
        """On the training rows of all that have them, with the columns that every stock has."""
        shared = self.typical.bars.columns
        for dataset in self.datasets.values():
            shared = shared.intersection(dataset.bars.columns, sort=False)

        def alike(symbol: str) -> Dataset:
            dataset = replace(self.datasets[symbol], bars=self.datasets[symbol].bars[shared])
            if symbol == self.typical.symbol:
                return dataset
            return at_typical_volatility(dataset, relative_to(self.volatility, self.volatilities[symbol]))

        others = each_stock({symbol: self.stocks.origins[symbol] for symbol in self.volatilities}, alike)
        typical = others.pop(self.typical.symbol)
        training, validation, _ = typical.spans
        return fit_features(config, typical, training, validation, list(others.values()))

    def recent(
        self, names: tuple[Observation, ...] | None, step_bars: int, data: DataConfig
    ) -> Recent | None:
        """What `history.observe` comes to. By default, many stocks see their market's move and volume."""
        if names is None and self.is_many:
            has_volume = all("volume" in dataset.bars for dataset in self.datasets.values())
            names = ("market_move", "market_volume_surprise") if has_volume else ("market_move",)
        if not names:
            return None
        lagged = not (self.typical.intraday or data.exchange)
        return Recent(names=tuple(dict.fromkeys(names)), step_bars=step_bars, lagged=lagged, factors={})

    def tabulate(
        self, yardstick: Yardstick, features: FittedFeatures | None, typical_table: pd.DataFrame
    ) -> tuple[pd.DataFrame, Scales]:
        """All the stocks' bars and observed columns as one table, and the scales that they were made with."""

        def measure(symbol: str) -> Stock:
            dataset = self.datasets[symbol]
            rows = self.rows[symbol]
            if dataset is self.typical:
                return yardstick.with_habits(yardstick.facts, dataset, rows)
            stock = yardstick.measure(dataset, rows)
            return (
                stock if symbol in self.volatilities else replace(stock, ready=dataset.bars.index[rows.stop])
            )

        measured = each_stock({symbol: self.stocks.origins[symbol] for symbol in self.datasets}, measure)
        market = Market(self.datasets, measured, yardstick.recent) if yardstick.recent else None
        if market:
            market.fit(self.stocks.timeline.times[self.stocks.spans[0].stop - 1])
        scales = Scales(self.typical.symbol, self.volatility, measured, market.recent if market else None)
        if not (market or self.is_many):
            return typical_table, scales
        return stacked(tabulate_all(self.datasets, measured, features, market)), scales
