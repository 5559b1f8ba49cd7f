"""The user's own columns, from the price file and from side files, as last known at the end of every bar."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ... import preprocessing
from ...preprocessing.calendar import Calendar
from ...preprocessing.cleaning.report import combine, findings
from ...preprocessing.clock import DAY, bar_length, times_of
from ...preprocessing.joining import closes_later
from ...preprocessing.reading.cells import listing, matches
from ...preprocessing.reading.headings import UNNAMED
from ...preprocessing.reading.keywords import SIGNAL_PREFIX
from ...preprocessing.reading.names import SYMBOL, Names, aliases
from ...preprocessing.reading.numerals import NUMBER, is_gap
from .settings import DataConfig, Reading
from .side_files import on_clock_of, read_dated, with_own_zone

LASTS = 5
"""A value stands until the next, or for so many times its column's usual spacing."""
LEAST_AGE = 7 * DAY
"""A side file's value from so long before the first bar still counts there, however close its rows are."""
STRAY_NUMBERS = 0.1
"""The share of a column of text that may be numbers."""
_STOCK = SYMBOL + aliases("stock, instrument, security, sym, asset")
_NO_ROW = pd.Series([None], [None])  # for a finding that is about a whole file
_CHOICES = ("columns", "symbol", "duplicates")  # reading keywords that are dealt with here


@dataclass(frozen=True, eq=False)
class SignalFile:
    """A side file's columns of numbers, by its own times.

    Attributes:
        tables: each stock's rows, by its symbol.
        unused: the names of its other columns.
    """

    tables: dict[str, pd.DataFrame]
    unused: list[str]


def read_signal_files(config: DataConfig, symbols: Sequence[str]) -> list[SignalFile]:
    """The files of `data.signals`, each read once for all the stocks with these `symbols`."""
    reading = config.reading.get("signals", Reading())
    files = [_read(path, config, reading, symbols) for path in config.files("signals")]
    names = [*config.columns, *(name for file in files for name in file.tables[symbols[0]].columns)]
    lowered = [name.lower() for name in names]
    for name in names:
        if lowered.count(name.lower()) > 1:
            raise ValueError(f"two of the columns to observe are named {name!r}; rename one")
    lagged = config.signals_lag if isinstance(config.signals_lag, dict) else ()
    for name in (*reading.columns, *lagged):
        if name.lower() not in lowered[len(config.columns) :]:
            raise ValueError(f"data.signals has no column of numbers named {name!r}; it has {listing(names)}")
    return files


