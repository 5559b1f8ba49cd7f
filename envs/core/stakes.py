"""Each episode's own risk aversion and size, and how they enter its rewards.

With them a step's reward is `-(change in cost + its risk aversion * pnl^2) / (reward_scale * its scale)`.
"""

from typing import NamedTuple

from .accounting import Block, Record
from .compiled import formula
from .layout import ACCOUNT
from .tape import Array, Numbers

AVERSION = "aversion_multiple"
SCALE = "episode_scale"
STAKES_COLUMNS = (AVERSION, SCALE)
"""On the tape: the episode's risk aversion as a multiple of the config's, and its scale.

Under a terminal objective, `cases.py` says what that multiple is."""


class Stakes(NamedTuple):
    """Each is one number, or `(1, episodes)`."""

    risk_aversion: Numbers
    """Per unit of currency."""
    scale: Numbers = 1.0
    """The episode's typical cost as a multiple of `cost_unit`. It keeps all rewards of order one."""


@formula
def charge_own_aversion(p: Record, row: Array, first: int, lanes: Array, block: Block) -> None:
    """Add to the adjustment what the episode's risk aversion charges beyond the config's."""
    multiple = row[p.stakes_column, first:]
    adjustment = lanes[ACCOUNT.adjustment]
    pnl = lanes[ACCOUNT.pnl]
    penalty = p.penalty
    for i in block:
        adjustment[i] = multiple[i] * adjustment[i] + (multiple[i] - 1) * penalty * pnl[i] * pnl[i]


@formula
def scale_reward(p: Record, row: Array, first: int, lanes: Array, block: Block) -> None:
    scale = row[p.stakes_column + 1, first:]
    reward = lanes[ACCOUNT.reward]
    for i in block:
        reward[i] /= scale[i]
