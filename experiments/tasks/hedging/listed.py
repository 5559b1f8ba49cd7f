"""Listed options as a desk writes them down: in `--leg`, or in a positions file."""

from __future__ import annotations

import datetime
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from ....envs.core.config import Config
from ....envs.core.tape import MAX_AMOUNT

if TYPE_CHECKING:
    import pandas as pd

MAX_LEGS = 10_000

_COLUMNS = {
    "kind": "kind, right, put call, call put, cp, pc, cp flag, option type, type",
    "strike": "strike, exercise",
    "expiry": "expiry, expiration, expiry date, expiration date, exp date, exp, exdate, maturity",
    "days": "trading days, days",
    "quantity": "quantity, qty, position, pos, net position, contracts, lots",
    "multiplier": "multiplier, mult, contract multiplier, contract size",
    "volatility": "implied volatility, implied vol, impl vol, impl volatility, iv, volatility",
    "side": "side, long short, buy sell, direction",
    "underlying": "underlying, underlying symbol, root, ticker, symbol",
}
"""What a positions file may call each column. Earlier names win."""
_KINDS = {"c": "call", "calls": "call", "p": "put", "puts": "put"}
_SIDES = {"long": 1, "buy": 1, "bought": 1, "l": 1, "b": 1, "short": -1, "sell": -1, "sold": -1, "s": -1}
_ROOT = re.compile(r"\W*([^\W\d]*)")
"""The underlying at the start of an option's symbol, such as SPY in SPY240614P00500000."""


def _kind(given: object) -> object:
    word = str(given).strip().lower()
    return _KINDS.get(word, word)


def _share(given: object) -> object:
    """`15%` as 0.15."""
    return float(given[:-1]) / 100 if isinstance(given, str) and given.endswith("%") else given


Volatility = Annotated[float, BeforeValidator(_share), Field(gt=0)]


class Leg(Config):
    """A position in one listed option.

    Attributes:
        strike: in the currency of the prices.
        expiry: its last trading date.
        days: in place of `expiry`, the trading days to it.
        quantity: contracts, negative when short.
        multiplier: shares for each contract.
        volatility: today's implied volatility, annualised.
    """

    kind: Annotated[Literal["call", "put"], BeforeValidator(_kind)]
    strike: float = Field(gt=0, le=MAX_AMOUNT)
    expiry: datetime.date | None = None
    days: int | None = Field(default=None, ge=1)
    quantity: float = Field(ge=-MAX_AMOUNT, le=MAX_AMOUNT)
    multiplier: float | None = Field(default=None, gt=0, le=MAX_AMOUNT)
    volatility: Volatility | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.expiry is None) == (self.days is None):
            raise ValueError("give either expiry, a date, or days, the trading days left")
        return self

    @property
    def sign(self) -> float:
        return 1.0 if self.kind == "call" else -1.0

    def __str__(self) -> str:
        """Such as `the 500 put of 2024-06-14`."""
        when = f"of {self.expiry}" if self.expiry else f"with {self.days} days left"
        return f"the {self.strike:g} {self.kind} {when}"


class Mark(NamedTuple):
    """What a leg is valued at."""

    volatility: float
    basis: float = 1.0
    """The market's forward price over the one that the run's rate and dividend give."""


def as_legs(given: object) -> object:
    """Legs from one or several of: text such as `kind=put,strike=500,...`, a dict, or a `Leg`."""
    several = given if isinstance(given, list | tuple) else [given]
    return [Leg(**_terms(each)) if isinstance(each, str) else each for each in several]


def _terms(text: str) -> dict[str, Any]:
    terms = {}
    for part in text.split(","):
        name, equals, value = (piece.strip() for piece in part.partition("="))
        if not equals:
            raise ValueError(f"{part!r} is not NAME=VALUE; write numbers with no thousands separator")
        name = "volatility" if name in ("iv", "implied_volatility") else name
        if name in terms:
            raise ValueError(f"{name} is given twice; use one --leg for each contract")
        terms[name] = value
    return terms


def read_positions(path: Path, *, dayfirst: bool | None = None) -> list[Leg]:
    """The legs in a table with a row for each contract, in any format that `read_table` takes."""
    from ....preprocessing import read_table

    table = read_table(path, date=False)
    if len(table) > MAX_LEGS:
        raise ValueError(f"{path} has {len(table):,} rows, past the limit of {MAX_LEGS:,} legs")
    names = _column_names(path, table)
    if "expiry" in names:
        names.pop("days", None)  # a broker's are calendar days
        table = read_table(path, date=names["expiry"], dayfirst=dayfirst)
        table[names["expiry"]] = [stamp.date() for stamp in table.index]
    rows = table[list(names.values())].set_axis(list(names), axis=1)
    if name := names.get("volatility"):
        as_written = read_table(path, date=False, text=(name,))[name]
        if "%" in name + "".join(as_written.dropna().astype(str)):
            rows["volatility"] = rows["volatility"] / 100
    if "underlying" in rows:
        roots = rows.pop("underlying").dropna().astype(str).str.extract(_ROOT)[0].str.upper().unique()
        if len(roots) > 1:
            raise ValueError(f"{path} holds options on {roots[0]} and on {roots[1]}; give one underlying's")
    legs = []
    for _, row in rows.astype(object).iterrows():
        terms = {str(name): value for name, value in row.dropna().items()}
        try:
            legs.append(_leg_of_row(dict(terms)))
        except ValueError as error:
            raise ValueError(f"{path}: the row {', '.join(map(str, terms.values()))}: {error}") from None
    return legs


def _column_names(path: Path, table: pd.DataFrame) -> dict[str, str]:
    """The file's name for each column that it has."""
    from ....preprocessing.reading.names import Names, aliases

    written = {name.replace("%", " "): name for name in table.columns}
    names = Names(written)
    found = {}
    for term, listed in _COLUMNS.items():
        candidates = [written[name] for name in names.best(aliases(listed))]
        if len(candidates) > 1:
            raise ValueError(f"{path}: both {candidates[0]!r} and {candidates[1]!r} may be the {term}")
        if candidates:
            found[term] = candidates[0]
    for term in ("kind", "strike", "quantity", "days" if "days" in found else "expiry"):
        if term not in found:
            raise ValueError(f"{path} has no column for the {term}; name one {term!r}")
    return found


def _leg_of_row(terms: dict[str, Any]) -> Leg:
    """A column of sides gives the quantities their signs."""
    side = terms.pop("side", None)
    leg = Leg(**terms)
    if side is None:
        return leg
    sign = _SIDES.get(str(side).strip().lower())
    if sign is None or (sign > 0 and leg.quantity < 0):
        raise ValueError(f"the side must be long or short, and agree with the quantity, not {side!r}")
    return leg.model_copy(update={"quantity": sign * abs(leg.quantity)})
