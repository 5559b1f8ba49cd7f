"""Days of a real book's events as a market."""

import copy
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from ...storage.config import Config
from ..core.tape import MAX_AMOUNT, MAX_STEPS, Array, Clock, Tape
from ..markets import Replay
from . import replaying
from .book import REACH, SECOND
from .engine import Source
from .events import EVENT, BookDay, BookFeatures, Kind
from .replaying import STRETCH, FillRule
from .rules import IMBALANCE_WEIGHTS
from .survey import openings, survey

Side = Literal["sell", "buy", "both"]
SIGNS: dict[Side, tuple[int, ...]] = {"sell": (1,), "buy": (-1,), "both": (1, -1)}
MAX_SECONDS = 86_400

_MOST_RANGE = 8192  # ticks that the best prices may span in an episode; more is a stub quote or bad data
_MARGIN = REACH + len(IMBALANCE_WEIGHTS)  # ticks on a ladder beyond the best prices
_MOST_DECISIONS = 10_000_000  # in a day
_ROUNDING = 1e-6  # of a step


class Counts(NamedTuple):
    """What the days held."""

    events: int = 0
    halts: int = 0
    gaps: int = 0
    """Silences longer than `max_gap`, and wipes of the book."""
    crossed: int = 0
    """Spells in which the bid was at or above the ask."""
    off_exchange: int = 0
    skipped: int = 0
    """Starts that give no episode: crossed then, or meeting a halt, a gap, an empty side or a stub quote."""


class _Settings(Config):
    tick: float = Field(gt=0, le=MAX_AMOUNT)
    lot: int = Field(ge=1, le=10**9)
    seconds: float = Field(ge=1e-3, le=MAX_SECONDS)
    steps: int = Field(ge=1, le=MAX_STEPS)
    side: Side
    every: float | None = Field(gt=0)
    max_gap: float = Field(gt=0)

    @property
    def step_time(self) -> int:
        return round(self.seconds * SECOND / self.steps)

    @property
    def stride(self) -> int:
        """Steps between the starts of episodes."""
        steps = (self.every or 0) * self.steps / self.seconds or 1
        if abs(steps - max(round(steps), 1)) > _ROUNDING:
            raise ValueError(f"every must be a multiple of a step, {self.seconds / self.steps:g} s")
        return round(steps)


class _Cut(NamedTuple):
    """One day's episodes."""

    stretches: Array
    openings: list[Array]
    quotes: Array
    """The bid and the ask in ticks, `(stretches, steps + 1, 2)`."""
    depths: Array
    counts: Counts