def with_signals(
    bars: pd.DataFrame,
    calendar: Calendar,
    files: Sequence[SignalFile],
    config: DataConfig,
    symbol: str,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The bars with a column `signal:NAME` for each signal, NaN where it has no recent value; and findings.

    Args:
        bars: one stock's, on the market's clock, with any `data.columns` as they were read.
        calendar: of the price file as it was stamped.
        files: from `read_signal_files`.
        config: the run's.
        symbol: the stock's.
    """
    arrivals = {name: bars[SIGNAL_PREFIX + name] for name in config.columns}
    found = []
    for file in files:
        table = file.tables[symbol]
        arrivals |= _arrivals(bars, calendar, table, config)
        found += [findings(_NO_ROW, f"{name!r} holds no numbers", "not observed") for name in file.unused]
        if not calendar.intraday and bar_length(times_of(table)) == DAY and closes_later(table, bars):
            action = "the day before's used; if they are this market's, set data.reading.signals.timezone"
            found.append(findings(_NO_ROW, "daily signals may close after the prices", action))

    early_rows = max(int(len(bars) * config.split[0]), 2)
    columns = {}
    for name, values in arrivals.items():
        standing = _standing(values, early_rows)
        lacking = standing.isna().rename(name)
        starts = lacking & ~lacking.shift(fill_value=False)
        found.append(findings(lacking[starts], f"no recent {name!r} from here", "its mean used"))
        columns[SIGNAL_PREFIX + name] = standing
    return bars.assign(**columns), combine(found)


def signals_of(bars: pd.DataFrame) -> pd.DataFrame:
    """The bars' signals, under the user's names."""
    names = [name for name in bars.columns if name.startswith(SIGNAL_PREFIX)]
    return bars[names].rename(columns=lambda name: name.removeprefix(SIGNAL_PREFIX))


def _read(path: Path, config: DataConfig, reading: Reading, symbols: Sequence[str]) -> SignalFile:
    table = with_own_zone(read_dated(path, config, "signals", without=_CHOICES), config, "signals")
    stock = next(iter(Names(table.columns).every(_STOCK)), None)
    others = [name for name in table.columns if name != stock]
    if reading.columns:
        wanted = {name.lower() for name in reading.columns}
        others = [name for name in others if name.lower() in wanted]
    else:  # a column with no name beside named ones is a row number
        others = [name for name in others if not name.startswith(UNNAMED)] or others
    numbers = table[others].select_dtypes("number").dropna(axis=1, how="all")
    unused = [name for name in others if name not in numbers]
    for name in unused:
        _check_is_text(table[name], path)
    if numbers.columns.empty:
        raise ValueError(f"{path}: found no column of numbers to observe among {listing(table.columns)}")

    if stock:
        return SignalFile(_by_stock(numbers, table[stock], symbols, path, reading), unused)
    if len(symbols) > 1 and {symbol.upper() for symbol in symbols} <= {name.upper() for name in others}:
        raise ValueError(f"{path} has a column for each stock; give a row for each, with a column 'symbol'")
    return SignalFile(dict.fromkeys(symbols, _one_row_a_time(numbers, path, reading)), unused)


def _check_is_text(column: pd.Series, path: Path) -> None:
    """Refuse a column that holds numbers among its words, since leaving it out could lose a signal."""
    cells = column.dropna().astype(str)
    cells = cells[~is_gap(cells)]
    is_number = matches(cells, NUMBER)
    if is_number.sum() > STRAY_NUMBERS * len(cells):
        raise ValueError(
            f"{path}: column {column.name!r} has numbers and also {cells[~is_number].iloc[0]!r:.40}; correct "
            "it, list it in data.reading.signals.missing, or choose data.reading.signals.columns"
        )


def _by_stock(
    table: pd.DataFrame, labels: pd.Series, symbols: Sequence[str], path: Path, reading: Reading
) -> dict[str, pd.DataFrame]:
    """Each stock's rows of a long table. One that it does not cover has none."""
    labels = labels.astype(str).str.upper().str.removesuffix(".0")  # identifiers are read as floats
    places = table.groupby(labels.to_numpy(str)).indices
    chosen = [reading.symbol] if isinstance(reading.symbol, str) else reading.symbol
    tables = {}
    for symbol in symbols:
        names = chosen or [symbol]
        rows = [row for name in names for row in places.get(name.upper(), ())]
        tables[symbol] = _one_row_a_time(table.iloc[sorted(rows)], path, reading)
    if all(rows.empty for rows in tables.values()):
        raise ValueError(
            f"{path} has no rows for {listing(chosen or symbols)}; set "
            f"data.reading.signals.symbol to one of {listing(labels.unique())}"
        )
    return tables


def _one_row_a_time(table: pd.DataFrame, path: Path, reading: Reading) -> pd.DataFrame:
    if table.index.is_unique:
        return table
    rows = table.groupby(level=0)
    differing = (rows.nunique() > 1).any(axis=1)
    if reading.duplicates is None and differing.any():
        raise ValueError(
            f"{path}: rows disagree about {differing.idxmax()}; name their stocks' column 'symbol', or set "
            "data.reading.signals.duplicates to 'first', 'last' or 'sum'"
        )
    merged = rows.sum(min_count=1) if reading.duplicates == "sum" else rows.agg(reading.duplicates or "last")
    merged.attrs = table.attrs
    return merged


def _arrivals(
    bars: pd.DataFrame, calendar: Calendar, table: pd.DataFrame, config: DataConfig
) -> dict[str, pd.Series]:
    """Each value at the first bar that knows it, and NaN at the bars that learn nothing."""
    if table.empty:
        return {name: pd.Series(np.nan, bars.index) for name in table.columns}
    spacing = bar_length(times_of(table))
    if spacing < DAY and calendar.stamp_zone:  # times with no zone are on the clock of the price file
        table = table.copy(deep=False)
        table.attrs = {"timezone": calendar.stamp_zone} | table.attrs
    table = on_clock_of(bars, table)
    known = config.signals_known
    if known == "auto" and _ends_with_bars(times_of(table), times_of(bars), calendar):
        known = "stamp"

    arrivals = {}
    for name, values in table.items():
        numbered = values.to_frame("value").assign(row=values.notna().cumsum())
        latest = preprocessing.join_known(
            bars,
            numbered.rename(columns={"value": name, "row": f"{name} row"}),
            known=known,
            lag=_lag_of(str(name), config),
            max_age=max(LASTS * spacing, LEAST_AGE),
        )
        arrivals[str(name)] = latest.iloc[:, 0].where(latest.iloc[:, 1].diff() != 0)
    return arrivals


def _lag_of(name: str, config: DataConfig) -> str:
    if isinstance(config.signals_lag, str):
        return config.signals_lag
    lags = {column.lower(): lag for column, lag in config.signals_lag.items()}
    return lags.get(name.lower(), "0s")


def _ends_with_bars(stamps: pd.DatetimeIndex, starts: pd.DatetimeIndex, calendar: Calendar) -> bool:
    """Whether a side file is stamped like its end-stamped prices: at times when bars end, and not start."""
    if calendar.stamped != "end" or bar_length(stamps) != calendar.bar:
        return False
    times = set(stamps.time)
    return times <= set((starts + calendar.bar).time) and not times <= set(starts.time)


def _standing(values: pd.Series, early_rows: int) -> pd.Series:
    """Each value carried on for as long as it lasts, by the spacing that the `early_rows` show."""
    gaps = np.diff(np.flatnonzero(values.iloc[:early_rows].notna()))
    return values.ffill(limit=int(LASTS * np.median(gaps)) if gaps.size else None)
