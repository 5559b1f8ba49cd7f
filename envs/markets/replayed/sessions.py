"""Intraday bars cut into one episode per trading day."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from ...core.tape import Array
from .paths import Paths, impact_level

if TYPE_CHECKING:
    from pandas import DataFrame

ClosingBar = Literal["short", "print", "dropped"]

DAY = 86_400  # seconds, as are all times here
LATE = 165 * 60  # the end of a session that a half day lacks
HALF_DAY_SHARE = 0.05  # a half day trades under this share of its volume so late


class Sessions(Paths):
    """Each day's `hours` in `steps` slices of equal trading time, to the nearest bar.

    A decision sees the bars that have ended; a missing bar carries the last price forward. The first price
    is the first bar's open or, with no `open` column, its close. With volume, agents also see
    `volume_surprise`: the log of the day's volume so far over its forecast.

    Args:
        bars: indexed by the start of each bar on the exchange's clock, with `price` (the bar's close), the
            `observed` features, and optionally `open`, `volume`, `quoted_price` and `broken`.
        hours: the open and the close, or one such pair for each stretch between breaks. A time that is
            earlier than the one before is on the next day.
        profile: the expected volume of each slice. By default each day expects the mean of the days before
            it, and the first makes no episode.
        variance_share: each slice's expected share of the day's variance, which becomes that column.
        lead: how many first bars make no episode: they only tell the next day its features.
        rescale: the price that every day starts at. None keeps the day's own.
        reference_price: the price at which impact is stated, so that it follows each day's price.
        bar_seconds: the length of a bar; by default, the median gap.
        closing_bar: a bar that would end after the close is a `"short"` one, or is `"dropped"`. With
            `"print"`, a bar stamped at the close holds the closing auction and joins the last slice.

    Attributes:
        days: the date of each episode's close.
        profile: the one given, or else the mean over the whole sessions, to give to later days.
        left_out_days: why each other day makes no episode, by its date.
        left_out: how many days there are for each such reason.
    """

    def __init__(
        self,
        bars: "DataFrame",
        steps: int = 13,
        *,
        hours: tuple[str, str] | Sequence[tuple[str, str]] = ("09:30", "16:00"),
        observed: Sequence[str] = (),
        profile: ArrayLike | None = None,
        variance_share: ArrayLike | None = None,
        lead: int = 0,
        rescale: float | None = None,
        reference_price: float | None = None,
        bar_seconds: float | None = None,
        closing_bar: ClosingBar = "short",
        shuffle: bool = False,
    ) -> None:
        import pandas as pd

        if missing := [name for name in ("price", *observed) if name not in bars]:
            raise ValueError(f"bars has no column {missing[0]!r}; it has {list(bars.columns)}")
        if not isinstance(bars.index, pd.DatetimeIndex) or len(bars) < 2:
            raise ValueError("Sessions needs intraday bars with a DatetimeIndex")
        bars = bars.tz_localize(None).sort_index(kind="stable")
        start = bars.index.to_numpy("datetime64[s]").astype(np.int64)
        length = max(round(bar_seconds or float(np.median(np.diff(start)))), 1)
        times = np.ravel(hours).tolist()
        between = f"between {times[0]} and {times[-1]}"
        stretches = _stretches(times)
        ends = _bar_ends(stretches, length, closing_bar)
        if len(ends) < steps:
            raise ValueError(f"bars of {length} seconds are too long for steps={steps} {between}")

        opening = stretches[0, 0]
        closing = stretches[-1, 1]
        day, since_open = np.divmod(start[lead:] - opening, DAY)
        midnights = np.unique(day[since_open < closing - opening]) * DAY
        edges = midnights[:, None] + np.r_[opening, ends][len(ends) * np.arange(steps + 1) // steps]
        over = _over_at(start, length, stretches, closing_bar)
        ended = np.searchsorted(over, edges, side="right")  # bars over by each edge

        volume = bars["volume"].fillna(0).to_numpy(float) if "volume" in bars else np.ones(len(bars))
        traded = np.r_[0, np.cumsum(volume)]
        sliced = np.diff(traded[ended])
        late = traded[ended[:, -1]] - traded[np.searchsorted(start, edges[:, -1] - LATE)]
        price = _prices(bars, ended)
        carried = [*bars.columns.intersection(["implied_volatility", "realised_volatility"]), *observed]
        known = {name: np.r_[np.nan, bars[name].to_numpy(float)][ended] for name in carried}
        broken = np.r_[0, np.cumsum(bars["broken"] if "broken" in bars else np.zeros(len(bars)))]
        faults = {
            "half day": _half_days(late, sliced.sum(axis=1)),
            "missing bars": (sliced <= 0).any(axis=1) | np.isnan(price).any(axis=1),
            "broken": broken[ended[:, -1]] > broken[ended[:, 0]],
            "warming up": np.isnan([price, *known.values()]).any(axis=(0, 2)),
        }
        reason = np.select(list(faults.values()), list(faults), "")
        whole = reason == ""
        if "volume" in bars and profile is None:
            reason[np.flatnonzero(whole)[:1]] = "warming up"
        good = reason == ""
        dates = ((midnights + closing - 1) // DAY).astype("datetime64[D]")
        self.days = dates[good]
        self.left_out_days = dict(zip(dates[~good].astype(str).tolist(), reason[~good].tolist(), strict=True))
        self.left_out = dict(Counter(self.left_out_days.values()))
        if not whole.any():
            raise ValueError(f"no whole session {between}; left out: {self.left_out}")
        if not good.any():
            raise ValueError("one session has no earlier one to forecast its volume; give more, or a profile")

        columns = {name: values[good] for name, values in known.items()}
        self.profile: Array | None = None
        if "volume" in bars:
            self.profile = np.asarray(sliced[whole].mean(axis=0) if profile is None else profile, dtype=float)
            if self.profile.shape != (steps,):
                raise ValueError(f"profile must have one volume for each of {steps} steps")
            expected = _means_of_earlier(sliced[whole]) if profile is None else self.profile[None]
            columns |= _volume_columns(sliced[good], expected)
            observed = [*observed, "volume_surprise"]
        if variance_share is not None:
            columns["variance_share"] = np.pad(variance_share, (0, 1), "edge")
        price = price[good] if rescale is None else price[good] / price[good, :1] * rescale
        if reference_price:
            columns |= impact_level(np.broadcast_to(price[:, :1], price.shape), reference_price)
        super().__init__(price, shuffle=shuffle, observed=observed, **columns)


def _stretches(times: Sequence[str]) -> Array:
    """Ascending opens and closes, `(stretches, 2)`, from the midnight before the first."""
    seconds: list[int] = []
    for time in times:
        hour, minute = time.split(":")
        second = 3600 * int(hour) + 60 * int(minute)
        seconds.append(second + DAY if seconds and second <= seconds[-1] else second)
    return np.reshape(seconds, (-1, 2))


def _bar_ends(stretches: Array, length: int, closing_bar: ClosingBar) -> Array:
    """When each bar of a full session ends."""
    ends = []
    for opening, closing in stretches:
        whole = np.arange(opening, closing, length) + length
        ends.append(whole[whole <= closing] if closing_bar == "dropped" else np.minimum(whole, closing))
    return np.concatenate(ends)


def _over_at(start: Array, length: int, stretches: Array, closing_bar: ClosingBar) -> Array:
    """When each bar's trading is over: at its end, or at a bell that comes first."""
    over = start + length
    if closing_bar == "dropped":
        return over
    for closing in stretches[:, 1]:
        to_bell = (closing - start) % DAY
        cut_short = to_bell < length
        if closing_bar != "print":
            cut_short &= to_bell > 0
        over = np.where(cut_short, start + to_bell, over)
    return over


