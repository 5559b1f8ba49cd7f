"""An agent's learning curve as TensorBoard's event files. It needs the extra `tensorboard`, and no torch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

Log = Sequence[Mapping[str, float]]

_COUNTERS = {"round", "timesteps"}


@contextmanager
def logging_to(parent: str | None, kind: str) -> Iterator[Callable[[Log], None]]:
    """Give a function that writes a log's new rounds, to a new folder `KIND-N` under any `parent`."""
    if parent is None:
        yield lambda log: None
        return
    try:
        from tensorboardX import SummaryWriter
    except ModuleNotFoundError as error:
        raise ValueError(
            f"logging to TensorBoard needs {error.name}: install qdesk with the extra, "
            "pip install '.[tensorboard]'"
        ) from None
    written = 0

    def write(log: Log) -> None:
        nonlocal written
        for row in log[written:]:
            step = int(row["timesteps"] or row["round"])  # a user's agent may count no steps
            for name in row.keys() - _COUNTERS:
                writer.add_scalar(f"curve/{name}", row[name], step)
        written = len(log)
        writer.flush()

    with SummaryWriter(str(_new_folder(Path(parent).expanduser(), kind))) as writer:
        yield write


def _new_folder(parent: Path, kind: str) -> Path:
    """Making the folder claims its number, so trials that run side by side never share one."""
    parent = parent.absolute()  # the writer would take a name such as s3://... for a remote store
    parent.mkdir(parents=True, exist_ok=True)
    numbers = count(1)
    while True:
        folder = parent / f"{kind}-{next(numbers)}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
