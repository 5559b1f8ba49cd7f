"""Which days a file skips, and how many trading days lie between two dates."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..calendar import listed_calendar
from ..cleaning.lapses import FRIDAY, LONGEST_HOLIDAY
from ..cleaning.report import combine, findings

NO_MOVE = "no episode spans it"
_WORKING_WEEK = "1111100"
_WHOLE_WEEK = "1111111"


class TradingDays(NamedTuple):
    """A file's days, and the others on which the market was open or shut."""

    present: pd.DatetimeIndex
    skipped: pd.DatetimeIndex
    holidays: pd.DatetimeIndex
    week: str
    """Which of Monday to Sunday trade."""
    assumed: bool
    """Whether the holidays are inferred, with no exchange's calendar."""

    @classmethod
    def of(cls, table: pd.DataFrame, exchange: str | None) -> Self:
        present = pd.DatetimeIndex(table.index.unique())
        week = _WHOLE_WEEK if trades_at_weekends(present) else _WORKING_WEEK
        days = pd.date_range(present[0], present[-1])
        absent = days[np.is_busday(days.to_numpy().astype("M8[D]"), weekmask=week)].difference(present)
        if exchange and len(absent):
            is_skipped = absent.isin(listed_calendar(exchange, present[0], present[-1]).sessions)
        else:
            after = present.searchsorted(absent)
            is_skipped = (present[after] - present[after - 1] > LONGEST_HOLIDAY) | (week == _WHOLE_WEEK)
        return cls(present, absent[is_skipped], absent[~is_skipped], week, assumed=not exchange)

    @property
    def after_a_skip(self) -> pd.DatetimeIndex:
        """The days whose move from the one before is more than a day's."""
        return self.present[self.present.searchsorted(self.skipped)].unique()

    def until(self, days: np.ndarray, expiries: np.ndarray) -> np.ndarray:
        """The trading days after each of ``days``, up to its expiry."""
        holidays = self.holidays.to_numpy().astype("M8[D]")
        first = days.astype("M8[D]") + 1
        return np.busday_count(first, expiries.astype("M8[D]") + 1, weekmask=self.week, holidays=holidays)

    def report(self) -> pd.DataFrame:
        found = [findings(self.skipped.to_series(name="date"), "skipped day", NO_MOVE)]
        if self.assumed:
            action = "taken for a holiday, which exchange= would check"
            found.append(findings(self.holidays.to_series(name="date"), "weekday with no rows", action))
        return combine(found)


def trades_at_weekends(days: pd.DatetimeIndex) -> bool:
    """Whether at least half of the weekend days that a whole week would have are there."""
    return bool((days.to_series().dt.day_of_week > FRIDAY).mean() > 1 / len(_WHOLE_WEEK))
