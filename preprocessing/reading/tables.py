"""``read_table``: any table, with its own column names and all of its rows."""

from pathlib import Path

import pandas as pd

from .blocks import load_block, to_numbers
from .keywords import TableKeywords, reader
from .numerals import numeric_columns
from .stamps import by_time, read_times, split_stamps


@reader(TableKeywords)
def read_table(path: Path, keywords: TableKeywords) -> pd.DataFrame:
    """Read a table from a CSV, TSV, Excel or Parquet file, with numbers as floats and the rest as text.

    A date column becomes an ascending index, on which a month or a year is its first day. No row is dropped.
    What the file leaves open raises ``ValueError``, which names the keyword that settles it.

    Args:
        path: the file, which may be packed, as in ``rates.csv.gz``.
        {keywords}
    """
    block = load_block(path, keywords)
    cells = block.cells
    kept_as_text = {cells.name_like(name, "text") for name in keywords.text}
    stamps, names = split_stamps(cells, keywords.date)
    numeric = set(numeric_columns(cells, keywords.missing)) - kept_as_text

    numbers = to_numbers(block, cells.select(name for name in names if name in numeric), keywords)
    texts = cells.select(name for name in names if name not in numeric)
    table = pd.concat([numbers, texts.to_frame()], axis=1)[names]
    if stamps is None:
        return table.reset_index(drop=True)
    return by_time(table, read_times(stamps, keywords))
