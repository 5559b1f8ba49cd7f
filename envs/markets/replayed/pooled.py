"""Many stocks' episodes as one market."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ...core.tape import Array, Clock, Tape, full
from ..protocol import Replay
from .history import History
from .paths import Paths
from .sessions import Sessions


class Pooled(Replay):
    """The episodes of several stocks, by day and then by stock.

    Args:
        stocks: by symbol, all `History` or all `Sessions`, with the same steps and columns.
        scattered: serve the rows in a fixed random order, so that the first few are a fair sample.
        absent: why each other stock has no episode, by its symbol.

    Attributes:
        base: the same episodes, one stock after another.
        groups: the day of each row. Stocks move together, so standard errors count days, not rows.
        symbols: the stock of each row.
        left_out: as `stocks` count it, summed.
        left_out_days: of sessions, why each other day makes no episode, by symbol and then date.
    """

    def __init__(
        self,
        stocks: Mapping[str, History | Sessions],
        *,
        scattered: bool = False,
        absent: Mapping[str, str] | None = None,
    ) -> None:
        parts = list(stocks.values())
        windows = [part for part in parts if isinstance(part, History)]
        sessions = {symbol: part for symbol, part in stocks.items() if isinstance(part, Sessions)}
        kinds = {(type(part), frozenset(part.columns), part.observed) for part in parts}
        if len(kinds) != 1:
            raise ValueError("Pooled needs all History or all Sessions, with the same columns")
        self.base = History.joined(windows) if windows else _joined(list(sessions.values()))
        self.rows = self.base.rows
        self.observed = self.base.observed
        self.overlap = self.base.overlap
        self.shuffle = False
        self.absent = dict(absent or {})

        days = np.concatenate([part.days for part in parts]).astype("datetime64[D]")
        self._order = np.argsort(days, kind="stable")
        if scattered:
            self._order = np.random.default_rng(0).permutation(self._order)
        self.groups = days[self._order]
        self.symbols = np.repeat(np.array(list(stocks), object), [part.rows for part in parts])[self._order]

        self.left_out_days = {symbol: part.left_out_days for symbol, part in sessions.items()}
        reasons = Counter(why for dates in self.left_out_days.values() for why in dates.values())
        self.left_out = dict(reasons) or sum(part.left_out for part in windows)

    def take(self, clock: Clock, rows: Array) -> Tape:
        return self.base.take(clock, self._order[rows])


def _joined(parts: Sequence[Sessions]) -> Paths:
    columns = {name: np.hstack([full(part.columns, name) for part in parts]).T for name in parts[0].columns}
    return Paths(columns.pop("price"), shuffle=False, observed=parts[0].observed, **columns)
