"""`fitted-q`: a deep Q-learner that learns about every action from each path.

The market ignores the agent, so Q(market, held, target) = cost of the trade + W(market, target). The
cost comes from the task's own rules, which makes this learner model-based in costs, though never in
prices. A network gives W at a few positions, the nodes, and a spline carries it to a fine grid.

For a terminal objective the network has two heads, the mean and the variance of the cost to go. The agent
minimises mean + aversion x variance, where the aversion leans with the cost so far and is tuned last,
on training paths, against the objective itself.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from ..envs import Task, ledger
from ..envs.batch import Batch
from ..envs.rollout import Episodes
from ..envs.tape import Array, Tape
from .agent import TUNING, Agent, Settings, sample_size, stream
from .bellman import best_trade, best_trades, padded
from .network import Network, adam


class FittedQSettings(Settings):
    """docs/agents.md explains each setting."""

    hidden: tuple[Annotated[int, Field(ge=1, le=2048)], ...] = Field(
        default=(48, 48), min_length=1, max_length=8
    )
    batch: int = Field(default=1024, ge=1, le=65_536)
    learning_rate: float = Field(default=0.005, gt=0, le=1)
    weight_decay: float = Field(default=0, ge=0, le=10)
    ignore: tuple[str, ...] = ("price_move",)


class Lessons(NamedTuple):
    """What a batch of paths teaches. The last two axes are the step and the episode; money is in cost units."""

    inputs: Array
    scales: Array
    pnl: Array
    """At each node."""
    cost: Array
    """Of carrying each node over the step, less any noise known to have zero mean."""

    def part(self, episodes: slice) -> "Lessons":
        return Lessons(*(each[..., episodes] for each in self))


class FittedQ(Agent):
    """The agent for continuous features and for terminal objectives. It needs continuous actions."""

    kind, settings_type = "fitted-q", FittedQSettings
    settings: Any

    def _learn(self, env: Any, end_round: Callable[..., None]) -> None:
        if not isinstance(env, Task):
            raise ValueError("fitted-q uses the cost rules of a qdesk env, so it needs one with no wrappers")
        if env.discrete:
            raise ValueError("fitted-q needs action_type='continuous'")
        for name in ("transient_impact", "participation_cap"):
            if getattr(env.config, name, None):
                raise ValueError(f"fitted-q cannot plan around {name}; use td or dqn")
        if env.clock.steps > 1000:
            raise ValueError(f"fitted-q takes up to 1,000 steps, not {env.clock.steps:,}; use td or dqn")
        with threadpool_limits(1):  # small products gain nothing from threads, and sums would vary with them
            if not self.log:
                self._start(env)
                end_round()
            while not self.finished:
                self._round(env)
                if self.layout["heads"] == 2 and len(self.log) == self.settings.rounds:
                    self._tune(env)
                end_round()

    def _start(self, task: Task) -> None:
        names, steps = list(task.observation_names), task.clock.steps
        selling = task.name == "liquidation"
        shape = (
            [(11, steps * math.ceil(200 / steps) + 1)]
            if selling
            else [(13, 61)]
            if task.instruments == 1
            else [(9, 33), (7, 25)]
        )
        grid, nodes, spline = _positions(task, shape)
        self.layout = {
            "names": names,
            "shape": [len(names)],
            "timesteps": self.settings.timesteps or 6_000_000,
            "steps": steps,
            "inputs": [
                k for k, name in enumerate(names) if name not in (*task.own_names, *self.settings.ignore)
            ],
            "held": [names.index(name) for name in task.position_names[: task.instruments]],
            "points": [points for _, points in shape],
            "heads": 1 + task.config.objective.terminal,
            "selling": selling,
        }
        low, span = task.limits[:, :1], np.diff(task.limits)
        flat = np.zeros((task.instruments, 1))
        costs = {"terms": (grid, grid), "node_terms": (nodes, grid), "final_terms": (nodes, flat)}
        self.arrays = {
            name: padded(task.cost_terms(*pair) / task.cost_unit, np.float32) for name, pair in costs.items()
        }
        self.arrays |= {"grid": (grid - low) / span, "nodes": nodes, "spline": spline.astype(np.float32)}
        self.arrays["aversion"] = np.array([0.0, 0.0, 0.0, 0.0, 1.0])
        rng, inputs = np.random.default_rng(self._round_seed()), len(self.layout["inputs"]) + 2
        self.arrays["input_scaling"] = np.array([np.zeros(inputs), np.ones(inputs)], np.float32)[..., None]
        lessons = self._lessons(task, task.sample(sample_size(task, 100_000), rng))
        seen = lessons.inputs.reshape(inputs, -1)
        self.arrays["input_scaling"][..., 0] = seen.mean(axis=1), 1 / np.maximum(seen.std(axis=1), 0.05)
        outputs = self.layout["heads"] * nodes.shape[1] + 3
        network = Network([inputs, *self.settings.hidden, outputs])
        network.randomise(rng)
        self.layout["sizes"] = network.sizes
        self.arrays |= {
            "weights": network.weights,
            "moments": np.zeros((2, network.weights.size), np.float32),
        }
        self._sweep(task, lessons)

    def _sweep(self, task: Task, lessons: Lessons) -> None:
        """Solve the problem blind to the market's state. The network then learns what the state adds.

        `level` is each output's mean at each step, and `spread` the scale of what is left for the network.
        """
        steps, outputs = task.clock.steps, self.layout["sizes"][-1]
        level, spread = np.zeros((2, outputs, steps + 1, 1), np.float32)
        level[-3:], spread[-3:] = (
            lessons.scales.mean(axis=2, keepdims=True),
            lessons.scales.std(axis=2, keepdims=True),
        )
        self.arrays |= {"level": level, "spread": spread}
        self._set_aversion(task, task.config.objective.spread or task.cost_unit / 2)
        for t in reversed(range(task.last_trade)):
            step = Lessons(
                lessons.inputs,
                lessons.scales[:, t : t + 2],
                lessons.pnl[:, t : t + 1],
                lessons.cost[:, t : t + 1],
            )
            guess = np.repeat(level[:, t : t + 2], step.pnl.shape[2], axis=2)
            for _ in range(self.layout["heads"]):  # the variance is taken about the mean, so that comes first
                target = self._targets(step, guess, t + 1 == task.last_trade)
                guess[:, :1] = level[:, t : t + 1] = target.mean(axis=2, keepdims=True)
            spread[:-3, t] = target[:-3, 0].std(axis=1, keepdims=True) * min(task.last_trade - t, 4) ** 0.5

    def _set_aversion(self, task: Task, deviation: float) -> None:
        """The price of variance at which mean + aversion x variance is tangent to the objective."""
        from scipy import stats

        objective, deviation = task.config.objective, max(deviation / task.cost_unit, 1e-3)
        weight = objective.weight
        if objective.kind == "cvar":
            weight = stats.norm.pdf(stats.norm.ppf(objective.level)) / (1 - objective.level)
        aversion = (
            task.config.risk_aversion * task.cost_unit / 2
            if objective.kind == "entropic"
            else weight / (2 * deviation)
        )
        self.arrays["aversion"][[0, 4]] = aversion, deviation

    def _inputs(self, obs: Array) -> Array:
        """The market's observations, `(observations, rows)`, and two more views of time that help near the end."""
        left = obs[:1]
        shift, factor = self.arrays["input_scaling"]
        raw = np.r_[
            obs[self.layout["inputs"]], np.sqrt(np.abs(left)), 1 / (1 + np.abs(left) * self.layout["steps"])
        ]
        return ((raw - shift) * factor).astype(np.float32, copy=False)

    def _lessons(self, task: Task, tape: Tape) -> Lessons:
        steps, episodes = task.clock.steps, tape["price"].shape[1]
        batch, seen = Batch(task, task.pack(tape), 0, episodes), []
        while not batch.done:
            seen.append(batch.obs)
            batch.trade(batch.held)
        obs = np.stack([*seen, batch.obs], axis=1)
        inputs = self._inputs(obs.reshape(len(obs), -1)).reshape(-1, steps + 1, episodes)
        now, then = (
            {name: tape[name][rows] for name in task.columns} for rows in (slice(-1), slice(1, None))
        )
        base, gain = (each / task.cost_unit for each in task.exposure(now, then, np.arange(steps)))
        nodes = self.arrays["nodes"].T.astype(np.float32)
        pnl = base.astype(np.float32) + np.tensordot(nodes, gain.astype(np.float32), 1)
        penalty = np.float32(task.penalty * task.cost_unit)
        cost = pnl * (penalty * pnl - 1)
        if task.config.control_variate:
            exposed = task.price_exposure(now, nodes[:, :, None, None]).astype(np.float32) / np.float32(
                task.cost_unit
            )
            cost += exposed * (
                now["shock"].astype(np.float32)
                - penalty * exposed * now["excess_variance"].astype(np.float32)
            )
        return Lessons(inputs, padded(task.cost_scales(tape), np.float32), pnl, cost)

    def _targets(self, lessons: Lessons, guess: Array, final: bool) -> Array:
        """One-step targets for every output at every step but the last, from `guess`, the present outputs."""
        arrays, (nodes, steps, episodes) = self.arrays, lessons.pnl.shape
        ahead = guess[:, 1:].reshape(len(guess), -1)
        value = arrays["spline"] @ ahead[:nodes]
        if self.layout["heads"] == 1:
            to_go = best_trades(value, ahead[-3:], arrays["node_terms"])[0][None]
        else:
            variance, aversion = arrays["spline"] @ ahead[nodes:-3], np.float32(arrays["aversion"][0])
            least, chosen = best_trades(value + aversion * variance, ahead[-3:], arrays["node_terms"])
            variance = np.take_along_axis(variance, chosen, axis=0)
            to_go = np.array([least - aversion * variance, variance])
        to_go = to_go.reshape(-1, nodes, steps, episodes)
        if final:
            to_go[:, :, -1] = 0
            to_go[0, :, -1] = arrays["final_terms"][:, :, 0].T @ lessons.scales[:, -1]
        if self.layout["heads"] == 2:
            to_go[1] += (to_go[0] - lessons.pnl - guess[:nodes, :-1]) ** 2
        to_go[0] += lessons.cost
        return np.concatenate([*to_go, lessons.scales[:, :-1]])

    def _round(self, task: Task) -> None:
        settings, arrays, last = self.settings, self.arrays, task.last_trade
        rng, network = (
            np.random.default_rng(self._round_seed()),
            Network(self.layout["sizes"], arrays["weights"]),
        )
        width = 2 * max(settings.batch // (2 * task.clock.steps), 2)
        updates = (
            math.ceil(self.layout["timesteps"] / (settings.rounds * width * task.clock.steps)) if last else 0
        )
        level, spread, nodes = (
            arrays["level"][:, : last + 1],
            arrays["spread"][:, : last + 1],
            len(arrays["nodes"].T),
        )
        per_spread = np.where(spread > 1e-5 * np.abs(level), 1 / np.maximum(spread, 1e-20), 0)[:, :-1]
        done, group, opening = updates * (len(self.log) - 1), max(30_000 // (width * task.clock.steps), 1), []
        for k in range(updates):
            if k % group == 0:
                fresh = self._lessons(task, task.sample(width * group, rng, (done + k) * width))
                lessons = Lessons(
                    fresh.inputs[:, : last + 1],
                    fresh.scales[:, : last + 1],
                    fresh.pnl[:, :last],
                    fresh.cost[:, :last],
                )
            part = lessons.part(slice(k % group * width, (k % group + 1) * width))
            values = network.forward(part.inputs.reshape(len(part.inputs), -1))
            guess = level + spread * values[-1].reshape(len(level), -1, width)
            error = guess[:, :-1] - self._targets(part, guess, True)
            slope = np.zeros_like(guess)
            slope[:, :-1] = error * per_spread
            rate = (1 + math.cos(math.pi * (done + k) / (updates * settings.rounds))) / 2
            gradient = network.gradient(values, slope.reshape(len(slope), -1))
            adam(network.weights, arrays["moments"], gradient, settings.learning_rate * rate, done + k + 1)
            network.weights *= 1 - settings.learning_rate * rate * settings.weight_decay
            level[:, :-1] -= 0.01 * rate * error.mean(axis=2, keepdims=True)
            opening.append(guess[:-3, 0].mean(axis=1))
        if self.layout["heads"] == 2 and opening:
            mean, variance = np.mean(opening[-50:], axis=0).reshape(2, nodes) @ arrays["spline"].T
            first = (mean + arrays["aversion"][0] * variance).argmin() if not self.layout["selling"] else -1
            self._set_aversion(task, max(variance[first], 0) ** 0.5 * task.cost_unit)

    def _outputs(self, obs: Array) -> Array:
        arrays, steps = self.arrays, self.layout["steps"]
        t = np.clip(np.rint((1 - obs[0]) * steps), 0, steps).astype(int)
        t = t[:1] if t.min() == t.max() else t
        out = Network(self.layout["sizes"], arrays["weights"]).forward(self._inputs(obs))[-1]
        return arrays["level"][:, t, 0] + arrays["spread"][:, t, 0] * out

    def _choose(self, obs: Array, outputs: Array) -> Array:
        """Actions, `(rows, instruments)`, from observations and the network's outputs for them."""
        arrays, layout = self.arrays, self.layout
        held, nodes = np.clip(obs[layout["held"]], 0, 1), len(arrays["nodes"].T)
        points = np.array(layout["points"])
        at = np.ravel_multi_index(tuple(np.rint(held * (points[:, None] - 1)).astype(int)), layout["points"])
        value = outputs[:nodes]
        if layout["heads"] == 2:
            aversion, lean, ageing, expected, deviation = arrays["aversion"]
            behind = (
                obs[layout["names"].index("cost")] + (arrays["spline"][at].T * value).sum(axis=0) - expected
            ) / deviation
            aversion = aversion * np.exp(np.clip(ageing * obs[0] - lean * behind, -3, 3))
            value = value + aversion.astype(np.float32) * outputs[nodes:-3]
        chosen = best_trade(
            value.T @ arrays["spline"].T, np.ascontiguousarray(outputs[-3:]), arrays["terms"], at
        )
        target = np.where(chosen == at, held, arrays["grid"][:, chosen])
        share = 1 - target / np.maximum(held, 1e-12) if layout["selling"] else target
        return np.clip(2 * share - 1, -1, 1).T.astype(np.float32)

    def _act(self, obs: Array) -> Array:
        columns = np.asarray(obs.T, np.float32)
        return self._choose(columns, self._outputs(columns))

    def _tune(self, task: Task) -> None:
        """Fit the aversion's level, its lean with cost so far and its drift with time to the objective."""
        from scipy import optimize

        episodes = Episodes(task, sample_size(task, 500_000), stream(self.seed, TUNING)).keep()
        aversion, outputs = self.arrays["aversion"], {}
        start = aversion[0]

        def costs() -> Array:
            found = []
            for k, (_, packed) in enumerate(episodes):
                batch = Batch(task, packed, 0, packed.shape[2])
                while not batch.done:
                    if (k, batch.t) not in outputs:  # they do not depend on the trades
                        outputs[k, batch.t] = self._outputs(batch.obs)
                    batch.step(self._choose(batch.obs, outputs[k, batch.t]))
                found.append(batch.state[ledger.COST])
            return np.concatenate(found)

        def objective(x: Array) -> float:
            aversion[:3] = start * math.exp(x[0]), x[1], x[2]
            cost = costs()
            return task.config.objective.terms(cost, cost, task.config.risk_aversion).mean() / task.cost_unit

        aversion[3] = costs().mean() / task.cost_unit
        simplex = np.r_[np.zeros((1, 3)), np.diag([0.4, 0.5, -0.5])]
        objective(
            optimize.minimize(
                objective,
                simplex[0],
                method="Nelder-Mead",
                options={"initial_simplex": simplex, "maxfev": 30},
            ).x
        )


def _positions(task: Task, shape: list[tuple[int, int]]) -> tuple[Array, Array, Array]:
    """The fine grid and the nodes, each `(instruments, n)`, and the matrix that splines nodes onto the grid."""
    from scipy.interpolate import CubicSpline

    grids, nodes, splines = [], [], []
    for (low, high), (knots, points) in zip(task.limits, shape, strict=True):
        grids.append(np.linspace(low, high, points))
        nodes.append(grids[-1][np.rint(np.linspace(0, points - 1, knots)).astype(int)])
        splines.append(CubicSpline(nodes[-1], np.eye(knots))(grids[-1]))
    grid, node = (
        np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(shape), -1) for axes in (grids, nodes)
    )
    return grid, node, reduce(np.kron, splines)
