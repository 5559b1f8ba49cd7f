"""The tables of docs/results/stocks.md.

python scripts/many_stocks.py scaling [--stocks 20 200] [--long]
python scripts/many_stocks.py unseen FOLDER
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from markdown_table import Row, print_table

DAYS = 210
BARS_A_DAY = 78
BRIEF_TRAINING = ["--agent=td", "--set=agent.timesteps=100000", "--set=agent.rounds=1"]
"""Training costs the same whatever the number of stocks, and so would hide how the rest grows."""
HELD_OUT_EVERY = 4


def write_invented(folder: Path, count: int, long: bool) -> Path:
    """Five-minute bars of stocks that share one factor of moves and one of volume. Returns what to read."""
    rng = np.random.default_rng(0)
    days = pd.bdate_range("2023-01-02", periods=DAYS).to_numpy()
    minutes = pd.timedelta_range("9.5h", periods=BARS_A_DAY, freq="5min").to_numpy()
    times = pd.DatetimeIndex((days[:, None] + minutes).ravel(), name="time").astype(str)
    curve = np.tile(1 + 2 * np.linspace(-1, 1, BARS_A_DAY) ** 2, DAYS)
    common = rng.normal(size=(2, len(times)))
    folder.mkdir()
    for number in range(count):
        move, surprise = 0.6 * common + 0.8 * rng.normal(size=common.shape)
        close = rng.uniform(20, 500) * np.exp(rng.uniform(0.001, 0.003) * move.cumsum())
        opening = np.r_[close[0], close[:-1]]
        prices = {"open": opening, "high": np.maximum(opening, close), "low": np.minimum(opening, close)}
        volume = (10 ** rng.uniform(4, 6) * curve * np.exp(0.4 * surprise)).astype(int)
        bars = pd.DataFrame({"time": times, **prices, "close": close, "volume": volume}).round(2)
        options = pyarrow.csv.WriteOptions(include_header=number == 0 or not long, quoting_style="none")
        with (folder / ("all.csv" if long else f"S{number}.csv")).open("ab") as file:
            table = pa.Table.from_pandas(bars.assign(symbol=f"S{number}") if long else bars)
            pyarrow.csv.write_csv(table, file, options)
    return folder


def scaling(counts: list[int], long: bool) -> None:
    """The CPU time and peak memory of a whole `qdesk train`, with features, for each number of stocks."""
    rows = []
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            data = write_invented(Path(scratch, "stocks"), count, long)
            command = [
                "train",
                "liquidation-history",
                f"--data={data}",
                f"--out={scratch}/run",
                *BRIEF_TRAINING,
            ]
            child = subprocess.Popen(
                [sys.executable, "-m", "qdesk.experiments", *command], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"training on {count} stocks failed")
        seconds = usage.ru_utime + usage.ru_stime
        rows.append(
            [f"{count}", f"{count * DAYS * BARS_A_DAY:,}", f"{seconds:.0f}", f"{usage.ru_maxrss / 1024:,.0f}"]
        )
    print_table([["Stocks", "Bars", "CPU seconds", "Peak MB"], *rows])


def unseen(folder: Path) -> None:
    """Train `liquidation-any` without every fourth stock, and score those on whole-day orders."""
    from qdesk.experiments import evaluate, read_config, train
    from qdesk.preprocessing.reading.stocks import symbol_of

    held_out = sorted(folder.iterdir())[::HELD_OUT_EVERY]
    symbols = [symbol_of(file) for file in held_out]
    run = train(read_config("liquidation-any", {"data.file": folder, "data.skip": symbols}))
    plain = run.task().config.draws.plain | {"order_share": 0.05}

    def row(label: str, data: list[Path] | None) -> Row:
        result = evaluate(run, data=data, policies=["agent", "vwap"], pin=plain)
        profile = result["policies"]["vwap"]
        gap = profile["trading_gap"]
        saving, low, high = (-100 * gap[key] / profile["trading_cost"] for key in ("gap", "high", "low"))
        return [label, f"{result['episodes']:,}", f"{saving:.2f}%", f"{low:.2f} to {high:.2f}"]

    rows = [
        ["Stocks", "Orders", "Trading cost saved", "95% interval"],
        row("those trained on", None),
        row(f"the {len(symbols)} never seen, together", held_out),
        *(row(f"{symbol} alone", [file]) for symbol, file in zip(symbols, held_out, strict=True)),
    ]
    print_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = parser.add_subparsers(dest="table", required=True)
    growth = tables.add_parser("scaling")
    growth.add_argument("--stocks", type=int, nargs="+", default=[20, 200])
    growth.add_argument("--long", action="store_true", help="one long table in place of a file for each")
    tables.add_parser("unseen").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.table == "scaling":
        scaling(arguments.stocks, arguments.long)
    else:
        unseen(arguments.folder)


if __name__ == "__main__":
    main()