class BookReplay(Replay):
    """Episodes cut from days of events, in order of time.

    Args:
        days: each day's events.
        tick: currency a share.
        lot: shares.
        seconds: the length of an episode.
        steps: its decisions.
        side: `"sell"`, `"buy"`, or `"both"` for a selling and then a buying episode from each start.
        every: seconds between starts, a multiple of a step. By default, one step.
        max_gap: seconds without an event that count as missing data.
        shuffle: whether episodes are drawn by seed, which is what training wants.
    """

    def __init__(
        self,
        days: Sequence[BookDay],
        *,
        tick: float = 0.01,
        lot: int = 100,
        seconds: float = 60,
        steps: int = 12,
        side: Side = "both",
        every: float | None = None,
        max_gap: float = 300,
        shuffle: bool = False,
    ) -> None:
        settings = _Settings(
            tick=tick, lot=lot, seconds=seconds, steps=steps, side=side, every=every, max_gap=max_gap
        )
        if not days:
            raise ValueError("a replay needs at least one day")
        self.tick = settings.tick
        self.lot = settings.lot
        self.seconds = settings.seconds
        self.steps = settings.steps
        self.side: Side = settings.side
        self.shuffle = shuffle
        self.has_ids = all(day.joined is not None for day in days)
        self._step_time = settings.step_time
        self._signs = np.array(SIGNS[self.side])

        self._events = np.zeros(sum(len(day.time) for day in days), EVENT)
        cuts = []
        first = 0
        for day in days:
            events = day.pack(self._events[first : first + len(day.time)], first)
            cuts.append(_cut(day, events, first, settings))
            first += len(events)
        self.counts = Counts(*np.sum([cut.counts for cut in cuts], axis=0).tolist())
        self._join(cuts)

        sides = len(self._signs)
        self.rows = sides * len(self._stretches)
        self.overlap = sides * -(-self.steps // settings.stride) - 1
        self._episodes_a_day = [len(cut.stretches) for cut in cuts]
        self.day = np.repeat(np.arange(len(days)), sides * np.array(self._episodes_a_day))
        """The index of each row's day."""
        self.start = np.repeat(self._stretches["start_time"], sides)
        """The time of each row's first decision."""
        self._observe([day.features for day in days])

    def _join(self, cuts: Sequence[_Cut]) -> None:
        self._stretches = np.concatenate([cut.stretches for cut in cuts], dtype=STRETCH)
        if not len(self._stretches):
            raise ValueError(
                f"the days hold no stretch of {self.seconds:g} s with both sides quoted and no halt or gap "
                f"({self.counts}); lower seconds, or check tick and the times"
            )
        books = [book for cut in cuts for book in cut.openings]
        ends = np.cumsum([len(book) for book in books])
        self._stretches["opening"][1:] = ends[:-1]
        self._stretches["opening_stop"] = ends
        self._openings = np.concatenate(books, dtype=EVENT)
        self._quotes = np.concatenate([cut.quotes for cut in cuts])
        self.depth = float(np.median(np.concatenate([cut.depths for cut in cuts])))
        """The shares that a market order can usually reach."""

    def with_features(self, features: Sequence[BookFeatures] | None) -> Self:
        """The same episodes with other features, one set for each day, or with none."""
        twin = copy.copy(self)
        twin._observe(features or [None] * len(self._episodes_a_day))
        return twin

    def _observe(self, features: Sequence[BookFeatures | None]) -> None:
        names = {tuple(each.names) if each else () for each in features}
        if len(names) != 1 or len(features) != len(self._episodes_a_day):
            raise ValueError("every day needs features of the same names, or none may have any")
        self.observed = names.pop()
        given = [each for each in features if each]
        if not given:
            return
        starts = np.split(self._stretches["start_time"], np.cumsum(self._episodes_a_day)[:-1])
        rows = []
        first = 0
        for each, start in zip(given, starts, strict=True):
            times = start[:, None] + self._step_time * np.arange(self.steps + 1)
            rows.append(first + _as_of(each, times))
            first += len(each.time)
        self._feature_rows = np.concatenate(rows)
        self._features = np.concatenate([np.stack([each.sell, each.buy], axis=1) for each in given])

    def take(self, clock: Clock, rows: Array) -> Tape:
        if clock.steps != self.steps:
            raise ValueError(f"this replay was cut for steps={self.steps}, not steps={clock.steps}")
        stretches, turn = np.divmod(rows, len(self._signs))
        signs = self._signs[turn]
        mids = self._quotes[stretches].mean(axis=2).T
        tape = {"price": self.tick * mids, "side": signs[None], "draw": stretches[None]}
        for k, name in enumerate(self.observed):
            tape[name] = self._features[self._feature_rows[stretches].T, (signs < 0).astype(int), k]
        return tape

    def source(self, fill_rule: FillRule) -> Source:
        """What the engine needs."""
        rule = np.array([get_args(FillRule).index(fill_rule)])
        return Source(
            kernel=replaying.advance,
            flow=(self._events, self._stretches, self._openings, self._quotes, rule),
            widths=self._stretches["high"] - self._stretches["low"] + 1,
            orders=0,
        )


def _as_of(features: BookFeatures, times: Array) -> Array:
    """The last row of the features at or before each time."""
    shape = (len(features.time), len(features.names))
    if np.shape(features.sell) != shape or np.shape(features.buy) != shape:
        raise ValueError(f"features need the shape {shape}: a row for each time and a column for each name")
    if (np.diff(features.time) < 0).any():
        raise ValueError("the times of features must rise")
    rows = np.searchsorted(features.time, times, side="right") - 1
    if (rows < 0).any():
        raise ValueError("features must start no later than the day's first decision")
    return rows


def _cut(day: BookDay, events: Array, first: int, settings: _Settings) -> _Cut:
    """The episodes of a day whose `events` are numbered from `first`."""
    opens, closes = day.hours
    steps = settings.steps
    decisions = (closes - opens) // settings.step_time + 1
    if decisions > _MOST_DECISIONS:
        raise ValueError(f"a day would pass the limit of {_MOST_DECISIONS:,} decisions; lengthen the steps")
    times = opens + settings.step_time * np.arange(max(decisions, steps + 1))
    moments = survey(events, times)
    interrupted, halts, gaps = _interruptions(day, times, round(settings.max_gap * SECOND))

    starts = np.arange(0, max(decisions - steps, 0), settings.stride)
    during = sliding_window_view(moments[1:], steps)[starts]
    low = during["low"].min(axis=1)
    high = during["high"].max(axis=1)
    usable = (moments["bid"] < moments["ask"])[starts] & (high - low <= _MOST_RANGE)
    usable &= sliding_window_view(moments["depth"] > 0, steps + 1)[starts].all(axis=1)
    usable &= ~sliding_window_view(interrupted, steps)[starts].any(axis=1)
    starts = starts[usable]

    stretches = np.zeros(len(starts), STRETCH)
    stretches["start_time"] = times[starts]
    stretches["cursor"] = first + moments["cursor"][starts]
    stretches["stop"] = first + len(events)
    stretches["low"] = low[usable] - _MARGIN
    stretches["high"] = high[usable] + _MARGIN
    stretches["visible"] = day.visible
    kinds = day.kind[moments["cursor"][0] : moments["cursor"][-1]]
    counts = Counts(
        events=len(events),
        halts=halts,
        gaps=gaps,
        crossed=int(moments["crossed"][1:].sum()),
        off_exchange=int((kinds == Kind.OFF_EXCHANGE).sum()),
        skipped=int((~usable).sum()),
    )
    quotes = np.column_stack([moments["bid"], moments["ask"]])[starts[:, None] + np.arange(steps + 1)]
    return _Cut(stretches, openings(events, stretches), quotes, moments["depth"][starts], counts)


def _interruptions(day: BookDay, times: Array, max_gap: int) -> tuple[Array, int, int]:
    """Whether each step between `times` meets a halt or a gap, and how many of each lie among them."""
    switches = np.flatnonzero((day.kind == Kind.HALT) | (day.kind == Kind.RESUME))
    is_halt = day.kind[switches] == Kind.HALT
    changes = switches[np.diff(is_halt, prepend=False)]
    bounds = np.append(day.time[changes], times[-1] + 1)
    halts = np.column_stack([bounds[:-1:2], bounds[1::2]])

    silent = np.flatnonzero(np.diff(day.time) > max_gap)
    silences = np.column_stack([day.time[silent] + 1, day.time[silent + 1]])
    if times[-1] - day.time[-1] > max_gap:
        silences = np.vstack([silences, [day.time[-1] + 1, times[-1] + 1]])
    wipes = day.time[day.kind == Kind.CLEAR]
    gaps = np.vstack([silences, np.column_stack([wipes, wipes])])

    interrupted = np.zeros(len(times) - 1, bool)
    found = []
    for spans in (halts, gaps):
        among = spans[(spans[:, 1] > times[0]) & (spans[:, 0] <= times[-1])]
        for begins, ends in np.searchsorted(times, among):
            interrupted[max(begins - 1, 0) : ends] = True
        found.append(len(among))
    return interrupted, found[0], found[1]