def _prices(bars: "DataFrame", ended: Array) -> Array:
    """The price at each edge, `(days, steps + 1)`, at the level that was quoted that day."""
    closes = bars["price"].to_numpy(float)
    first = np.minimum(ended[:, 0], len(bars) - 1)
    price = closes[ended - 1]
    price[:, 0] = bars["open" if "open" in bars else "price"].to_numpy(float)[first]
    if "quoted_price" in bars:
        price *= (bars["quoted_price"].to_numpy(float) / closes)[first, None]
    return price


def _half_days(late: Array, total: Array) -> Array:
    """The days with little volume late in the session, unless this market is always that quiet then."""
    share = late / np.where(total > 0, total, np.nan)
    usual = np.nanmax(share, initial=0)
    return share < min(HALF_DAY_SHARE, usual / 5)


def _means_of_earlier(volume: Array) -> Array:
    """For each day but the first, the mean of the rows before its own."""
    return volume[:-1].cumsum(axis=0) / np.arange(1, len(volume))[:, None]


def _volume_columns(volume: Array, expected: Array) -> dict[str, Array]:
    """`volume` is `(days, steps)`, and `expected` has a row for each day or one for all."""
    expected = np.broadcast_to(expected, volume.shape)
    surprise = np.log(volume.cumsum(axis=1) / expected.cumsum(axis=1))
    return {
        "volume": np.pad(volume, ((0, 0), (0, 1)), "edge"),
        "expected_volume": np.pad(expected, ((0, 0), (0, 1)), "edge"),
        "volume_surprise": np.pad(surprise, ((0, 0), (1, 0))),
    }
