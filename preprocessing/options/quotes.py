"""Checks of a chain's quotes. Each looks only at its own day and the days before."""

import numpy as np
import pandas as pd

from ..cleaning.report import combine, findings
from .days import NO_MOVE, TradingDays
from .forwards import CALENDAR_YEAR, implied_forwards
from .keywords import OptionKeywords

SET_ASIDE = "set aside"
STALE_MOVE = 0.01
STALE_WORTH = 0.01
"""An option worth this share of the underlying cannot stand still while that moves by `STALE_MOVE`."""
CARRY_EXPLAINS = 0.03
"""Of the underlying's price: dividends or a cost of borrowing can put a true price so far past a bound."""
_ROUNDING = 1e-9
COLUMNS = [
    "contract",
    "kind",
    "expiry",
    "days_left",
    "strike",
    "bid",
    "ask",
    "price",
    "underlying",
    "forward",
    "broken",
]


def checked_chain(chain: pd.DataFrame, keywords: OptionKeywords) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The chain with a ``price`` wherever its quote can be believed, and the findings."""
    is_expired = (chain["expiry"] < chain.index).to_numpy()
    is_repeat = chain.reset_index().duplicated().to_numpy()
    found = [
        _found(chain, is_expired, "quote after expiry", "dropped"),
        _found(chain, is_repeat, "repeated row", "dropped"),
    ]
    chain = chain.loc[~is_expired & ~is_repeat]
    _check_one_a_day(chain)

    is_quoted = (chain["ask"] > 0) & (chain["bid"].fillna(0) >= 0)
    bid = chain["bid"].fillna(0).where(is_quoted)
    ask = chain["ask"].where(is_quoted)
    price = ((bid + ask) / 2).where(is_quoted, chain["last"].where(chain["last"] > 0))
    days = TradingDays.of(chain, keywords.exchange)
    chain = chain.assign(bid=bid, ask=ask, price=price, day=days.present.searchsorted(chain.index))
    before = chain.groupby("contract")[["bid", "ask", "price", "underlying", "strike", "day"]].shift()
    excess = _past_bounds(chain, keywords)

    faults = {
        "no price": price.isna(),
        "crossed quote": bid > ask,
        "stale quote": _is_stale(chain, before),
        "price far outside arbitrage bounds": excess > CARRY_EXPLAINS,
    }
    is_bad = np.zeros(len(chain), bool)
    for problem, is_at_fault in faults.items():
        found.append(_found(chain, is_at_fault.to_numpy() & ~is_bad, problem, SET_ASIDE))
        is_bad |= is_at_fault.to_numpy()
    is_adjusted = ((chain["strike"] - before["strike"]).abs() > _ROUNDING).to_numpy()
    has_gap = (chain["day"] - before["day"] > 1).to_numpy()
    is_ex_dividend = (chain["dividend"] > 0).to_numpy()
    found += [
        _found(chain, (excess > _ROUNDING).to_numpy() & ~is_bad, "price outside arbitrage bounds", "kept"),
        _found(chain, has_gap, "contract that skips days", "marked at its last implied volatility"),
        _found(chain, is_adjusted, "adjusted strike", NO_MOVE),
        _found(chain, is_ex_dividend & ~chain.index.duplicated(), "dividend", NO_MOVE),
        days.report(),
    ]
    chain.loc[is_bad, ["bid", "ask", "price"]] = np.nan
    changed = chain.index[is_adjusted | is_ex_dividend]
    chain["broken"] = chain.index.isin(days.after_a_skip) | chain.index.isin(changed)
    chain["days_left"] = days.until(chain.index.to_numpy(), chain["expiry"].to_numpy())
    chain["forward"] = implied_forwards(chain, keywords.rate)
    return chain.loc[:, COLUMNS], combine(found)


def _found(chain: pd.DataFrame, rows: np.ndarray, problem: str, action: str) -> pd.DataFrame:
    return findings(chain.loc[rows, "contract"], problem, action)


def _check_one_a_day(chain: pd.DataFrame) -> None:
    if chain.empty:
        raise ValueError("every quote is dated after its expiry; check date= and dayfirst=")
    twice = chain.loc[chain.reset_index().duplicated(["date", "contract"]).to_numpy(), "contract"]
    if len(twice):
        raise ValueError(
            f"contract {twice.iloc[0]!r} has several quotes on {twice.index[0]:%Y-%m-%d}; "
            "keep one a day, or add a column 'contract' that tells them apart"
        )


def _is_stale(chain: pd.DataFrame, before: pd.DataFrame) -> pd.Series:
    """A last price from an earlier day, or a quote that stood still while the underlying moved."""
    is_old_trade = chain["ask"].isna() & (chain["last_trade"] < chain.index)
    stood_still = (chain["price"] == before["price"]) & (chain["ask"].fillna(0) == before["ask"].fillna(0))
    has_moved = (chain["underlying"] / before["underlying"] - 1).abs() > STALE_MOVE
    return is_old_trade | (stood_still & has_moved & (chain["price"] > STALE_WORTH * chain["underlying"]))


def _past_bounds(chain: pd.DataFrame, keywords: OptionKeywords) -> pd.Series:
    """How far the ask is below a European option's least value, or the bid above its greatest.

    It is a share of the underlying's price, and negative within the bounds.
    """
    years = (chain["expiry"].to_numpy() - chain.index.to_numpy()) / CALENDAR_YEAR
    share = chain["underlying"] * np.exp(-keywords.dividend * years)
    cash = chain["strike"] * np.exp(-keywords.rate * years)
    is_call = chain["kind"] == "call"
    received = share.where(is_call, cash)
    paid = cash.where(is_call, share)
    too_cheap = received - paid - chain["ask"].fillna(chain["price"])
    too_dear = chain["bid"].fillna(chain["price"]) - received
    return too_cheap.clip(lower=too_dear) / chain["underlying"]
