"""The moves of a series of bars, measured against their past."""

from functools import cached_property

import numpy as np
import pandas as pd

from ..calendar import Calendar
from ..clock import DAY, bar_length, is_overnight, times_of
from ..hours import minute_of_day
from .returns import total_return_price
from .scales import SD_PER_MEAN_SIZE

USUAL = 20
"""How many earlier bars, or days, say what is usual: about a month of trading."""
LEAST_HISTORY = 5
"""With fewer of them, nothing is taken to be usual."""
DAILY_FLOOR = 0.1
"""A smaller log return from one day to the next is never looked into, however calm the past."""
INTRADAY_FLOOR = 0.03
"""The same within a session."""
SURGE = 2.5
"""Real shocks trade at least this multiple of the usual volume; ordinary days seldom do."""


class Moves:
    """The log return into each row of `bars`, and what it is judged against. Arrays have one entry a row.

    Args:
        bars: ascending, with positive closes. An attached `Calendar` gives the sessions; else they are dates.
        max_move: a fall of more than this share, or the rise that would undo it, is large.
        max_sigmas: so is a move of this many trailing standard deviations, above a floor.
    """

    def __init__(self, bars: pd.DataFrame, max_move: float, max_sigmas: float) -> None:
        self.bars = bars
        self.max_sigmas = max_sigmas
        self.times = times_of(bars)
        self.calendar = Calendar.of(bars)
        self.bar_length = self.calendar.bar if self.calendar else bar_length(self.times)
        self.intraday = self.bar_length < DAY
        self.price = total_return_price(bars)
        self.log_price = np.log(self.price.to_numpy())
        self.change = np.diff(self.log_price, prepend=np.nan)
        self.size = np.abs(self.change)

        overnight = self.calendar.after_pause(self.times) if self.calendar else is_overnight(self.times)
        floor = INTRADAY_FLOOR if self.intraday else DAILY_FLOOR
        self.sigma = trailing_sigma(np.where(overnight, np.nan, self.size), floor)
        above_floor = self.size > np.where(overnight, DAILY_FLOOR, floor)
        unusual = above_floor & (self.size > max_sigmas * self.sigma)
        self.large = unusual | (self.size > -np.log1p(-max_move))

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        """The date of each row's session."""
        return self.calendar.session_dates(self.times) if self.calendar else self.times.normalize()

    @cached_property
    def minute(self) -> np.ndarray:
        """Each bar's minute of the day on the market's clock; 0 for daily and longer bars."""
        if not self.intraday:
            return np.zeros(len(self.times), int)
        return minute_of_day(self.calendar.starts(self.times) if self.calendar else self.times).astype(int)

    @cached_property
    def day_starts(self) -> np.ndarray:
        """The first row of each trading day. Every daily or longer bar is a day of its own."""
        if not self.intraday:
            return np.arange(len(self.times))
        return np.flatnonzero(np.append(True, self.dates[1:] != self.dates[:-1]))

    @cached_property
    def day(self) -> np.ndarray:
        """The number of each row's trading day."""
        return np.repeat(np.arange(len(self.day_starts)), np.diff(self.day_starts, append=len(self.times)))

    @cached_property
    def day_closes(self) -> np.ndarray:
        """Each day's last log price."""
        return self.log_price[np.append(self.day_starts[1:] - 1, -1)]

    @cached_property
    def day_sizes(self) -> np.ndarray:
        """The size of each day's log return from close to close."""
        return np.abs(np.diff(self.day_closes, prepend=np.nan))

    @cached_property
    def day_sigma(self) -> np.ndarray:
        """The standard deviation of daily returns before each day."""
        return trailing_sigma(self.day_sizes, DAILY_FLOOR) if self.intraday else self.sigma

    @cached_property
    def day_volume(self) -> np.ndarray:
        """The volume of each day."""
        return np.add.reduceat(np.nan_to_num(self.column("volume")), self.day_starts)

    def column(self, name: str) -> np.ndarray:
        """A column of the bars, or NaN if they lack it, so that every comparison with it is false."""
        return self.bars[name].to_numpy(float) if name in self.bars else np.full(len(self.bars), np.nan)

    def relative_volume(self, rows: np.ndarray) -> np.ndarray:
        """The volume of the numbered rows over its median at that time on earlier days; NaN if unknown."""
        if not len(rows) or "volume" not in self.bars:
            return np.full(len(rows), np.nan)
        volume = self.column("volume")
        traded = pd.Series(volume)[np.isin(self.minute, self.minute[rows])]
        minutes = self.minute[traded.index]
        earlier = traded.where(traded > 0).groupby(minutes).shift()
        usual = earlier.groupby(minutes).rolling(USUAL, min_periods=1).median().droplevel(0)
        return volume[rows] / usual.loc[rows].to_numpy()

    def opening_gap(self, rows: np.ndarray) -> np.ndarray:
        """The size of the log return from the close before each numbered row to its open; NaN if unknown."""
        return np.abs(np.log(self.column("open")[rows] / self.column("close")[rows - 1]))


def trailing_sigma(sizes: np.ndarray, ceiling: float) -> np.ndarray:
    """The deviation of the returns before each. The ceiling keeps one bad tick from hiding the next."""
    capped = pd.Series(np.minimum(sizes, ceiling))
    return SD_PER_MEAN_SIZE * capped.rolling(USUAL, min_periods=LEAST_HISTORY).mean().shift().to_numpy()
