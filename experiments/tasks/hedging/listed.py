"""Listed options as a desk writes them down: in `--leg`, or in a positions file."""

from __future__ import annotations

import datetime
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from ....envs.core.tape import MAX_AMOUNT
from ....storage.config import Config
from ...kit.terms import from_percent, named_values

_KINDS = {"c": "call", "p": "put"}
_ALIASES = {"iv": "volatility", "implied_volatility": "volatility"}


def _kind(given: object) -> object:
    word = str(given).strip().lower()
    return _KINDS.get(word, word)


Volatility = Annotated[float, BeforeValidator(from_percent), Field(gt=0)]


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
    return [
        Leg(**named_values(each, _ALIASES, "use one --leg for each contract"))
        if isinstance(each, str)
        else each
        for each in several
    ]


def read_positions(path: Path, *, shares: float = 0.0, dayfirst: bool | None = None) -> list[Leg]:
    """The legs in a table with a row for each contract. Any rows of the underlying must come to `shares`."""
    from ....preprocessing.options.positions import SHARES, read_position_rows

    rows = read_position_rows(path, dayfirst=dayfirst)
    is_shares = rows["kind"] == SHARES
    listed = rows.loc[is_shares, "quantity"].sum()
    if is_shares.any() and listed != shares:
        raise ValueError(
            f"{path}: line {rows.index[is_shares][0]} is no option, so the file holds {listed:g} shares, "
            f"but --position is {shares:g}"
        )
    legs = []
    for line, row in rows.loc[~is_shares].astype(object).iterrows():
        terms = {str(name): value for name, value in row.dropna().items()}
        try:
            legs.append(Leg(**terms))
        except ValueError as error:
            raise ValueError(f"{path}: line {line}: {error}") from None
    return legs
