"""A Parquet file as a grid, with its column names on the first line."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from . import limits
from .grid import Cells, Grid

PARQUET_START = b"PAR1"
_UNNAMED_INDEX = r"^__index_level_\d+__$"


def read_parquet(content: bytes) -> Grid:
    """The grid for the bytes of a Parquet file."""
    file = pq.ParquetFile(pa.BufferReader(content))
    about = file.metadata
    limits.check_cells(about.num_rows, about.num_columns)
    limits.check_unpacked(
        sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    )
    table = file.read()
    if not table.num_columns:
        raise ValueError("the file is empty")
    periods = _period_types(table.schema)
    columns = []
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name in periods:
            values = _period_starts(values, periods[name])
        header = pa.array([re.sub(_UNNAMED_INDEX, "", name)])
        columns.append(pa.chunked_array([header, *_as_text(values).chunks]))
    return Grid(Cells.from_table(pa.table(columns, names=table.column_names)))


def _period_types(schema: pa.Schema) -> dict[str, pd.PeriodDtype]:
    """The columns that pandas saved from periods. They are stored as counts of periods since 1970."""
    periods = {}
    for column in (schema.pandas_metadata or {}).get("columns", []):
        saved_as = str(column.get("numpy_type"))
        if saved_as.startswith("period["):
            periods[column.get("field_name")] = pd.api.types.pandas_dtype(saved_as)
    return periods


def _period_starts(counts: pa.ChunkedArray, dtype: pd.PeriodDtype) -> pa.ChunkedArray:
    whole = counts.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
    periods = pd.PeriodIndex(pd.arrays.PeriodArray(whole, dtype=dtype))
    return pa.chunked_array([pa.array(periods.start_time)])


def _as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times are followed by the name of their zone, of which Arrow writes only the offset."""
    text = values.cast(pa.string())
    zone = values.type.tz if pa.types.is_timestamp(values.type) else None
    if zone and "/" in zone:
        return pc.call_function("binary_join_element_wise", [text, zone, " "])
    return text
