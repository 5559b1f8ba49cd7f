"""How often are honest columns taken for leaks, and columns of noise for signals, on real prices?

    python scripts/false_alarms.py $QDESK_DATA/dow30_1962_2015.csv.gz

Each stock's closes are cut into stretches, and each stretch is checked as a run's training span would be.
"""

import argparse
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from markdown_table import print_table
from scipy.signal import lfilter

from qdesk.envs import Clock
from qdesk.envs.markets import History
from qdesk.experiments.features.evidence import weigh
from qdesk.experiments.features.leaks import find_leaks
from qdesk.preprocessing import read_stocks

STRETCH = 1000  # days
STEPS = 5
NOISES = ("noise", "noise with a half-life of 14 days")


def columns(price: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    returns = price.apply(np.log).diff()
    noise = rng.normal(size=len(price))
    tomorrow = returns.shift(-1)
    return pd.DataFrame(
        {
            NOISES[0]: noise,
            NOISES[1]: lfilter([0.31], [1, -0.95], rng.normal(size=len(price))),
            "today's return": returns,
            "the price": price,
            "20-day momentum": returns.rolling(20).sum(),
            "50-day moving average": price.rolling(50).mean(),
            "20-day volatility": returns.rolling(20).std(),
            "leak: tomorrow's return": tomorrow,
            "leak: the same, with as much noise": tomorrow + tomorrow.std() * noise,
            "leak: the same, with three times as much": tomorrow + 3 * tomorrow.std() * noise,
            "leak: the next 21 days' return": price.shift(-21) / price,
            "leak: a centred 11-day average": price.rolling(11, center=True).mean(),
        }
    )


def stretches(path: str) -> Iterator[pd.DataFrame]:
    for bars in read_stocks(path).bars.values():
        for start in range(0, len(bars) - STRETCH + 1, STRETCH):
            yield pd.DataFrame({"price": bars["close"].iloc[start : start + STRETCH], "broken": False})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prices", help="daily closes of one stock or many")
    rng = np.random.default_rng(0)
    leaks: Counter[str] = Counter()
    directions: Counter[str] = Counter()
    count = 0
    for bars in stretches(parser.parse_args().prices):
        count += 1
        signals = columns(bars["price"], rng)
        leaks.update(dict.fromkeys(signals, 0))
        leaks.update(list(find_leaks(signals, bars)))
        market = History(bars.join(signals[list(NOISES)]), STEPS, observed=NOISES)
        for name in NOISES:
            directions[name] += bool(weigh(market, Clock(STEPS, STEPS), [name]).drift)
    header = (f"Column, in {count} stretches", "Called a leak", "Taken to tell direction")
    print_table([header, *((name, times, directions.get(name, "")) for name, times in leaks.items())])


if __name__ == "__main__":
    main()
