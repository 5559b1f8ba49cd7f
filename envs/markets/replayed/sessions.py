"""Intraday bars cut into one episode per trading day."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.tape import Array
from .paths import Paths

if TYPE_CHECKING:
    from pandas import DataFrame


class Sessions(Paths):
    """Each day's regular `hours` in `steps` equal slices.

    `bars` is indexed by the start of each bar on the exchange's clock, so a clock change needs no care,
    and has `price` (the bar's close), the `observed` features, and optionally `open`, `volume` and
    `broken`. A decision sees the bars that have ended; a missing bar carries the last price forward.
    The first price is the first bar's open or, with no `open` column, its close.
    Days that cannot be used are counted by reason in `left_out`: half days, days with a slice that has
    no trades, broken days, and days before the features are ready.

    The first `lead` bars make no episode: they only tell the next day its features.
    `profile` is the expected volume of each slice. It defaults to the mean over these days, so give
    held-out days the training days' `profile`. With volume, agents also see `volume_surprise`: the log
    of the day's volume so far over its forecast.
    """

    def __init__(
        self,
        bars: "DataFrame",
        steps: int = 13,
        *,
        hours: tuple[str, str] = ("09:30", "16:00"),
        observed: Sequence[str] = (),
        profile: Any = None,
        lead: int = 0,
        rescale: float | None = None,
        shuffle: bool = False,
    ) -> None:
        import pandas as pd

        if missing := [name for name in ("price", *observed) if name not in bars]:
            raise ValueError(f"bars has no column {missing[0]!r}; it has {list(bars.columns)}")
        if not isinstance(bars.index, pd.DatetimeIndex) or len(bars) < 2:
            raise ValueError("Sessions needs intraday bars with a DatetimeIndex")
        bars = bars.tz_localize(None).sort_index(kind="stable")
        start = bars.index.to_numpy("datetime64[s]")
        length = np.median(np.diff(start))
        opening, closing = (np.timedelta64(pd.Timedelta(f"{time}:00"), "s") for time in hours)
        if not length * steps <= closing - opening:
            raise ValueError(
                f"bars of {length} are too long for steps={steps} between {hours[0]} and {hours[1]}"
            )
        days = np.unique(start[lead:].astype("datetime64[D]"))
        edges = days[:, None] + opening + (closing - opening) * np.arange(steps + 1) // steps
        ended = np.searchsorted(start + length, edges, side="right")  # bars over by each edge

        volume = bars["volume"].fillna(0).to_numpy(float) if "volume" in bars else np.ones(len(bars))
        traded = np.r_[0, np.cumsum(volume)]
        sliced = np.diff(traded[ended])
        late = np.searchsorted(start, edges[:, -1] - np.timedelta64(165, "m"))
        price = bars["price"].to_numpy(float)[ended - 1]
        first = np.minimum(ended[:, 0], len(bars) - 1)
        price[:, 0] = bars["open" if "open" in bars else "price"].to_numpy(float)[first]
        carried = [*bars.columns.intersection(["implied_volatility", "realised_volatility"]), *observed]
        known = {name: np.r_[np.nan, bars[name].to_numpy(float)][ended] for name in carried}
        broken = np.r_[0, np.cumsum(bars["broken"] if "broken" in bars else np.zeros(len(bars)))]
        faults = {
            "half day": traded[ended[:, -1]] - traded[late] < 0.05 * sliced.sum(axis=1),
            "missing bars": (sliced <= 0).any(axis=1) | np.isnan(price).any(axis=1),
            "broken": broken[ended[:, -1]] > broken[ended[:, 0]],
            "warming up": np.isnan([price, *known.values()]).any(axis=(0, 2)),
        }
        reason = np.select(list(faults.values()), list(faults), "")
        self.left_out = dict(Counter(reason[reason != ""].tolist()))
        good = reason == ""
        if not good.any():
            raise ValueError(f"no whole session between {hours[0]} and {hours[1]}; left out: {self.left_out}")
        self.days = days[good]
        columns = {name: values[good] for name, values in known.items()}
        self.profile: Array | None = None
        if "volume" in bars:
            self.profile = np.asarray(sliced[good].mean(axis=0) if profile is None else profile, dtype=float)
            columns |= _volume_columns(sliced[good], self.profile)
            observed = [*observed, "volume_surprise"]
        price = price[good] if rescale is None else price[good] / price[good, :1] * rescale
        super().__init__(price, shuffle=shuffle, observed=observed, **columns)


def _volume_columns(volume: Array, profile: Array) -> dict[str, Array]:
    if profile.shape != volume.shape[1:]:
        raise ValueError(f"profile must have one volume for each of {volume.shape[1]} steps")
    surprise = np.log(volume.cumsum(axis=1) / profile.cumsum())
    return {
        "volume": np.pad(volume, ((0, 0), (0, 1)), "edge"),
        "expected_volume": np.pad(profile, (0, 1), "edge"),
        "volume_surprise": np.pad(surprise, ((0, 0), (1, 0))),
    }
