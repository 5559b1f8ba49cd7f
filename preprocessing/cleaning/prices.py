"""``clean_prices``: drop what is no price, and mark the returns that cannot be trusted."""

from collections.abc import Collection
from datetime import date

import numpy as np
import pandas as pd

from ..clock import DAY, bar_length, by_time_of_day, is_overnight, times_of
from .report import combine, findings
from .returns import total_return_price

_RATIOS = np.log([2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100])
_SPLITS = np.r_[-np.log(1.5), -_RATIOS, _RATIOS]  # as log returns


def clean_prices(
    bars: pd.DataFrame,
    *,
    keep: Collection[str | date] = (),
    max_move: float = 0.3,
    max_sigmas: float = 20,
    min_volume: float = 0.1,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the bars with a bool column ``broken``, and a report with one row per change or finding.

    ``broken`` marks the rows whose return from the previous row cannot be trusted. Each row is judged from
    itself and earlier rows alone, and no close is rewritten.

    Args:
        keep: days or times whose moves and volumes are real, such as ``["2000-09-29"]``.
        max_move: a fall of more than this share, or the rise that would undo it, is broken.
        max_sigmas: so is a move of this many trailing standard deviations, if it is over 10% (3% within a
            session).
        min_volume: an intraday session is broken while its volume is under this share of the usual by then.
    """
    if "close" not in bars:
        raise ValueError("bars must have a 'close' column")
    if not (0 < max_move < 1 and max_sigmas > 0 and 0 <= min_volume < 1):
        raise ValueError("max_move must be within (0, 1), min_volume within [0, 1) and max_sigmas positive")
    bars, broken, report = _usable_rows(bars)
    report += _mend_columns(bars)
    kept = _kept_rows(times_of(bars), keep)
    for found, rows in (
        _jumps(bars, kept, max_move, max_sigmas),
        _holes(bars, kept),
        _thin_volume(bars, kept, min_volume),
    ):
        report.append(found)
        broken |= rows
    bars["broken"] = broken | bars.get("broken", False)
    return bars, combine(report)


def _usable_rows(bars: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, list[pd.DataFrame]]:
    """Sorted rows with a positive close, which of them follow a zero or negative one, and the findings."""
    report = [
        findings(pd.Series([count], [None]), problem, "dropped on reading; old is the count")
        for problem, count in bars.attrs.get("dropped", {}).items()
    ]
    if not times_of(bars).is_monotonic_increasing:
        report.append(findings(pd.Series([None], [None]), "rows out of order", "sorted"))
        bars = bars.sort_index(kind="stable")
    close = bars["close"].astype(float)
    absent, worthless = ~np.isfinite(close.to_numpy()), (close <= 0).to_numpy()
    usable = ~(absent | worthless)
    repeated = np.zeros(len(bars), bool)
    repeated[usable] = bars.index[usable].duplicated()
    if repeated.any() and (clashes := close[usable].groupby(level=0).nunique() > 1).any():
        raise ValueError(f"two rows disagree about the close at {clashes.idxmax()}; drop one")
    for rows, problem in (
        (absent, "no close"),
        (worthless, "price not positive"),
        (repeated, "repeated time"),
    ):
        report.append(findings(close[rows], problem, "dropped"))
    usable &= ~repeated
    if not usable.any():
        raise ValueError("bars has no row with a positive close")
    holes = np.cumsum(worthless)[usable]
    bars = bars[usable].copy()
    bars.attrs.pop("dropped", None)
    return bars, np.diff(holes, prepend=holes[0]) > 0, report


def _mend_columns(bars: pd.DataFrame) -> list[pd.DataFrame]:
    """Blank impossible opens, highs, lows and volumes, and fill gaps in the adjusted close, in place."""
    report = []
    close = bars["close"]
    ends = bars.filter(["open", "close"]).assign(previous=close.shift()).where(lambda prices: prices > 0)
    for name in bars.columns.intersection(["open", "high", "low", "adj_close", "volume"]):
        values = bars[name].astype(float)
        bad = np.isinf(values) | (values < 0 if name == "volume" else values <= 0)
        if name == "high":
            bad |= (values > ends.max(axis=1) * 2) | (values < bars.get("low", 0))
        elif name == "low":
            bad |= values < ends.min(axis=1) / 2
        report.append(findings(values[bad], "impossible value", "blanked"))
        bars[name] = values.mask(bad)
    if "adj_close" in bars:
        filled = close * (bars["adj_close"] / close).ffill()
        gaps = bars["adj_close"].isna() & filled.notna()
        report.append(findings(bars["adj_close"][gaps], "gap", "filled at the last adjustment", filled[gaps]))
        bars["adj_close"] = bars["adj_close"].fillna(filled)
    for name in bars.columns.intersection(["close", "volume"]):
        if len(bars) > 1 and bars[name].min() == bars[name].max():
            report.append(findings(bars[name].iloc[:1], "constant column", "reported"))
    return report


def _kept_rows(times: pd.DatetimeIndex, keep: Collection[str | date]) -> np.ndarray:
    kept, local = np.zeros(len(times), bool), times.tz_localize(None)
    for entry in [keep] if isinstance(keep, str | date) else keep:
        stamp = pd.Timestamp(pd.to_datetime(entry, errors="coerce")).tz_localize(None)
        rows = (local == stamp) | (local.normalize() == stamp)
        if not rows.any():
            raise ValueError(f"keep names {entry!r}, but no bar has that day or time")
        kept |= rows
    return kept


def _jumps(
    bars: pd.DataFrame, kept: np.ndarray, max_move: float, max_sigmas: float
) -> tuple[pd.DataFrame, np.ndarray]:
    price, times = total_return_price(bars), times_of(bars)
    change = pd.Series(np.log(price.to_numpy())).diff()
    size, limit, overnight = change.abs(), -np.log1p(-max_move), is_overnight(times)
    floor = 0.03 if bar_length(times) < DAY else 0.1
    # Clipping keeps one bad tick from hiding the next. For normal returns, s.d. = 1.25 x the mean size.
    sigma = 1.25 * size.mask(overnight).clip(upper=floor).rolling(20, min_periods=5).mean().shift()
    jump = (size > limit) | ((size > floor) & (size > max_sigmas * sigma) & ~overnight)
    outside = np.zeros(len(bars), bool)
    if "high" in bars and "low" in bars:
        outside = ((bars["close"] > bars["high"] * 1.03) | (bars["close"] < bars["low"] * 0.97)).to_numpy()
    unpriced = price.isna().to_numpy()
    jump = (jump | outside) & ~kept
    undone = jump.shift(fill_value=False) & ((change + change.shift()).abs() < size.shift() / 2)
    broken = (jump | undone | pd.Series(outside & ~kept).shift(fill_value=False)).to_numpy() & ~kept
    # The report, unlike the flags, may look one row ahead to name the cause.
    tick = (undone | undone.shift(-1, fill_value=False) | outside).to_numpy()[broken]
    split = (np.abs(change.to_numpy()[broken, None] - _SPLITS) < 0.05).any(axis=1)
    problem = np.select([tick, split], ["bad tick", "unadjusted split"], "jump")
    report = [
        findings(price[broken], problem, "marked broken"),
        findings(price[unpriced], "gap", "marked broken"),
    ]
    return combine(report), broken | unpriced | np.r_[False, unpriced[:-1]]


def _holes(bars: pd.DataFrame, kept: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows that follow a pause longer than any holiday."""
    times = times_of(bars)
    late = (times.to_series().diff() > DAY * 14 + bar_length(times) * 1.5).to_numpy() & ~kept
    return findings(bars["close"][late], "missing rows before", "marked broken"), late


def _thin_volume(bars: pd.DataFrame, kept: np.ndarray, min_volume: float) -> tuple[pd.DataFrame, np.ndarray]:
    """Compare the day's volume so far with its median at that time over the 20 days before."""
    times = times_of(bars)
    if "volume" not in bars or bar_length(times) >= DAY:
        return combine([]), np.zeros(len(bars), bool)
    days = times.normalize()
    so_far = bars["volume"].fillna(0).groupby(days).cumsum()
    profile, (day, slot) = by_time_of_day(so_far)
    usual = profile.ffill(axis=1).fillna(0).rolling(20, min_periods=3).median().shift().to_numpy()
    telling = usual[day, slot] > 0.02 * usual[day, -1]  # the first trades before the open prove nothing
    thin = telling & (so_far.to_numpy() < min_volume * usual[day, slot]) & ~kept
    first = np.flatnonzero(thin)[~days[thin].duplicated()]
    return findings(bars["volume"].iloc[first], "volume collapse", "marked broken"), thin
