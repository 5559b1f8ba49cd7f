"""The largest file that is read. Each size is checked before the memory for it is taken."""

MAX_FILE_BYTES = 1_000_000_000  # reading takes several times this in memory
MAX_CELLS = 200_000_000  # empty cells take memory too, though a file may spend no bytes on them
MAX_COLUMNS = 20_000  # of delimited text: a little over what a spreadsheet holds


def check_bytes(count: int) -> None:
    """Refuse a file of ``count`` bytes if that is too many."""
    _check(count, MAX_FILE_BYTES, "bytes")


def check_unpacked(count: int) -> None:
    """Refuse a file that unpacks to at least ``count`` bytes if that is too many."""
    if count > MAX_FILE_BYTES:
        raise ValueError(f"unpacked, it is over the limit of {MAX_FILE_BYTES:,} bytes; split the file")


def check_cells(rows: int, columns: int) -> None:
    """Refuse a table of this shape if it has too many cells."""
    _check(rows * columns, MAX_CELLS, "cells")


def check_columns(count: int) -> None:
    """Refuse a line of ``count`` fields if that is too many."""
    _check(count, MAX_COLUMNS, "columns")


def _check(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise ValueError(f"{count:,} {unit} is over the limit of {limit:,}; split the file")
