"""Markets made of a table of past bars: its windows as they happened, or resampled in blocks."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from ...core.tape import Array, Clock, Tape
from ..protocol import Replay
from ..simulated.brownian import accumulate
from .paths import checked, impact_level

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = ("price", "volume", "expected_volume", "implied_volatility", "realised_volatility")


class History(Replay):
    """Every window of `steps + 1` bars, `every` rows apart, as an episode.

    `bars` has a `price` column, the `observed` feature columns, and optionally `volume`, `expected_volume`,
    `implied_volatility`, `realised_volatility` and a boolean `broken`. Windows that hold a missing value
    or cross a broken return are left out, and counted in `left_out`. Each window's prices are rescaled
    to start at `rescale`. With None they start at their own first price, or at the `quoted_price` beside
    an adjusted one; `reference_price` is then the price at which impact is stated, so that it follows
    the price. A step's volume is what trades after its decision.
    """

    def __init__(
        self,
        bars: "DataFrame",
        steps: int,
        *,
        every: int = 1,
        observed: Sequence[str] = (),
        rescale: float | None = 100.0,
        reference_price: float | None = None,
        shuffle: bool = False,
    ) -> None:
        if missing := [name for name in ("price", *observed) if name not in bars]:
            raise ValueError(f"bars has no column {missing[0]!r}; it has {list(bars.columns)}")
        if steps < 1 or every < 1:
            raise ValueError(f"steps and every must be at least 1, not {steps} and {every}")
        names = dict.fromkeys([*(name for name in _COLUMNS if name in bars), *observed])
        self.columns = {name: bars[name].to_numpy(float, copy=True) for name in names}
        if "volume" in self.columns:
            after = bars["volume"].rolling(every).sum().shift(-every).ffill().to_numpy(float)
            self.columns["volume"] = np.where(after > 0, after, np.nan)
        complete = np.isnan(list(self.columns.values())).sum(axis=0) == 0
        self.sound = complete[:-1] & complete[1:]
        """Whether the move from each row to the next can be used."""
        if "broken" in bars:
            self.sound &= ~bars["broken"].to_numpy(bool)[1:]
        span = steps * every
        faults = np.r_[0, np.cumsum(~self.sound)]
        self.starts = np.flatnonzero(faults[span:] == faults[:-span])
        if not self.starts.size:
            if complete.sum() > span and "broken" in bars and bars["broken"].any():
                raise ValueError(
                    f"every window of {span + 1} rows spans one of the {bars['broken'].sum()} marked "
                    f"broken, the last at {bars.index[bars['broken'].to_numpy(bool)][-1]}"
                )
            raise ValueError(
                f"history is shorter than an episode: {complete.sum()} complete rows of {len(bars)}, "
                f"and an episode needs {span + 1} in a row"
            )
        for name, column in self.columns.items():
            checked(name, column[complete], observed=name in observed)
        self.left_out = len(bars) - span - len(self.starts)
        self.rows = len(self.starts)
        self.steps = steps
        self.every = every
        self.overlap = span
        self.observed = tuple(observed)
        self.rescale = rescale
        self.shuffle = shuffle
        self.days = bars.index.to_numpy()[self.starts]
        """The label of each window's first row, such as its date."""
        self._quoted = bars["quoted_price"].to_numpy(float) if "quoted_price" in bars else None
        self._reference = np.full(len(bars), reference_price) if reference_price else None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The windows of several stocks that have the same columns and settings, one stock after another."""
        whole = copy.copy(parts[0])
        lengths = [len(part.columns["price"]) for part in parts]
        offsets = np.cumsum([0, *lengths[:-1]])
        whole.columns = {
            name: np.concatenate([part.columns[name] for part in parts]) for name in whole.columns
        }
        whole.sound = np.concatenate([np.append(part.sound, False) for part in parts])[:-1]
        whole.starts = np.concatenate(
            [part.starts + offset for part, offset in zip(parts, offsets, strict=True)]
        )
        whole.days = np.concatenate([part.days for part in parts])
        whole.rows = len(whole.starts)
        whole.left_out = sum(part.left_out for part in parts)
        quoted = [part.columns["price"] if part._quoted is None else part._quoted for part in parts]
        whole._quoted = np.concatenate(quoted)
        references = [part._reference for part in parts if part._reference is not None]
        whole._reference = np.concatenate(references) if references else None
        return whole

    def take(self, clock: Clock, rows: Array) -> Tape:
        where = self.starts[rows] + self.every * np.arange(self.steps + 1)[:, None]
        return self.read(clock, where, self.columns["price"][where])

    def read(self, clock: Clock, where: Array, price: Array) -> Tape:
        """The tape of the given rows of bars and prices, both `(steps + 1, episodes)`."""
        if clock.steps != self.steps:
            raise ValueError(f"this History has windows of steps={self.steps}, not steps={clock.steps}")
        tape = {name: column[where] for name, column in self.columns.items() if name != "price"}
        if self.rescale is not None:
            price = price / price[0] * self.rescale
        elif self._quoted is not None:
            price = price / price[0] * self._quoted[where[0]]
        if self._reference is not None:
            tape |= impact_level(price[:1], self._reference[where[0]])
        return tape | {"price": price}


class Bootstrap:
    """Endless new episodes from a `History`, in blocks of `block` steps on average.

    Returns and features are resampled together. A block ends with a jump to one of the `neighbours`
    bars nearest in implied (or else realised) volatility, so that marks do not leap at the seam.
    """

    def __init__(self, history: History, *, block: float = 5, neighbours: int = 40) -> None:
        if not block >= 1 or neighbours < 2:
            raise ValueError(f"block must be at least 1 and neighbours 2, not {block} and {neighbours}")
        self.history = history
        self.block = block
        self.observed = history.observed
        faults = np.r_[0, np.cumsum(~history.sound)]
        usable = np.flatnonzero(faults[history.every :] == faults[: -history.every])
        level = history.columns.get("implied_volatility", history.columns.get("realised_volatility"))
        if level is None:
            level = np.zeros(len(faults))
            neighbours = len(usable)
        self._sorted = usable[np.argsort(level[usable], kind="stable")]
        self._neighbours = min(neighbours, len(usable))
        lowest = np.searchsorted(level[self._sorted], level) - self._neighbours // 2
        self._lowest = np.clip(lowest, 0, len(usable) - self._neighbours)
        self._stuck = np.ones(len(faults), bool)
        self._stuck[usable] = False

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        history = self.history
        close = history.columns["price"]
        where = np.empty((clock.steps + 1, episodes), int)
        price = np.empty(where.shape)
        where[0] = rng.choice(history.starts, episodes)
        price[0] = close[where[0]]
        # A seam falls on arrival, so each row's features go with the return that truly followed them.
        for t in range(clock.steps):
            reached = where[t] + history.every
            price[t + 1] = price[t] * close[reached] / close[where[t]]
            jump = self._stuck[reached] | (rng.random(episodes) < 1 / self.block)
            alike = self._sorted[self._lowest[reached] + rng.integers(self._neighbours, size=episodes)]
            where[t + 1] = np.where(jump, alike, reached)
        return history.read(clock, where, price)


class Mirrored:
    """A replay's rows drawn at random, with each price move's sign set by a coin.

    Volume, features and the size of moves are as they happened, but no direction is left to memorise.
    It is the training market for a few dozen intraday sessions.
    """

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.observed = replay.observed

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        half = (episodes + 1) // 2  # episodes come in mirror-image pairs
        tape = self.replay.take(clock, rng.integers(self.replay.rows, size=half).repeat(2)[:episodes])
        signs = np.kron(rng.choice([-1.0, 1.0], (clock.steps, half)), [1, -1])[:, :episodes]
        return self.flipped(tape, signs)

    def flipped(self, tape: Tape, signs: Array) -> Tape:
        """The tape with each move times its sign, `(steps, episodes)`."""
        return tape | {"price": tape["price"][0] + accumulate(signs * np.diff(tape["price"], axis=0))}
