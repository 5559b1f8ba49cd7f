"""The trade that a trained agent would make now, for a stated position and the latest prices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...envs import Task
from ...envs.core import ledger
from ...envs.core.batch import Batch
from ...envs.core.config import unknown
from ...envs.core.tape import Tape
from ...envs.markets.replayed.paths import checked
from ..data import history
from ..data.new_data import read_for
from .config import Settings
from .run import Run


def act(
    run: Run,
    position: float,
    *,
    prices: Sequence[float] | None = None,
    data: str | Path | None = None,
    settings: Settings | None = None,
    step: int | None = None,
    option_position: float = 0.0,
    observe: Mapping[str, float] | None = None,
) -> Settings:
    """The agent's `trade` in shares (negative to sell) and the `position` after it.

    `position` is the shares held now. Give the episode's `prices` so far, one for each step from its start;
    or a file of `data` that ends now, with the `step` that the episode has reached (a session's follows
    from the time). `observe` gives observations that prices cannot, such as a signal or `cost`.
    """
    task, observe = run.task(), dict(observe or {})
    if (prices is None) == (data is None):
        raise ValueError("give either --prices or --data")
    if prices is not None:
        tape, step, notes = _from_prices(task, prices, step), len(prices) - 1, []
        needed = list(getattr(task.market, "observed", ()))
        if getattr(task.config, "marks", "model") != "model" and run.config.data:
            raise ValueError("this run marks options from the market's history, so it needs --data")
    else:
        tape, step, notes = _from_file(run, Path(str(data)), settings or {}, step)
        needed = []
    names = list(task.observation_names)
    needed += [name for name in ("cost", "impact") if name in names and step]
    for name in observe.keys() - set(names):
        raise ValueError(unknown("observation", name, names))
    if missing := [name for name in needed if name not in observe]:
        raise ValueError(
            f"this agent also observes {', '.join(missing)}; give each with --observe NAME=VALUE"
        )
    stated = checked("observe", list(observe.values()))
    tape |= {
        name: np.full(tape["price"].shape, value)
        for name, value in zip(observe, stated, strict=True)
        if name in tape
    }

    buying = getattr(task.config, "side", "") == "buy"
    held = checked("position", [task.config.shares - position if buying else position, option_position])[
        : task.instruments
    ]
    if (held < task.limits[:, 0]).any() or (held > task.limits[:, 1]).any():
        raise ValueError(f"the position is outside this run's limits, {task.limits.tolist()}")
    batch = Batch(task, task.pack(task.prepare(tape)), 0, 1)
    batch.state[ledger.COST] = observe.get("cost", 0.0)
    batch.place(step, held[:, None])
    for name in observe.keys() - tape.keys() - {"cost"}:
        batch.obs[names.index(name)] = observe[name]
    seen = dict(zip(names, batch.obs[:, 0].tolist(), strict=True))
    batch.step(run.agent.predict(batch.obs.T)[0])
    after = {key: float(value[0]) for key, value in batch.info().items() if key != "cost"}
    trades = {"trade": after["position"] - position}
    if "option_position" in after:
        trades["option_trade"] = after["option_position"] - option_position
    return {"step": step, "steps": task.clock.steps} | trades | after | {"observation": seen, "notes": notes}


def _check_step(task: Task, step: int | None) -> int:
    if step is None or not 0 <= step < task.clock.steps:
        raise ValueError(f"the episode's --step must be from 0 to {task.clock.steps - 1}, not {step}")
    return step


def _from_prices(task: Task, prices: Sequence[float], step: int | None) -> Tape:
    price = checked("prices", prices)
    if step not in (None, len(price) - 1):
        raise ValueError(f"--step {step} needs {step + 1} prices, from the episode's start")
    rest = task.clock.steps - _check_step(task, len(price) - 1)
    if task.name == "liquidation":  # its impact and its observed price move are in the run's own currency
        price = price * task.spot / price[0]
    tape = task.probe | {"price": np.pad(price, (0, rest), "edge")[:, None]}
    return tape | ({"volume": tape["expected_volume"]} if "expected_volume" in tape else {})


def _from_file(run: Run, file: Path, settings: Settings, step: int | None) -> tuple[Tape, int, list[str]]:
    """The episode that the file's last rows begin, padded with flat bars that no decision reads."""
    import pandas as pd

    task, env = run.task(), run.problem.fitted["env"]
    table, facts, notes = read_for(run, file, settings)
    now, length = table.index[-1], pd.Timedelta(np.median(np.diff(table.index.to_numpy("datetime64[s]"))))
    if facts["intraday"]:
        opening, closing = (now.normalize() + pd.Timedelta(f"{time}:00") for time in facts["hours"])
        step = _check_step(
            task,
            int((now + length - opening) / (closing - opening) * task.clock.steps // 1)
            if step is None
            else step,
        )
        future, start = (
            pd.date_range(now + length, closing, freq=length),
            int((table.index < now.normalize()).sum()),
        )
    else:
        every, step = round(task.clock.step_days), _check_step(task, step)
        future = pd.date_range(now + length, periods=(task.clock.steps - step) * every, freq=length)
        start = len(table) - 1 - step * every
    flat: Any = table.iloc[[-1] * len(future)].set_axis(future).assign(broken=False)
    flat = flat.assign(**{name: table[name].mean() for name in ["volume"] if name in table})
    if "open" in flat:
        flat["open"] = flat["price"]
    market = history.market(pd.concat([table, flat]), env, facts, slice(max(start, 0), None))
    return market.take(task.clock, np.array([market.rows - 1])), step, [f"prices up to {now}", *notes]
