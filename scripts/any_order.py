"""What `liquidation-any` saves on whole-day orders, against each stock's own volume profile.

python scripts/any_order.py                      on the simulated market
python scripts/any_order.py FOLDER --seeds 3     on the test days of a folder of stocks, or of one file
python scripts/any_order.py FOLDER --unseen      trained on every other stock, and scored on the rest
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from markdown_table import Row, print_table

from qdesk.experiments import evaluate, read_config
from qdesk.experiments.evaluation.results import Evaluation, Gap, figures_of
from qdesk.experiments.runs.problem import pose
from qdesk.experiments.runs.run import Run

SIMULATED_EPISODES = 20_000
FIGURES = {"arrival": "trading_cost", "vwap": "variance_bps2"}
"""What the agent is to save under each benchmark."""


def trained(files: list[Path], benchmark: str, seed: int) -> Run:
    settings = {"env.benchmark": benchmark, "seed": seed, "episodes": SIMULATED_EPISODES}
    data = {"data.file": tuple(map(str, files))} if files else {}
    problem = pose(read_config("liquidation-any", settings | data))
    return Run(problem, problem.learn(problem.new_agent()))


def saving(gap: Gap) -> str:
    """In percent, with its standard error."""
    percent = gap["gap_percent"] or 0.0
    error = "?" if gap["gap_se"] is None else f"{gap['gap_se'] * percent / gap['gap']:.2f}"
    return f"{-percent:.2f} ± {error}"


def cells(result: Evaluation, benchmark: str) -> list[str]:
    """The savings on whole-day orders, then those on orders of all kinds."""
    (whole_day,) = result.get("alternatives", {}).values()
    assert "yardstick" in whole_day
    gaps = whole_day["yardstick"]
    rows = whole_day["policies"]
    own = {name: figures_of(row)[FIGURES[benchmark]] for name, row in rows.items() if name != "agent"}
    best = min(own, key=own.__getitem__)

    # Less the luck of prices, whose mean is nothing and which would hide the differences.
    mixed = {
        name: row["objective"] - row["mean"] + row["trading_cost"] for name, row in result["policies"].items()
    }
    agent = mixed.pop("agent")
    return [
        saving(gaps.get("variance", gaps["trading_cost"])),
        f"{100 * (1 - own[best] / own['vwap']):.2f}, `{best}`",
        f"{100 * (1 - agent / mixed['vwap']):.1f}",
        f"{100 * (1 - min(mixed.values()) / mixed['vwap']):.1f}",
    ]


def table(data: Path | None, seeds: int, *, unseen: bool) -> Iterator[Row]:
    yield "Saving, %", "Seed", "Whole day: agent", "Best rule", "All orders: agent", "Best rule"
    files = [data] if data else []
    others = []
    if data and unseen:
        stocks = sorted(data.iterdir())
        files = stocks[::2]
        others = stocks[1::2]
    for benchmark, what in (("arrival", "Trading cost"), ("vwap", "Variance against VWAP")):
        for seed in range(seeds):
            result = evaluate(trained(files, benchmark, seed), data=others or None)
            yield what, seed, *cells(result, benchmark)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, help="intraday bars: a folder, or one stock's file")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--unseen", action="store_true", help="score stocks that training never saw")
    args = parser.parse_args()
    if args.unseen and not (args.data and args.data.is_dir()):
        parser.error("--unseen needs a folder")
    print_table(table(args.data, args.seeds, unseen=args.unseen))


if __name__ == "__main__":
    main()
