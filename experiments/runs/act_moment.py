"""An episode as far as it has gone, from a list of prices or from the end of a price file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...envs import Task
from ...envs.core.tape import Tape
from ...envs.hedging.task import Hedging
from ...envs.markets.replayed.paths import checked, impact_level
from ..data import history
from ..data.currency import check_strikes
from ..data.new_data import NewPrices, book_in_currency, read_for
from .config import Settings
from .run import Run

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Moment:
    """An episode at one of its steps.

    Attributes:
        tape: one episode, in which the market stands still after `step`.
        scale: the tape's prices over the user's. Amounts of currency follow it.
        unknown: observations that the user must give.
        notes: what to say of the data.
    """

    tape: Tape
    step: int
    scale: float
    unknown: Sequence[str]
    notes: list[str]

    @property
    def price(self) -> float:
        """The latest price, in the user's currency."""
        return float(self.tape["price"][self.step, 0]) / self.scale

    @property
    def first_price(self) -> float:
        return float(self.tape["price"][0, 0]) / self.scale


def from_prices(run: Run, prices: Sequence[float], step: int | None) -> Moment:
    """The episode that has had these prices, one for each step."""
    task = run.task()
    if isinstance(task, Hedging) and task.config.marks != "model" and run.config.data:
        raise ValueError("this run marks options from the market's history, so it needs --data")
    price = checked("prices", prices)
    if step not in (None, len(price) - 1):
        raise ValueError(f"--step {step} needs {step + 1} prices, from the episode's start")
    step = _checked_step(task, len(price) - 1)
    tape = task.probe | {"price": np.pad(price, (0, task.clock.steps - step), "edge")[:, None]}
    return _moment(run, tape, step, getattr(task.market, "observed", ()), [])


def from_file(run: Run, file: Path, settings: Settings, step: int | None) -> Moment:
    """The episode that the file's last rows begin."""
    import pandas as pd

    from ...preprocessing.cleaning.report import label

    task = run.task()
    new = read_for(run, file, settings)
    if fault := new.stale or new.mismatch:
        raise ValueError(fault)
    table = new.table
    if new.facts.intraday:
        step, start, future = _rest_of_session(task, new, step)
    else:
        step, start, future = _rest_of_window(run, new, step)
    _check_rows(table.iloc[start:], file)

    # Flat bars complete the episode, so that it is made just as the env's are. No decision reads them.
    flat = table.iloc[[-1] * len(future)].set_axis(future).assign(broken=False)
    if "volume" in flat:
        flat["volume"] = table["volume"].mean()
    if "open" in flat:
        flat["open"] = flat["price"]
    facts = replace(new.facts, real_prices=True)
    market = history.market(pd.concat([table, flat]), run.problem.fitted["env"], facts, slice(start, None))
    tape = market.take(task.clock, np.array([market.rows - 1]))
    if not facts.intraday:  # a dividend since the start must not move today's price off its quote
        tape["price"] = tape["price"] * history.quoted_prices(table).iloc[-1] / tape["price"][step]
    return _moment(run, tape, step, (), [f"prices up to {label(table.index[-1])}", *new.cleaning])


def _moment(run: Run, tape: Tape, step: int, unknown: Sequence[str], notes: list[str]) -> Moment:
    """The moment of a tape that is at the user's own prices."""
    task = run.task()
    first_price = float(tape["price"][0, 0])
    scale = _scale(run, first_price)
    if isinstance(task, Hedging):
        check_strikes(task.config, first_price * scale)
    still = np.minimum(np.arange(task.clock.steps + 1), step)
    tape = {
        name: column if name == "expected_volume" or len(column) == 1 else column[still]
        for name, column in tape.items()
    }
    tape["price"] = tape["price"] * scale
    if "expected_volume" in tape:
        tape["volume"] = tape["expected_volume"]
    if run.config.data and run.problem.facts.proportional_impact:
        tape |= impact_level(tape["price"][:1], run.problem.facts.spot)
    return Moment(tape, step, scale, unknown, notes)


def _scale(run: Run, first_price: float) -> float:
    """1 where the run's terms are in the user's currency. Otherwise, what brings prices to the run's spot."""
    task = run.task()
    in_currency = run.problem.facts.in_currency if run.config.data else book_in_currency(task)
    return 1.0 if in_currency else task.spot / first_price


def _checked_step(task: Task, step: int) -> int:
    if not 0 <= step < task.clock.steps:
        raise ValueError(f"the episode's --step must be from 0 to {task.clock.steps - 1}, not {step}")
    return step


def _check_rows(episode: pd.DataFrame, file: Path) -> None:
    broken = episode.index[1:][episode["broken"].to_numpy()[1:]]
    if len(broken):
        raise ValueError(
            f"{file}: the episode spans {broken[0]}, which is marked broken; if its prices are right, "
            "name it in data.keep"
        )


def _rest_of_window(run: Run, new: NewPrices, step: int | None) -> tuple[int, int, pd.DatetimeIndex]:
    """The step, the episode's first row, and times for its bars still to come."""
    import pandas as pd

    task = run.task()
    if step is None:
        raise ValueError(
            f"with {new.calendar.spacing} --data, give --step: how many of the episode's {task.clock.steps} "
            "steps have passed by the file's last row, or 0 if it starts there"
        )
    every = history.bars_per_step(run.problem.fitted["env"], new.facts)
    start = len(new.table) - 1 - _checked_step(task, step) * every
    if start < 0:
        raise ValueError(f"--step {step} needs {step * every + 1} rows, and the file has {len(new.table)}")
    bars_left = (task.clock.steps - step) * every
    times = pd.date_range(new.table.index[-1], periods=bars_left + 1, freq=new.calendar.bar)
    return step, start, times[1:]


def _rest_of_session(task: Task, new: NewPrices, step: int | None) -> tuple[int, int, pd.DatetimeIndex]:
    """The step, the session's first row, and times for its bars still to come.

    Step 0 is the coming open, once the file's last session is past its first slice.
    """
    import pandas as pd

    from ...preprocessing.clock import DAY, times_of
    from ...preprocessing.hours import to_minutes

    times = times_of(new.table)
    bar = new.calendar.bar
    steps = task.clock.steps
    since_midnight = np.concatenate(
        [np.arange(60 * start, 60 * end, bar.total_seconds()) for start, end in to_minutes(new.facts.hours)]
    )
    offsets = pd.to_timedelta(since_midnight, unit="s")
    starts = (times[-1] - offsets[0]).normalize() + offsets  # of the bars of the latest session to open
    bars_done = int((starts <= times[-1]).sum())
    reached = int((len(starts) * np.arange(1, steps + 1) // steps <= bars_done).sum())
    if step is None:
        step = reached % steps
    if _checked_step(task, step) > reached:
        raise ValueError(
            f"--step {step} is past the file's last bar, {times[-1]}, which is in step {reached}"
        )
    if step == 0 and reached > 0:
        starts += DAY
    return step, int(times.searchsorted(starts[0])), starts[starts > times[-1]]
