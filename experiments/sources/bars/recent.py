"""The columns of `history.observe`: what a stock, and its market, have just done. Each row is causal."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....preprocessing.cleaning.returns import suspect_rows, trailing_returns
from ....preprocessing.clock import times_of
from ....preprocessing.hours import DAY_MINUTES, minute_of_day, to_minutes
from ...data.dataset import Dataset
from ...data.timeline import Timeline
from .episodes import USUAL_VOLUME_BARS
from .factors import Readings, estimate_factor, fit_factor
from .habits import Bars, recent_habits
from .scales import Recent, Stock, Usual

LIMIT = 5.0
"""Of any column, so that one stock's earnings do not pass for the market's move."""
LATEST_PART = 3
"""The last third of a step tells more of the next one's volume than the whole step does."""
MEASURE_BEHIND = {
    "market_move": "last_move",
    "market_volume_surprise": "last_volume_surprise",
    "market_day_volume_surprise": "day_volume_surprise",
}
"""Each of the market's columns is the common factor of one of the stocks' own measures."""


class _Measures(NamedTuple):
    """A stock's own measures at its bars within the market's hours."""

    table: pd.DataFrame
    places: np.ndarray  # of those bars in the timeline
    counted: np.ndarray  # the bars that may tell of the market: those after any that gave its scales

    def readings(self, name: str, stop: int) -> Readings:
        """One measure, before a place in the timeline."""
        values = self.table[name].to_numpy()
        kept = self.counted & (self.places < stop) & ~np.isnan(values)
        return Readings(self.places[kept], values[kept])


def usual_of(dataset: Dataset, rows: slice, step_bars: int) -> Usual:
    """A stock's habits over these rows."""
    bars = dataset.bars.iloc[rows]
    regular = dataset.calendar.plain.in_hours(times_of(bars))
    sound = regular & ~suspect_rows(bars)
    minutes = _minutes(dataset, bars)[sound]
    squares = (_step_returns(bars, regular, step_bars)[sound] ** 2).groupby(minutes).mean()
    volume = None
    if dataset.intraday and "volume" in bars:
        volume = tuple(bars["volume"][sound].groupby(minutes).mean().fillna(0))
    return Usual(minutes=tuple(squares.index), move=tuple(squares.fillna(0) ** 0.5), volume=volume)


class Market:
    """The measures of some stocks, from which their common factors are fitted and estimated.

    Args:
        datasets: by symbol.
        stocks: the scales of each.
        recent: what to measure. Its factors may be yet to fit.
    """

    def __init__(self, datasets: Mapping[str, Dataset], stocks: Mapping[str, Stock], recent: Recent) -> None:
        self.datasets = datasets
        self.recent = recent
        self.timeline = Timeline.of([dataset.bars for dataset in datasets.values()])
        self.measures = {symbol: self._measure(datasets[symbol], stocks[symbol]) for symbol in datasets}

    def fit(self, training_end: pd.Timestamp) -> None:
        """Give `recent` the factors that it observes, from the bars up to this time."""
        stop = int(self.timeline.times.searchsorted(training_end, side="right"))
        names = [name for name in self.recent.names if name in MEASURE_BEHIND]
        factors = {name: fit_factor(self._readings(name, stop), stop) for name in names}
        fitted = self.recent.model_copy(update={"factors": factors})
        self.recent = fitted.for_stocks({symbol: symbol for symbol in self.datasets})

    def columns(self) -> dict[str, pd.DataFrame]:
        """Each stock's observed columns on its bars' index. Outside the market's hours they stand still."""
        length = len(self.timeline.times)
        market = {}
        for name, factor in self.recent.factors.items():
            estimate = estimate_factor(factor, self._readings(name, length), length)
            market[name] = np.r_[0, estimate[:-1]] if self.recent.lagged else estimate
        columns = {}
        for symbol, own in self.measures.items():
            table = own.table.assign(**{name: values[own.places] for name, values in market.items()})
            table = table[list(self.recent.names)].clip(-LIMIT, LIMIT)
            columns[symbol] = table.reindex(self.datasets[symbol].bars.index).ffill().fillna(0)
        return columns

    def _readings(self, name: str, stop: int) -> dict[str, Readings]:
        return {symbol: own.readings(MEASURE_BEHIND[name], stop) for symbol, own in self.measures.items()}

    def _measure(self, dataset: Dataset, stock: Stock) -> _Measures:
        assert stock.usual is not None
        table = _own_measures(dataset, stock.usual, self.recent.step_bars)
        for name in self.recent.names:
            if MEASURE_BEHIND.get(name, name) not in table:
                needs = "volume" if "volume" not in dataset.bars else "intraday bars"
                raise ValueError(f"{dataset.symbol}: observing {name} needs {needs}; see history.observe")
        table = table[sorted({MEASURE_BEHIND.get(name, name) for name in self.recent.names})]
        times = times_of(table)
        places = self.timeline.times.searchsorted(times, side="right") - 1
        counted = np.arange(len(times)) >= (times.searchsorted(stock.ready) if stock.ready else 0)
        return _Measures(table, places, counted)


