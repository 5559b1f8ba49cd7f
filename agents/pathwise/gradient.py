"""The objective's gradient in the policy's weights, along episodes that the real env has played.

A trace holds the state before every decision, so torch can take all the steps side by side: the network,
the head and the task's own `step` each run once, on `(steps, episodes)`. What links one step to the next is
the chain rule through the state, which is a short backward recursion:

    worth[t] = d charge[t] / d state[t] + worth[t + 1] . d state[t + 1] / d state[t]

The network's inputs count as given. What it would answer to another state adds nothing to the gradient
once its answers are the best ones (the envelope theorem), and leaving that out halves the work.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeGuard, TypeVar

import numpy as np
import torch
from torch import Tensor

from ...envs import Task
from ...envs.core.cases import cases_of, within_cases
from ...envs.core.named import leaves, shaped, with_item
from ...envs.core.objectives import step_charge
from ...envs.core.rules import Move, Number
from ...envs.core.stakes import AVERSION, SCALE
from ...envs.core.tape import Array
from .heads import Maths, gradual_gate
from .policy import Network, Policy
from .slopes import cost_slopes, foreseen_slopes
from .trace import Trace

Result = TypeVar("Result")

_SLIVER = 1e-9
"""Of the range between the limits: a trade that costs next to nothing but its fixed cost."""
_ROUNDING = 1e-5
"""Of the range between the limits: more than a float32 action is out by."""


class Steps:
    """Every step of a trace at once, as tensors of `(steps, episodes)` that the task's rules can take."""

    def __init__(self, task: Task, trace: Trace, device: torch.device) -> None:
        self.task = task
        self.trace = trace
        self.device = device
        self.gates: dict[int, Tensor] = {}
        """Under a fixed cost, how much of each instrument's trade is made. `wanted` fills it."""
        self.maths = Maths(
            exp=torch.exp,
            sign=lambda values: values.detach().sign(),
            relu=torch.relu_,
            beyond=lambda distance, _: distance.relu(),
            given=torch.detach,
            gate=self._gate,
        )
        columns = {name: self.tensor(trace.tape[name]) for name in task.columns}
        prices = task.clock.steps + 1
        columns = {name: column.expand(prices, -1) for name, column in columns.items()}
        self.before = {name: column[:-1] for name, column in columns.items()}
        self.now = task.row(self.before)
        self.then = task.row({name: column[1:] for name, column in columns.items()})
        self.end = task.row({name: column[-1] for name, column in columns.items()})
        self.numbers = [self.tensor(number[:-1]).requires_grad_() for number in trace.states]
        self.state: Any = shaped(task.layout.shape.state, iter(self.numbers))

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(np.require(values, requirements="W"), device=self.device)

    def apply(self, formula: Callable[..., Result], *arguments: object) -> Result:
        """One of the task's formulas, on its terms and these tensors."""
        try:
            return formula(self.task.terms, *arguments)
        except (RuntimeError, TypeError) as error:
            raise ValueError(
                f"pathwise cannot run {formula.__name__} of {self.task.id} on tensors ({error}); "
                "write it with arithmetic, abs and positive_part alone, or use dqn"
            ) from error

    def outputs(self, policy: Policy, weights: Tensor) -> Tensor:
        """The network's `(outputs, steps, episodes)`."""
        obs = self.trace.obs
        network = Network.of(policy.layout, weights)
        inputs = self.tensor(policy.network_inputs(obs.reshape(len(obs), -1)))
        shifts = network.shifts(self.maths, inputs)
        return network.levels[:, :, None] + shifts.reshape(-1, *obs.shape[1:])

    def wanted(self, policy: Policy, outputs: Tensor) -> tuple[Tensor, ...]:
        """The position in each instrument that the policy asks for, before the env has its say."""
        task = self.task
        limits = task.limits.tolist()
        seen = dict(zip(policy.names, self.tensor(self.trace.obs), strict=True))
        held = [
            (each - low) / (high - low) for each, (low, high) in zip(self.state.held, limits, strict=True)
        ]
        shares = policy.layout.head.actions(self.maths, outputs.double(), seen, held)
        if task.rules.from_shares:
            steps_left = self.tensor(np.arange(task.clock.steps, 0.0, -1)[:, None])
            return self.apply(task.rules.from_shares, self.state, self.now, steps_left, tuple(shares))
        return tuple(low + share * (high - low) for share, (low, high) in zip(shares, limits, strict=True))

    def allowed(self, wanted: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """The positions at which to differentiate.

        Rounding to lots is passed straight through. Where the env overruled the policy by more than that,
        a position either sits at a limit, or follows the one before it by a trade of fixed size.
        """
        targets = []
        for k, (low, high) in enumerate(self.task.limits.tolist()):
            reached = self.tensor(self.trace.held[k, 1:])
            slack = (self.task.config.lot_size or 0) / 2 + _ROUNDING * (high - low)
            overruled = (wanted[k].detach() - reached).abs() > slack
            if not overruled.any():
                targets.append(wanted[k])
                continue
            held = self.state.held[k]
            inside = (reached > low) & (reached < high)
            targets.append(torch.where(overruled, reached + inside * (held - held.detach()), wanted[k]))
        return tuple(targets)

    def move(self, target: Sequence[Tensor]) -> Move:
        return self.apply(self.task.rules.step, self.state, self.now, self.then, tuple(target))

    def settlement(self, move: Move) -> Number:
        """The cost of closing each episode out."""
        last = [number[-1] if torch.is_tensor(number) else number for number in leaves(move.state)]
        return self.apply(self.task.rules.settle, shaped(move.state, iter(last)), self.end)

    def tickets(self) -> Number:
        """The fixed costs, as what the smallest trade in each instrument costs, times its gate."""
        held = self.state.held
        charged = 0.0
        for k, gate in self.gates.items():
            with torch.no_grad():
                least = with_item(held, k, held[k] + _SLIVER * float(np.ptp(self.task.limits[k])))
                ticket = self.move(least).trading_cost - self.move(held).trading_cost
            charged = charged + ticket * gate
        return charged

    def _gate(self, instrument: int, urge: Tensor) -> Tensor:
        self.gates[instrument] = gradual_gate(urge)
        return self.gates[instrument]


class _Slopes(NamedTuple):
    """Of one quantity at each step."""

    outputs: Array
    """In that step's outputs, `(outputs, steps, episodes)`."""
    numbers: Array
    """The places of the few numbers of the state that it depends on."""
    state: Array
    """In those, before the step: `(numbers, steps, episodes)`."""


def gradient(task: Task, policy: Policy, trace: Trace, device: torch.device) -> Array:
    """The slope of the objective in the policy's flat weights, on episodes that it has practised."""
    steps = Steps(task, trace, device)
    weights = steps.tensor(policy.weights).requires_grad_()
    outputs = steps.outputs(policy, weights)
    outputs.backward(steps.tensor(output_slopes(steps, policy, outputs)))
    assert weights.grad is not None
    return weights.grad.cpu().numpy()


def output_slopes(steps: Steps, policy: Policy, outputs: Tensor) -> Array:
    """The slope of the objective in the network's `(outputs, steps, episodes)`, later steps included."""
    move = steps.move(steps.allowed(steps.wanted(policy, outputs)))
    unmoved = np.zeros(outputs.shape, np.float32)

    def slopes_of(quantity: Tensor) -> _Slopes:
        in_outputs, *in_state = torch.autograd.grad(
            quantity.sum(), [outputs, *steps.numbers], retain_graph=True, allow_unused=True
        )
        used = {k: each.cpu().numpy() for k, each in enumerate(in_state) if each is not None}
        return _Slopes(
            outputs=unmoved if in_outputs is None else _finite(in_outputs.cpu().numpy()),
            numbers=np.array(list(used), int),
            state=_finite(np.reshape(list(used.values()), (-1, *outputs.shape[1:]))),
        )

    charge = slopes_of(_charge(steps, move))
    after = _of_state(leaves(move.state), charge.numbers, slopes_of)

    worth = np.zeros((len(steps.numbers), *outputs.shape[1:]))
    worth[charge.numbers] = charge.state
    for t in reversed(range(steps.task.clock.steps - 1)):
        for k, number in after.items():
            worth[number.numbers, t] += worth[k, t + 1] * number.state[:, t]
    in_outputs = charge.outputs.copy()
    for k, number in after.items():
        if number.outputs is not unmoved:
            in_outputs[:, :-1] += worth[k, 1:] * number.outputs[:, :-1]
    return in_outputs


def _of_state(
    numbers: Sequence[object], charged: Array, slopes_of: Callable[[Tensor], _Slopes]
) -> dict[int, _Slopes]:
    """The slopes of the state's next `numbers`, by place: of those `charged`, and of all that feed them."""
    found: dict[int, _Slopes] = {}
    waiting = charged.tolist()
    while waiting:
        k = waiting.pop(0)
        number = numbers[k]
        if k not in found and _varies(number):
            found[k] = slopes_of(number)
            waiting.extend(found[k].numbers.tolist())
    return found


def _charge(steps: Steps, move: Move) -> Tensor:
    """What has the slopes of the objective, in cost units: each step's charge, weighed by its episode's."""
    task = steps.task
    cost = steps.trace.cost
    slopes = within_cases(partial(cost_slopes, task), cost[-1], cases_of(steps.trace.tape))
    penalty = task.penalty * steps.before.get(AVERSION, 1.0)
    paid = move.trading_cost + steps.tickets()
    if risk := task.rules.risk:
        charges = paid - move.pnl + penalty * (steps.apply(risk, move.state) - steps.apply(risk, steps.state))
    else:
        charges = step_charge(paid, move.pnl, penalty)
    total = (charges.sum(0) + steps.settlement(move)) * steps.tensor(slopes)
    if task.config.control_variate:  # take out what is known to have a mean of zero
        exposure = steps.apply(task.rules.sensitivity, move.state, steps.now).slope
        luck = steps.before["shock"] * steps.tensor(foreseen_slopes(slopes, cost[:-1]))
        if task.penalty and not task.rules.risk:
            luck = luck - penalty * exposure * steps.before["excess_variance"]
        total = total + (exposure * luck).sum(0)
    if task.draws:
        total = total / steps.before[SCALE][0]
    return total / (len(slopes) * task.cost_unit)


def _varies(number: object) -> TypeGuard[Tensor]:
    return isinstance(number, Tensor) and number.requires_grad


def _finite(slopes: Array) -> Array:
    """Autograd gives NaN for the slope of x times its root at 0, as under square-root impact. It is 0."""
    return slopes if np.isfinite(slopes.sum()) else np.nan_to_num(slopes, posinf=0, neginf=0)
