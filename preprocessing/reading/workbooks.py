"""Excel and OpenDocument workbooks as grids."""

import io
import zipfile

from python_calamine import CalamineWorkbook

from . import limits
from .grid import Cells, Grid, table_of_rows

_ZIP_START = b"PK\x03\x04"
_OLD_EXCEL_START = b"\xd0\xcf\x11\xe0"
WORKBOOK_STARTS = (_ZIP_START, _OLD_EXCEL_START)


def read_workbook(content: bytes) -> list[Grid]:
    """A grid for each sheet that is not empty, from the bytes of a workbook."""
    if content.startswith(_ZIP_START):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        limits.check_unpacked(sum(member.file_size for member in members))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    grids = []
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        limits.check_cells(sheet.total_height, sheet.total_width)
        rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        if any(rows):
            grids.append(Grid(Cells.from_table(table_of_rows(rows)), sheet=name))
    return grids


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):  # a workbook stores 20240131 as a float too
        return repr(cell).removesuffix(".0")
    return str(cell)