def _own_measures(dataset: Dataset, usual: Usual, step_bars: int) -> pd.DataFrame:
    """At each bar within the market's hours, every measure that the data allows. NaN is for unknown."""
    calendar = dataset.calendar.plain
    regular = calendar.in_hours(times_of(dataset.bars))
    bars = dataset.bars[regular]
    minutes = _minutes(dataset, bars)
    size = np.interp(minutes, usual.minutes, usual.move)
    moves = _step_returns(dataset.bars, regular, step_bars)[regular]
    last_move = moves.div(np.where(size > 0, size, np.nan))
    table: dict[str, pd.Series | np.ndarray] = {"last_move": last_move, "last_move_size": last_move.abs()}
    if "volume" in bars and not dataset.intraday:
        expected = bars["volume"].rolling(USUAL_VOLUME_BARS).mean().shift(step_bars)
        table["last_volume_surprise"] = _log_ratio(bars["volume"].rolling(step_bars).mean(), expected)
    elif "volume" in bars and usual.volume:
        traded = bars["volume"].fillna(0)
        expected = pd.Series(np.interp(minutes, usual.minutes, usual.volume), bars.index)
        steps = [each.rolling(step_bars, min_periods=1).sum() for each in (traded, expected)]
        table["last_volume_surprise"] = _log_ratio(*steps)
        day = pd.factorize(calendar.session_dates(times_of(bars)))[0]
        so_far = _log_ratio(traded.groupby(day).cumsum(), expected.groupby(day).cumsum())
        table["day_volume_surprise"] = so_far
        bell = to_minutes(calendar.hours)[-1][1] % DAY_MINUTES
        closes = (bell - minute_of_day(times_of(bars))) % DAY_MINUTES <= calendar.bar_seconds / 60
        table["previous_day_volume_surprise"] = _at_last_close(so_far, day, closes)
        latest = [each.rolling(max(step_bars // LATEST_PART, 1)).sum() for each in (traded, expected)]
        table["latest_volume_surprise"] = _log_ratio(*latest)
        profile = pd.Series(usual.volume, _since_open(dataset, np.array(usual.minutes))).sort_index()
        place = profile.index[:-1].searchsorted(_since_open(dataset, minutes))
        table |= recent_habits(traded, profile.to_numpy(), Bars(day, np.asarray(place), closes), step_bars)
    return pd.DataFrame(table).clip(-LIMIT, LIMIT)


def _at_last_close(so_far: pd.Series, day: np.ndarray, closes: np.ndarray) -> pd.Series:
    """The last whole session's value: the one before, until the bar that `closes` this one."""
    before = np.r_[np.nan, so_far.groupby(day).last()][day]
    return so_far.where(closes, before)


def _step_returns(bars: pd.DataFrame, regular: np.ndarray, step_bars: int) -> pd.Series:
    return trailing_returns(bars, step_bars, "sum", skip=~regular)


def _minutes(dataset: Dataset, bars: pd.DataFrame) -> np.ndarray:
    return minute_of_day(times_of(bars)).astype(int) if dataset.intraday else np.zeros(len(bars), int)


def _since_open(dataset: Dataset, minutes: np.ndarray) -> np.ndarray:
    return (minutes - to_minutes(dataset.calendar.hours)[0][0]) % DAY_MINUTES


def _log_ratio(actual: pd.Series, expected: pd.Series) -> pd.Series:
    return (actual / expected.where(expected > 0)).clip(lower=np.exp(-LIMIT)).apply(np.log)
