"""An order as a desk writes it down, in `--order`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ....envs.core.tape import MAX_AMOUNT
from ....storage.config import Config
from ...kit.terms import from_percent, named_values

_CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?")
_ALIASES = {"participation_cap": "cap", "quantity": "shares"}


def _time_or_step(given: object) -> int | str:
    text = str(given)
    if text.isascii() and text.isdigit():
        return int(text)
    if not _CLOCK.fullmatch(text):
        raise ValueError(
            f"give a time on a 24-hour clock such as 15:00, or a step's number, not {text!r:.40}"
        )
    return text


When = Annotated[int | str, BeforeValidator(_time_or_step)]


class Ticket(Config):
    """One order. What it leaves out is as loose as the run allows.

    Attributes:
        shares: the whole order, with any that have been traded.
        start, end: a time on the market's clock, or the number of steps that have then passed.
        cap: the most of each slice's volume that may be traded.
        done: the shares traded so far, where the position does not tell.
    """

    shares: float = Field(gt=0, le=MAX_AMOUNT)
    side: Annotated[Literal["sell", "buy"], BeforeValidator(lambda given: str(given).lower())] | None = None
    start: When | None = None
    end: When | None = None
    cap: Annotated[float, BeforeValidator(from_percent), Field(gt=0, le=1)] | None = None
    urgency: float | None = Field(default=None, ge=0)
    risk_aversion: float | None = Field(default=None, ge=0)
    done: float | None = Field(default=None, ge=0)


def _as_ticket(given: object) -> object:
    if isinstance(given, str):
        return Ticket(**named_values(given, _ALIASES, "act works one order at a time"))
    return given


class OrderOptions(Config):
    order: Annotated[Ticket | None, BeforeValidator(_as_ticket)] = Field(
        default=None,
        description="shares=250000,side=sell and any start=10:00,end=15:00,cap=0.15,urgency=0.5,done=40000",
    )
    lot: float | None = Field(default=None, gt=0, description="trades are whole lots of so many shares")
    symbol: str | None = Field(default=None, description="the order's stock, where --data holds several")
    out: Path | None = Field(default=None, description="a CSV file for the order's slices")
