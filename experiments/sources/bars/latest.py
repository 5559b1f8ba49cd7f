"""The episode that the last rows of a price file begin."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ....envs import Task
from ....envs.core.tape import constant
from ....storage.envelope import Document
from ...data.settings import Files
from ..protocol import Latest, checked_step
from .episodes import BarEpisodes, bars_per_step, quoted_prices
from .new_data import NewPrices, read_for
from .past import BarSetup

if TYPE_CHECKING:
    import pandas as pd


def latest_episode(
    episodes: BarEpisodes, setup: BarSetup, files: Files, settings: Document, step: int | None
) -> Latest:
    """The file's episode at `step`, which a session's last time tells if it is None."""
    import pandas as pd

    from ....preprocessing.cleaning.report import label

    task = setup.task
    new = read_for(episodes, setup, files, settings)
    if new.stale:
        raise ValueError(new.stale)
    table = new.table
    edges = None
    if new.facts.intraday:
        step, start, future, edges = _rest_of_session(task, new, step)
    else:
        step, start, future = _rest_of_window(setup, new, step)
    _check_rows(table.iloc[start:], files if isinstance(files, Path) and files.is_file() else new.symbol)

    # Flat bars complete the episode, so that it is made just as the env's are. No decision reads them.
    flat = table.iloc[[-1] * len(future)].set_axis(future).assign(broken=False)
    if "volume" in flat:
        flat["volume"] = table["volume"].mean()
    if "open" in flat:
        flat["open"] = flat["price"]
    facts = replace(new.facts, real_prices=True)
    market = episodes.market(pd.concat([table, flat]), setup.env, facts, slice(start, None))
    tape = market.take(task.clock, np.array([market.rows - 1]))
    if not facts.intraday:  # a dividend since the start must not move today's price off its quote
        tape["price"] = tape["price"] * quoted_prices(table).iloc[-1] / tape["price"][step]
    if "price_level" in tape and not new.facts.real_prices:  # the run's episodes all start at one price
        tape["price_level"] = constant(facts.relative_volatility)
    symbol = new.symbol if facts.typical else None
    prices = f"{symbol}'s prices" if symbol else "prices"
    notes = [f"{prices} up to {label(table.index[-1])}", *new.cleaning]
    return Latest(tape, step, notes, facts.share_scale, symbol, edges)


def _check_rows(episode: pd.DataFrame, origin: Path | str) -> None:
    broken = episode.index[1:][episode["broken"].to_numpy()[1:]]
    if len(broken):
        raise ValueError(
            f"{origin}: the episode spans {broken[0]}, which is marked broken; if its prices are right, "
            "name it in data.keep"
        )


def _rest_of_window(setup: BarSetup, new: NewPrices, step: int | None) -> tuple[int, int, pd.DatetimeIndex]:
    """The step, the episode's first row, and times for its bars still to come."""
    import pandas as pd

    task = setup.task
    if step is None:
        raise ValueError(
            f"with {new.calendar.spacing} --data, give --step: how many of the episode's {task.clock.steps} "
            "steps have passed by the file's last row, or 0 if it starts there"
        )
    every = bars_per_step(setup.env, new.facts)
    start = len(new.table) - 1 - checked_step(task, step) * every
    if start < 0:
        raise ValueError(f"--step {step} needs {step * every + 1} rows, and the file has {len(new.table)}")
    bars_left = (task.clock.steps - step) * every
    times = pd.date_range(new.table.index[-1], periods=bars_left + 1, freq=new.calendar.bar)
    return step, start, times[1:]


def _rest_of_session(
    task: Task, new: NewPrices, step: int | None
) -> tuple[int, int, pd.DatetimeIndex, pd.DatetimeIndex]:
    """The step, the session's first row, times for its bars still to come, and the edges of its slices.

    Step 0 is the coming open, once the file's last session is past its first slice.
    """
    import pandas as pd

    from ....preprocessing.clock import DAY, times_of
    from ....preprocessing.hours import to_minutes

    times = times_of(new.table)
    bar = new.calendar.bar
    steps = task.clock.steps
    stretches = to_minutes(new.facts.hours)
    since_midnight = np.concatenate(
        [np.arange(60 * start, 60 * end, bar.total_seconds()) for start, end in stretches]
    )
    offsets = pd.to_timedelta(since_midnight, unit="s")
    starts = (times[-1] - offsets[0]).normalize() + offsets  # of the bars of the latest session to open
    bars_done = int((starts <= times[-1]).sum())
    reached = int((len(starts) * np.arange(1, steps + 1) // steps <= bars_done).sum())
    if step is None:
        step = reached % steps
    if checked_step(task, step) > reached:
        raise ValueError(
            f"--step {step} is past the file's last bar, {times[-1]}, which is in step {reached}"
        )
    if step == 0 and reached > 0:
        starts += DAY
    closing = starts[0] + pd.Timedelta(minutes=stretches[-1][1] - stretches[0][0])
    edges = starts[len(starts) * np.arange(steps) // steps].append(pd.DatetimeIndex([closing]))
    return step, int(times.searchsorted(starts[0])), starts[starts > times[-1]], pd.DatetimeIndex(edges)
