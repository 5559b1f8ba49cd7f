"""The keywords of ``read_book``, declared once for Python calls and for a run's config."""

from typing import Annotated

from pydantic import Field

from ..reading.keywords import FileKeywords, Name

Clock = Annotated[str, Field(pattern=r"^(([01]\d|2[0-3]):[0-5]\d|24:00)$")]


class BookKeywords(FileKeywords):
    """None means that the reader finds it out, or asks."""

    symbol: Name | None = Field(default=None, description="the instrument to read, of several")
    tick: float | None = Field(default=None, ge=1e-9, le=1e6, description="the price step, in currency")
    lot: int | None = Field(default=None, ge=1, le=10**9, description="shares or contracts in a lot")
    hours: tuple[Clock, Clock] | None = Field(
        default=None, description="the part of each day in which to trade, such as ('09:35', '15:55')"
    )
