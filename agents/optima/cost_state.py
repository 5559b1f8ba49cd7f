"""Backward induction with the cost so far in the state, for the least expected utility of the final cost.

Tables are `(states, positions, costs)`. Their last axis is the final cost that a `Guide` expects: the cost
so far plus the guide's mean cost to go. That wanders only as far as costs scatter, so a short axis serves.
Whatever a step costs only shifts that axis, and so each inner loop is a sum of shifted rows.
"""

from typing import NamedTuple

import numpy as np

from ...envs.core.compiled import formula, kernel
from ...envs.core.tape import Array
from .guide import Guide, TradeCosts
from .lattice import ROUNDING, Branches, Lattice, Solvable, has_tickets, is_one_way, position_limits
from .push import recovered

COSTS = 81
"""The nodes on the axis of costs."""
MARGIN = 80
"""The nodes by which a row is continued past each end, for shifts to read."""

_NEGLIGIBLE = 1e-9
"""A branch with less chance is skipped."""


class Tables(NamedTuple):
    utility: Array
    """The least expected utility at the first step."""
    trades: list[Array]
    """The best trade at each step."""


class _Allowed(NamedTuple):
    """Which targets may be traded to. Positions are in nodes from the first."""

    lowest: float
    highest: float
    lot: float
    """0 for any size."""
    one_way: bool
    tickets: bool


def least_utility(
    task: Solvable, lattice: Lattice, grid: Array, guide: Guide, utility: Array, cost_spacing: float
) -> Tables:
    """Solve for every state, position and cost so far.

    Args:
        task: Gives every cost.
        lattice: The market.
        grid: From `position_grid`.
        guide: On the same lattice and grid.
        utility: Of the final cost, at `MARGIN + COSTS + MARGIN` even nodes.
        cost_spacing: Between those nodes, in currency.
    """
    costs = TradeCosts(task, lattice, grid)
    spacing = float(grid[1] - grid[0])
    lowest, highest = (np.array(position_limits(task)) - grid[0]) / spacing
    lot = (task.config.lot_size or 0.0) / spacing
    allowed = _Allowed(lowest, highest, lot, is_one_way(task), has_tickets(task))
    utility = utility.astype(np.float32)

    def before(event: Branches, table: Array, shifts: Array) -> Array:
        earlier = np.zeros((*shifts.shape[1:], len(utility)), np.float32)
        _expect(table, event.chance, event.leads_to, shifts / cost_spacing, utility, earlier)
        return earlier

    truth = lattice.truth
    final = np.tile(utility, (*costs.closing.shape, 1))
    table = before(truth, final, costs.closing[truth.leads_to] - guide.closing)
    mean = guide.closing
    recovery = lattice.push.recovery(grid) if lattice.push else None
    trades = []
    for t, means in reversed(list(enumerate(guide.steps))):
        if recovery is not None:  # the guide's mean is interpolated alike, so nothing shifts
            table = recovered(recovery, table)
        elif lattice.news.chance.shape[0] > 1:
            table = before(lattice.news, table, mean[lattice.news.leads_to] - means.before_news)
        outcomes = means.before_news[lattice.moves.leads_to] - lattice.exposure(t).pnl(grid)
        moved = before(lattice.moves, table, outcomes - means.before_move)

        mean = means.before_trade
        reached = (costs.at(t) + means.before_move[:, None]) / cost_spacing
        table = np.empty((*mean.shape, len(utility)), np.float32)
        sizes = np.empty((*mean.shape, COSTS), np.float32)
        scratch = np.empty((len(grid), COSTS), np.float32)
        _trade(moved, *truth, reached, mean / cost_spacing, allowed, utility, scratch, table, sizes)
        sizes *= spacing
        trades.append(sizes)
    return Tables(table[..., MARGIN:-MARGIN], trades[::-1])


@formula
def _continue(row: Array, utility: Array) -> None:
    """Fill a row's margins as the utility runs. Its own tangent would lie too low, and so lure the search."""
    last = MARGIN + COSTS - 1
    lift_below = row[MARGIN] - utility[MARGIN]
    lift_above = row[last] - utility[last]
    for k in range(MARGIN):
        row[k] = utility[k] + lift_below
        row[last + 1 + k] = utility[last + 1 + k] + lift_above


