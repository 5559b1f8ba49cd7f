"""A daily surface of implied volatility: five fitted factors, or a grid by maturity and moneyness."""

import numpy as np
import pandas as pd

from ..cleaning.report import combine, findings
from ..reading.cells import extract, refuse
from ..reading.names import CLOSE, aliases
from ..reading.numerals import numeric_columns
from .days import NO_MOVE, TradingDays
from .sheet import DAY, Sheet

FACTORS = [f"beta_{k}" for k in range(1, 6)]
MONEYNESS = aliases("moneyness, relative strike, strike ratio")
VOLATILITY = aliases("iv, implied volatility, implied vol, impl volatility, volatility, vol")
TENOR = aliases("maturity, tenor, term")
MOST_NODES = 2000
_IN_YEARS = {"d": 1 / 365, "w": 7 / 365, "m": 1 / 12, "y": 1.0}
_TENOR = r"(?i)^(?P<count>\d+(?:\.\d+)?) ?(?P<unit>[dwmy])"
_IN_PERCENT = 3
"""A usual volatility or moneyness above this is in percent."""
_CENTRAL = (0.7, 1.4)
"""Where the middle of a grid's moneyness lies, if it is the strike over the price."""


def has_factors(sheet: Sheet) -> bool:
    return sheet.find(["beta1"]) is not None


def factors_of(sheet: Sheet) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each day, with the five factors, and the findings."""
    names = [sheet.need([factor.replace("_", "")], factor) for factor in FACTORS]
    columns = {factor: sheet.numbers(name) for factor, name in zip(FACTORS, names, strict=True)}
    table = _dated(sheet, columns, names)
    _check_unique(table, [])
    return _checked(sheet, table.loc[:, FACTORS], table)


def grid_of(sheet: Sheet) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each day, maturity and moneyness, in that order, and the findings."""
    maturity, years = _maturity(sheet)
    names = [maturity, sheet.need(MONEYNESS, "moneyness"), sheet.need(VOLATILITY, "implied volatility")]
    moneyness = _as_decimal(sheet.numbers(names[1]))
    if not (moneyness.min() > 0 and _CENTRAL[0] < np.median(moneyness) < _CENTRAL[1]):
        raise ValueError("moneyness must be the strike over the underlying's price, such as 0.95 or 95")
    volatility = sheet.numbers(names[2])
    volatility = _as_decimal(np.where(volatility > 0, volatility, np.nan))
    table = _dated(sheet, {"years": years, "moneyness": moneyness, "volatility": volatility}, names)
    _check_unique(table, ["years", "moneyness"])
    axes = pd.MultiIndex.from_product(_axes(table), names=["years", "moneyness"])
    given = table.pivot(columns=["years", "moneyness"], values="volatility").reindex(columns=axes)
    smiles = given.stack("years", future_stack=True)
    filled = smiles.T.interpolate("index", limit_direction="both").T.unstack("years")
    nodes = pd.DataFrame(filled).swaplevel(axis=1).reindex(columns=axes)
    holes = (given.isna() & nodes.notna()).sum(axis=1).rename("volatility")

    daily, found = _checked(sheet, nodes, table)
    grid = nodes.loc[daily.index].melt(value_name="volatility", ignore_index=False)
    grid = grid.join(daily).sort_values(["date", "years", "moneyness"])
    holes_filled = findings(holes.loc[holes > 0], "day with holes in its grid", "filled along moneyness")
    return grid, combine([found, holes_filled, _calendar_arbitrage(grid)])


def _axes(table: pd.DataFrame) -> list[np.ndarray]:
    axes = [np.unique(table["years"]), np.unique(table["moneyness"])]
    nodes = len(axes[0]) * len(axes[1])
    if nodes > MOST_NODES or 2 * len(table) < nodes * table.index.nunique():
        raise ValueError(
            f"a grid has the same maturities and moneyness every day, at most {MOST_NODES:,} pairs, but "
            f"this has {len(axes[0]):,} by {len(axes[1]):,}; for a chain, give each strike and expiry"
        )
    return axes


def _maturity(sheet: Sheet) -> tuple[str, np.ndarray]:
    """The column of maturities, and those in years."""
    if name := sheet.find(["years"]):
        return name, sheet.positive(name)
    if name := sheet.find(["days"]):
        return name, sheet.positive(name) * _IN_YEARS["d"]
    name = sheet.need(TENOR, "the maturity")
    parts = extract(sheet.text(name), _TENOR)
    advice = "has no unit; write it as 30D or 3M, or call the column 'days' or 'years'"
    refuse(sheet.text(name), parts["unit"].isna().to_numpy(), advice)
    unit = parts["unit"].str.lower().map(_IN_YEARS).to_numpy(float)
    return name, parts["count"].astype(float).to_numpy() * unit


def _as_decimal(values: np.ndarray) -> np.ndarray:
    return values / 100 if np.nanmedian(values) > _IN_PERCENT else values


def _dated(sheet: Sheet, columns: dict[str, np.ndarray], used: list[str]) -> pd.DataFrame:
    """The columns by date, with the underlying's price: the one so named, or else the one that is left."""
    date = sheet.day_column or sheet.need(DAY, "the date")
    left = [name for name in numeric_columns(sheet.block.cells, ()) if name not in (date, *used)]
    name = sheet.underlying_column or sheet.find(CLOSE)
    if name is None and len(left) != 1:
        raise ValueError("the file does not say which column is the underlying's price; pass close=")
    days = pd.DatetimeIndex(sheet.days(sheet.text(date)), name="date")
    table = pd.DataFrame(columns | {"underlying": sheet.numbers(name or left[0])}, days)
    return table.loc[~table.reset_index().duplicated().to_numpy()].sort_index(kind="stable")


def _check_unique(table: pd.DataFrame, keys: list[str]) -> None:
    twice = table.index[table.reset_index().duplicated(["date", *keys])]
    if len(twice):
        raise ValueError(f"rows disagree about the surface on {twice[0]:%Y-%m-%d}; keep one surface a day")


def _checked(sheet: Sheet, nodes: pd.DataFrame, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The days whose ``nodes`` are all there, with any factors, and the findings."""
    underlying = table.groupby("date")["underlying"].median()
    is_whole = nodes.notna().all(axis=1) & (underlying > 0)
    if not is_whole.any():
        raise ValueError("no day has a whole surface and a price of the underlying")
    days = TradingDays.of(table, sheet.keywords.exchange)
    is_stale = (nodes == nodes.shift()).all(axis=1) & (underlying != underlying.shift())
    is_bad = is_stale | ~is_whole
    is_broken = is_bad | is_bad.shift(fill_value=False) | nodes.index.isin(days.after_a_skip)
    daily = table.filter(FACTORS).groupby("date").first().assign(underlying=underlying, broken=is_broken)
    found = [
        findings(underlying.loc[~is_whole], "day with no whole surface", NO_MOVE),
        findings(underlying.loc[is_stale], "stale surface", NO_MOVE),
        days.report(),
    ]
    return daily.loc[is_whole], combine(found)


def _calendar_arbitrage(grid: pd.DataFrame) -> pd.DataFrame:
    variance = grid.assign(variance=grid["volatility"] ** 2 * grid["years"])
    falls = (variance.groupby(["date", "moneyness"])["variance"].diff() < 0).to_numpy()
    return findings(grid.loc[falls, "volatility"], "total variance that falls with maturity", "kept")
