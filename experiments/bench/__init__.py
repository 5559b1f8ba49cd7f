"""`qdesk bench`: score any agent on a fixed suite of problems, and on problems drawn from a seed."""

from .drawn import draw_problems
from .problems import BenchProblem
from .results import BenchResult
from .running import run_bench
from .scoring import Score, score_agent
from .suite import SUITE, SUITE_VERSION, select
from .yardsticks import Yardsticks, yardsticks_of

__all__ = [
    "SUITE",
    "SUITE_VERSION",
    "BenchProblem",
    "BenchResult",
    "Score",
    "Yardsticks",
    "draw_problems",
    "run_bench",
    "score_agent",
    "select",
    "yardsticks_of",
]
