"""``read_options``: a chain or a surface, whichever the file holds."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..reading.cells import listing
from ..reading.keywords import reader
from .chains import chain_of
from .keywords import OptionKeywords
from .quotes import checked_chain
from .sheet import STRIKE, Sheet
from .surfaces import MONEYNESS, factors_of, grid_of, has_factors


class OptionPrices(NamedTuple):
    """What a file of option prices holds, and what checking it found."""

    table: pd.DataFrame
    report: pd.DataFrame
    """As every cleaner's, with a row for each finding."""


@reader(OptionKeywords)
def holds_options(path: Path, keywords: OptionKeywords) -> bool:
    """Whether a file's columns are those of a chain or a surface.

    Args:
        path: any file that ``read_table`` takes.
        {keywords}
    """
    sheet = Sheet.load(path, keywords)
    return has_factors(sheet) or bool(sheet.find(STRIKE) or sheet.find(MONEYNESS))


@reader(OptionKeywords)
def read_options(path: Path, keywords: OptionKeywords) -> OptionPrices:
    """Read and check an option chain or a daily surface of implied volatility.

    The table is indexed by date. It has ``underlying``, and ``broken`` on a day whose move from the day
    before cannot be used. A chain has a row for each contract and day, with ``contract``, ``kind``,
    ``expiry``, trading ``days_left``, ``strike``, ``bid``, ``ask``, ``price`` (NaN where the quote was
    set aside) and the ``forward`` that put-call parity implies. A grid has ``years``, ``moneyness`` and
    ``volatility``. The five-factor surface has ``beta_1`` to ``beta_5``.

    Args:
        path: any file that ``read_table`` takes.
        {keywords}
    """
    sheet = Sheet.load(path, keywords)
    if has_factors(sheet):
        return OptionPrices(*factors_of(sheet))
    if sheet.find(STRIKE):
        return OptionPrices(*checked_chain(chain_of(sheet), keywords))
    if sheet.find(MONEYNESS):
        return OptionPrices(*grid_of(sheet))
    raise ValueError(
        f"option prices need a column 'strike', 'moneyness' or 'beta_1', not {listing(sheet.labels)}"
    )