@formula
def _add_shifted(total: Array, row: Array, shift: float, chance: float) -> None:
    """Add `chance` x the row, read `shift` nodes further on.

    A line between nodes would blur the cost a little more at every step, so this takes a cubic. That may
    not dip below both nodes, as it would beside a kink: the search for the best trade would seek dips out.
    """
    within = min(max(shift, 1.0 - MARGIN), MARGIN - 2.0)
    slope = row[-1] - row[-2] if shift > 0 else row[1] - row[0]
    beyond = np.float32(chance * (shift - within) * slope)
    node = int(within + MARGIN)
    x = within + MARGIN - node
    first = np.float32(-x * (x - 1) * (x - 2) / 6)
    second = np.float32((x + 1) * (x - 1) * (x - 2) / 2)
    third = np.float32(-(x + 1) * x * (x - 2) / 2)
    fourth = np.float32((x + 1) * x * (x - 1) / 6)
    weight = np.float32(chance)
    near = row[node - 1 :]
    for c in range(COSTS):
        left = near[c + 1]
        right = near[c + 2]
        cubic = first * near[c] + second * left + third * right + fourth * near[c + 3]
        lower = left if left < right else right
        total[c] += weight * (cubic if cubic > lower else lower) + beyond


@kernel
def _expect(
    table: Array, chance: Array, leads_to: Array, shifts: Array, utility: Array, earlier: Array
) -> None:
    for state in range(earlier.shape[0]):
        for i in range(earlier.shape[1]):
            row = earlier[state, i]
            for branch in range(len(chance)):
                if chance[branch, state] > _NEGLIGIBLE:
                    later = table[leads_to[branch, state], i]
                    _add_shifted(row[MARGIN:], later, shifts[branch, state, i], chance[branch, state])
            _continue(row, utility)


@kernel
def _trade(
    moved: Array,
    chance: Array,
    leads_to: Array,
    reached: Array,
    mean: Array,
    allowed: _Allowed,
    utility: Array,
    by_target: Array,
    table: Array,
    sizes: Array,
) -> None:
    """Try every node as the target, then look between the nodes beside the best."""
    positions = table.shape[1]
    for state in range(table.shape[0]):
        for held in range(positions):
            least = table[state, held, MARGIN:]
            chosen = sizes[state, held]
            for c in range(COSTS):
                least[c] = np.inf
                chosen[c] = held
            for target in range(held + 1 if allowed.one_way else positions):
                total = by_target[target]
                for c in range(COSTS):
                    total[c] = 0.0
                for branch in range(len(chance)):
                    true_state = leads_to[branch, state]
                    shift = reached[true_state, held, target] - mean[state, held]
                    _add_shifted(total, moved[true_state, target], shift, chance[branch, state])
                if allowed.lowest - ROUNDING <= target <= allowed.highest + ROUNDING:
                    index = np.float32(target)
                    for c in range(COSTS):
                        so_far = least[c]
                        chosen[c] = index if total[c] < so_far else chosen[c]
                        least[c] = total[c] if total[c] < so_far else so_far
            for c in range(COSTS):
                node = int(chosen[c])
                if node <= held:
                    _refine(by_target, c, node, 0, held - allowed.tickets, allowed, least, chosen)
                if node >= held and not allowed.one_way:
                    _refine(by_target, c, node, held + allowed.tickets, positions - 1, allowed, least, chosen)
                chosen[c] -= held
            _continue(table[state, held], utility)


@formula
def _refine(
    by_target: Array, c: int, node: int, first: int, last: int, allowed: _Allowed, least: Array, chosen: Array
) -> None:
    """Take the bottom of a parabola near `node`, within `first` to `last`: one side of the kink."""
    if last - first < 2:
        return
    centre = min(max(node, first + 1), last - 1)
    below = by_target[centre - 1, c]
    at = by_target[centre, c]
    above = by_target[centre + 1, c]
    slope = (above - below) / 2
    bend = above - 2 * at + below
    if bend <= 0:
        return
    aim = min(max(centre - slope / bend, centre - 1), centre + 1)
    aim = min(max(aim, allowed.lowest), allowed.highest)
    target = np.rint(aim / allowed.lot) * allowed.lot if allowed.lot else aim
    offset = target - centre
    bottom = at + offset * (slope + offset * bend / 2)
    # The task rounds to lots itself, and an aim blends between states better than a whole lot does.
    rounds_to_best = abs(target - chosen[c]) < ROUNDING
    if bottom < least[c] or rounds_to_best:
        least[c] = min(bottom, least[c])
        chosen[c] = aim
