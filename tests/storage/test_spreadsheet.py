import csv

import numpy as np
import pytest

from qdesk.storage.spreadsheet import write_csv


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("x\r=2+2 y", "x =2+2 y"),
        ("x\n@SUM(A1)", "x @SUM(A1)"),
        ('x",=2+2', 'x",=2+2'),
        ("=2+2", "'=2+2"),
        ("\t-2+3", "'\t-2+3"),
        ("\r+A1", "' +A1"),
    ],
)
def test_text_stays_text_and_numbers_stay_numbers(tmp_path, text, cell):
    write_csv(tmp_path / "t.csv", [text, "n", "gap"], [[text, np.float64(-1.5), np.nan]])
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert list(csv.reader(lines)) == [[cell, "n", "gap"], [cell, "-1.5", ""]]
