"""The keywords of ``read_options``. This loads no pandas."""

import datetime

from pydantic import Field

from ..reading.keywords import FileKeywords, Name


class OptionKeywords(FileKeywords):
    """What a file of option prices may leave open."""

    close: Name | None = Field(
        default=None, description="the column of the underlying's price, where the names do not tell"
    )
    symbol: Name | None = Field(default=None, description="the underlying to read, if the file holds several")
    spot: float | None = Field(default=None, gt=0, description="the underlying's price, if the file has none")
    on: datetime.date | None = Field(default=None, description="the day of the quotes, if the file has none")
    exchange: str | None = Field(
        default=None, description="such as 'XNYS', whose calendar tells skipped days from holidays"
    )
    rate: float = Field(default=0, ge=-1, le=1, description="interest a year, for the arbitrage bounds")
    dividend: float = Field(default=0, ge=-1, le=1, description="the underlying's yield a year, likewise")
