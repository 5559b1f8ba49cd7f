"""An order's slices in whole lots, and as a CSV file."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ....envs.core.tape import Array
from ....storage.spreadsheet import write_csv
from ...kit.answer import Slice

_ROUNDING = 1e-9  # of a number of lots
_COLUMNS = tuple(Slice.__annotations__)


def whole_lots(shares: Array, lot: float) -> Array:
    """Each number rounded down to whole lots."""
    return np.floor(shares / lot + _ROUNDING) * lot


def in_lots(planned: Array, left: float, allowed: Array, lot: float) -> Array:
    """Slices of whole lots that keep as near as they can to the plan's running total.

    Args:
        planned: the shares in each slice up to the order's last.
        left: the shares to trade in all. The last slice takes any odd lot, and all that the cap leaves over.
        allowed: the most shares in each slice, in whole lots.
        lot: shares in a lot.
    """
    allowed_later = allowed[::-1].cumsum()[::-1] - allowed
    slices = np.zeros(len(planned))
    done = 0.0
    for t, due in enumerate(planned.cumsum()[:-1]):
        wanted = round((due - done) / lot)
        needed = math.ceil((left - done - allowed_later[t]) / lot - _ROUNDING)
        slices[t] = min(max(wanted, needed, 0) * lot, allowed[t], whole_lots(np.array(left - done), lot))
        done += slices[t]
    slices[-1] = left - done
    return slices


def write_slices(path: Path, slices: Sequence[Slice]) -> None:
    """Write a row for each slice. Only an earlier file of slices is ever replaced."""
    if path.exists() and not _holds_slices(path):
        raise ValueError(f"{path} is not a schedule that qdesk wrote, and --out would replace it")
    write_csv(path, _COLUMNS, (each.values() for each in slices))


def _holds_slices(path: Path) -> bool:
    header = ",".join(f'"{name}"' for name in _COLUMNS).encode() + b"\n"
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(header)) == header
