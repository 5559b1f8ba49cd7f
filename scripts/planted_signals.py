"""Do agents use a planted signal, and does a column of noise cost them anything?

Each case invents bars with a column `alpha`, trains a history preset and its twin without features, and
scores both on a long, fresh file from the same process. Each row has a seed of its own.

    python scripts/planted_signals.py --case order-daily --agent td --strength 0 0.1 --first-seed 7
"""

import argparse
import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from markdown_table import Row, print_table
from scipy.signal import lfilter

from qdesk.experiments import evaluate, read_config, train

DAILY_VOLATILITY = 0.012
HALF_LIFE = 3
"""Of the signal, in steps of half an hour or of a day."""
UNITS = (1.0, 1e-4, 5e6)
"""Seeds take these in turn. The column's mean is three times its standard deviation."""


class Case(NamedTuple):
    preset: str
    bars_a_day: int
    days: int
    fresh_days: int


CASES = {
    "order-daily": Case("liquidation-history", 1, 3000, 8000),
    "order-intraday": Case("liquidation-history", 13, 250, 1000),
    "hedge-daily": Case("hedging-history", 1, 3000, 8000),
    "hedge-intraday": Case("hedging-history", 13, 250, 1000),
}


def invent(
    days: int, bars_a_day: int, strength: float, unit: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Bars whose `alpha` has a correlation of `strength` with the next bar's return."""
    times = pd.bdate_range("1990-01-02", periods=days)
    if bars_a_day > 1:
        starts = pd.to_timedelta(570 + 390 // bars_a_day * np.arange(bars_a_day), "min")
        times = pd.DatetimeIndex(np.add.outer(times.to_numpy(), starts.to_numpy()).ravel())
    memory = 0.5 ** (1 / HALF_LIFE)
    alpha = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=len(times)))
    moves = strength * np.r_[0, alpha[:-1]] + (1 - strength**2) ** 0.5 * rng.normal(size=len(times))
    close = 100 * np.exp(DAILY_VOLATILITY / bars_a_day**0.5 * moves.cumsum())
    volume = np.rint(5e6 / bars_a_day * rng.lognormal(0, 0.2, len(times)))
    columns = {"open": np.r_[100, close[:-1]], "close": close, "volume": volume, "alpha": unit * (alpha + 3)}
    return pd.DataFrame(columns, times.rename("date"))


def one_run(name: str, agent: str, strength: float, seed: int, folder: Path) -> Row:
    case = CASES[name]
    rng = np.random.default_rng(seed)
    unit = UNITS[seed % len(UNITS)]
    invent(case.days, case.bars_a_day, strength, unit, rng).to_csv(folder / "past.csv")
    invent(case.fresh_days, case.bars_a_day, strength, unit, rng).to_csv(folder / "fresh.csv")
    settings = {"agent": agent, "seed": seed, "twin": True}
    data = {"data.file": folder / "past.csv", "data.columns": ["alpha"]}
    result = evaluate(train(read_config(case.preset, settings | data)), data=folder / "fresh.csv")

    # An order's objective is its trading cost plus luck, which could take it near zero.
    percent = 100 / result["policies"]["twin"]["trading_cost" if name.startswith("order") else "objective"]
    gap, low, high = (f"{percent * result['twin'][key]:+.1f}" for key in ("gap", "low", "high"))
    tells = ", ".join(result["signals"]["alpha"]["tells"]) or "nothing"
    return name, f"`{agent}`", f"{strength:g}", seed, tells, gap, f"{low} to {high}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--agent", nargs="+", default=["fitted-q", "td", "pathwise"])
    parser.add_argument("--strength", nargs="+", type=float, default=[0, 0.15])
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    header = ("Case", "Agent", "Strength", "Seed", "Found to tell", "Agent less twin, %", "95% interval")
    settings = enumerate(itertools.product(args.strength, args.case, args.agent), args.first_seed)
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            one_run(name, agent, strength, seed, Path(folder)) for seed, (strength, name, agent) in settings
        )
        print_table(itertools.chain([header], rows))


if __name__ == "__main__":
    main()
