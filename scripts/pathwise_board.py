"""`pathwise` on Cao, Chen, Hull and Poulos's eight GBM cases, with default settings and on one core.

    python scripts/pathwise_board.py [--seeds N] [--first-seed N] [--row DAYS STEPS]...

Y is the mean plus 1.5 s.d. of cost, in percent of the premium, on 200,000 fresh paths. Each row gives the
worst seed. The seconds are the processor's, and include tuning the baselines and all validation.
"""

import argparse
import time
from collections.abc import Iterator, Sequence

from markdown_table import Row, print_table

from qdesk.agents import Pathwise, optimum
from qdesk.envs import Hedging
from qdesk.envs.policies import PolicyLike
from qdesk.envs.rollout import Episodes

TARGETS = {
    (20, 4): 131.1,
    (21, 7): 121.1,
    (20, 10): 118.1,
    (20, 20): 112.0,
    (60, 12): 86.2,
    (60, 20): 81.1,
    (60, 30): 78.2,
    (60, 60): 74.8,
}
"""The most that Y may be, by days and steps."""
PATHS = 200_000
FRESH = 20_270_101
"""The seed of the paths that score."""


def y_of(task: Hedging, policy: PolicyLike) -> float:
    premium = task.prepare(task.probe)["liability"][0, 0]
    return 100 * Episodes(task, PATHS, FRESH).score(policy) / premium


def rows(cases: Sequence[tuple[int, int]], seeds: Sequence[int]) -> Iterator[Row]:
    """The table's header, and a row for each of the `cases` of days and steps."""
    warm_up = Hedging(action_type="continuous", objective="mean-std", steps=4)
    Pathwise(timesteps=1, rounds=1).learn(warm_up)  # loads torch and the kernels
    yield "Days, steps", "Target", "`pathwise`", "Optimum", "Seconds"
    for days, steps in cases:
        task = warm_up.replace(days=days, steps=steps)
        scores = []
        seconds = []
        for seed in seeds:
            began = time.process_time()
            agent = Pathwise(seed=seed).learn(task)
            seconds.append(time.process_time() - began)
            scores.append(y_of(task, agent))
        best = optimum(task)
        exact = f"{y_of(task, best.rule):.1f}" if best else ""
        yield (
            f"{days}, {steps}",
            TARGETS.get((days, steps), ""),
            f"{max(scores):.1f}",
            exact,
            f"{max(seconds):.1f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--row", type=int, nargs=2, action="append", metavar=("DAYS", "STEPS"))
    args = parser.parse_args()
    print_table(rows(args.row or list(TARGETS), range(args.first_seed, args.first_seed + args.seeds)))
