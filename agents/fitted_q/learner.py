"""`fitted-q`: a deep Q-learner that learns about every action from each path.

The market ignores the agent, so Q(market, held, target) = cost of the trade + W(market, target). The
cost comes from the task's own rules, which makes this learner model-based in costs, though never in
prices. A network gives W's coefficients in a `Basis` over a few positions, the nodes, and a spline
carries W from there to a fine grid.

For a terminal objective the network has two heads, the mean and the variance of the cost to go. The agent
minimises mean + aversion x variance. Last, four numbers are tuned on training paths against the objective
itself: the aversion's size, its lean with the cost so far, its drift with time, and a flattening of delta.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from ...envs import Task
from ...envs.core import ledger
from ...envs.core.batch import Batch
from ...envs.core.tape import Array
from ...envs.rollout import Episodes
from ..agent import TUNING, Agent, Settings, sample_size, stream
from ..optima.bellman import best_trade
from . import lessons
from .basis import Basis
from .network import Network, adam

MAX_STEPS = 1000


class FittedQSettings(Settings):
    """docs/agents.md explains each setting."""

    hidden: tuple[Annotated[int, Field(ge=1, le=2048)], ...] = Field(
        default=(48, 48), min_length=1, max_length=8
    )
    batch: int = Field(default=1024, ge=1, le=65_536)
    learning_rate: float = Field(default=0.005, gt=0, le=1)
    weight_decay: float = Field(default=0, ge=0, le=1)
    ignore: tuple[str, ...] = ("price_move",)


class FittedQ(Agent):
    """The agent for continuous features and for terminal objectives. It needs continuous actions.

    Each output is `level` + `spread` x the network's, where both are tables over the step. For a terminal
    objective, `aversion` holds the price of variance with the mean and s.d. of cost, in cost units, and
    `stance` the four tuned numbers.
    """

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
        if not env.last_trade or env.clock.steps > MAX_STEPS:
            raise ValueError(f"fitted-q takes from 2 to {MAX_STEPS:,} steps, not {env.clock.steps:,}; use td")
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
        names, ignored = list(task.observation_names), (*task.own_names, *self.settings.ignore)
        points, self.arrays = lessons.geometry(task)
        inputs, heads = (
            [k for k, name in enumerate(names) if name not in ignored],
            1 + task.config.objective.terminal,
        )
        self.layout = {
            "names": names,
            "shape": [len(names)],
            "timesteps": self.settings.timesteps or 3_000_000 // task.instruments**3,
            "steps": task.clock.steps,
            "inputs": inputs,
            "held": [names.index(name) for name in task.position_names[: task.instruments]],
            "points": points,
            "heads": heads,
            "selling": task.name == "liquidation",
        }
        rng = np.random.default_rng(self._round_seed())
        sample = lessons.read(task, task.sample(sample_size(task, 50_000), rng), self.arrays["nodes"])
        obs = sample.obs.reshape(len(names), -1)
        seen, self.arrays["mix"] = self._raw_inputs(obs), Basis(self.layout, self.arrays, obs).whitening()
        self.layout["sizes"] = [len(seen), *self.settings.hidden, heads * len(self.arrays["mix"]) + 3]
        network = Network(self.layout["sizes"])
        network.randomise(rng)
        self.arrays |= {
            "input_scaling": np.array([seen.mean(axis=1), 1 / np.maximum(seen.std(axis=1), 0.05)])[..., None],
            "weights": network.weights,
            "trainer": np.array([network.weights, 0 * network.weights, 0 * network.weights]),
            "aversion": np.zeros(3),
            "stance": np.zeros(4),
            "least_scales": 0.9 * sample.scales[:, :-1].min(axis=(1, 2))[:, None],
        }
        self._set_aversion(task, (task.config.objective.spread or task.cost_unit / 2) / task.cost_unit)
        self._sweep(task, sample)

    def _sweep(self, task: Task, sample: lessons.Lessons) -> None:
        """Backward regression with one set of coefficients a step. The network learns what the state adds."""
        heads, last = self.layout["heads"], task.last_trade
        level, spread = np.zeros((2, self.layout["sizes"][-1], task.clock.steps + 1, 1), np.float32)
        level[-3:, : last + 1, 0] = sample.scales.mean(axis=2, dtype=float)
        spread[-3:, : last + 1, 0] = sample.scales.std(axis=2, dtype=float)
        for t in reversed(range(last)):
            step = sample.step(t)
            basis, here = (Basis(self.layout, self.arrays, obs) for obs in (step.obs, step.obs[:, :1]))
            for _ in range(heads):  # the variance is taken about the mean, so that comes first
                guess = basis.expand(level[:, t : t + 2])
                level[:-3, t, 0] = here.fit(lessons.targets(self.arrays, step, guess, final=t + 1 == last))
            guess = basis.expand(level[:, t : t + 2])
            guess[-3:] = step.scales
            residual = lessons.targets(self.arrays, step, guess, final=t + 1 == last) - guess[:, :1]
            spread[:-3, t, 0] = here.room(residual) * min(last - t, 4) ** 0.5
            # One change of the weights moves every step's output. Where the next step's value passes into
            # this one's whole, a larger spread there would move the target further than the value, and
            # learning would diverge.
            lasting = slice(-3) if self.layout["selling"] else slice(1)
            carried = (1 - 1 / (last - t + 1)) ** 0.5 if self.layout["selling"] else 1
            spread[lasting, t] = np.maximum(spread[lasting, t], carried * spread[lasting, t + 1])
        self.arrays |= {"level": level, "spread": np.where(spread > 1e-5 * np.abs(level), spread, 0)}

    def _set_aversion(self, task: Task, deviation: float) -> None:
        """The price of variance at which mean + aversion x variance is tangent to the objective."""
        objective, deviation, normal = task.config.objective, max(deviation, 1e-3), NormalDist()
        tail = normal.pdf(normal.inv_cdf(objective.level)) / (1 - objective.level)
        entropic = task.config.risk_aversion * task.cost_unit * deviation
        weight = {"cvar": tail, "entropic": entropic}.get(objective.kind, objective.weight)
        self.arrays["aversion"][[0, 2]] = weight / (2 * deviation), deviation

    def _raw_inputs(self, obs: Array) -> Array:
        """The market's observations, and two more views of time that help near the end."""
        left = np.abs(obs[:1])
        return np.concatenate(
            [obs[self.layout["inputs"]], np.sqrt(left), 1 / (1 + left * self.layout["steps"])]
        )

    def _forward(self, network: Network, obs: Array) -> list[Array]:
        shift, factor = self.arrays["input_scaling"]
        return network.forward((self._raw_inputs(obs) - shift) * factor)

    def _round(self, task: Task) -> None:
        settings, arrays, steps = self.settings, self.arrays, task.clock.steps
        rng = np.random.default_rng(self._round_seed())
        network, average = Network(self.layout["sizes"], arrays["trainer"][0]), arrays["weights"]
        width = 2 * max(settings.batch // (2 * steps), 2)
        updates = math.ceil(self.layout["timesteps"] / (settings.rounds * width * steps))
        done, group = updates * (len(self.log) - 1), max(30_000 // (width * steps), 1)
        level, spread = (arrays[name][:, : task.last_trade + 1] for name in ("level", "spread"))
        per_spread = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        for first in range(done, done + updates, group):
            fresh = lessons.read(task, task.sample(width * group, rng, first * width), arrays["nodes"])
            for k in range(first, min(first + group, done + updates)):
                part = fresh.episodes(slice((k - first) * width, (k - first + 1) * width))
                values = self._forward(network, part.obs.reshape(len(part.obs), -1))
                basis = Basis(self.layout, arrays, part.obs)
                guess = basis.expand(level + spread * values[-1].reshape(len(level), -1, width))
                error = np.zeros_like(guess)
                error[:, :-1] = guess[:, :-1] - lessons.targets(arrays, part, guess)
                error = basis.project(error)
                fading = (1 + math.cos(math.pi * k / (updates * settings.rounds))) / 2
                gradient = network.gradient(values, (error * per_spread).reshape(len(error), -1))
                adam(network.weights, arrays["trainer"][1:], gradient, settings.learning_rate * fading, k + 1)
                network.weights *= 1 - settings.learning_rate * fading * settings.weight_decay
                average += 0.02 * (network.weights - average)  # the agent acts on these
                level -= 0.005 * fading * error.mean(axis=2, keepdims=True)
        if self.layout["heads"] == 2:
            obs = lessons.read(task, task.sample(64, rng), arrays["nodes"]).obs[:, 0]
            opening = Basis(self.layout, arrays, obs).expand(self._outputs(obs))
            mean, variance = opening[:-3].mean(axis=1).reshape(2, -1) @ arrays["spline"].T
            held = -1 if self.layout["selling"] else (mean + arrays["aversion"][0] * variance).argmin()
            self._set_aversion(task, max(variance[held], 0) ** 0.5)

    def _outputs(self, obs: Array) -> Array:
        """The coefficients and cost scales for `(observations, rows)`."""
        arrays, steps = self.arrays, self.layout["steps"]
        t = np.clip(np.rint((1 - obs[0]) * steps), 0, steps).astype(int)
        t = t[:1] if t.min() == t.max() else t
        out = self._forward(Network(self.layout["sizes"], arrays["weights"]), obs)[-1]
        return arrays["level"][:, t, 0] + arrays["spread"][:, t, 0] * out

    def _choose(self, obs: Array, outputs: Array) -> Array:
        """Actions, `(rows, instruments)`, from observations and the network's outputs for them."""
        arrays, layout = self.arrays, self.layout
        held = np.clip(obs[layout["held"]], 0, 1)
        places = np.rint(held * (np.array(layout["points"])[:, None] - 1)).astype(int)
        at = np.asarray(np.ravel_multi_index(tuple(places), layout["points"]))
        value = (
            self._risk_adjusted(obs, outputs, at)
            if layout["heads"] == 2
            else Basis(layout, arrays, obs).expand(outputs)[:-3]
        )
        chosen = best_trade(
            value.T @ arrays["spline"].T, lessons.plausible(arrays, outputs[-3:]), arrays["terms"], at
        )
        target = np.where(chosen == at, held, arrays["grid"][:, chosen])
        share = 1 - target / np.maximum(held, 1e-12) if layout["selling"] else target
        return np.clip(2 * share - 1, -1, 1).T.astype(np.float32)

    def _risk_adjusted(self, obs: Array, outputs: Array, at: Array) -> Array:
        """Mean + aversion x variance at each node, with the tuned `stance`."""
        arrays, names = self.arrays, self.layout["names"]
        (aversion, expected, deviation), (boost, lean, ageing, flatten) = (
            arrays["aversion"].tolist(),
            arrays["stance"].tolist(),
        )
        if (
            flatten and not self.layout["selling"]
        ):  # pull the centre towards mid-range, as a higher volatility would
            obs, delta = obs.copy(), np.clip(obs[names.index("delta")], 0, 1)
            obs[names.index("delta")] += flatten * (0.5 - delta) * np.sqrt(delta * (1 - delta))
        mean, variance = np.split(Basis(self.layout, arrays, obs).expand(outputs)[:-3], 2)
        forecast = obs[names.index("cost")] + np.einsum("rn,nr->r", arrays["spline"][at], mean)
        tilt = boost + ageing * obs[0] - lean * (forecast - expected) / deviation
        return mean + aversion * np.exp(np.clip(tilt, -3, 3)) * variance

    def _act(self, obs: Array) -> Array:
        parts = (np.asarray(obs[start : start + 8192].T, np.float32) for start in range(0, len(obs), 8192))
        return np.concatenate([self._choose(part, self._outputs(part)) for part in parts])

    def _tune(self, task: Task) -> None:
        """Fit the `stance` to the objective itself, on training paths."""
        from scipy import optimize

        episodes = Episodes(task, sample_size(task, 400_000), stream(self.seed, TUNING)).keep()
        outputs: dict[tuple[int, int], Array] = {}

        def costs(stance: Array) -> Array:
            self.arrays["stance"], found = stance, []
            for k, (_, packed) in enumerate(episodes):
                batch = Batch(task, packed, 0, packed.shape[2])
                while not batch.done:
                    if (k, batch.t) not in outputs:  # they do not depend on the trades
                        outputs[k, batch.t] = self._outputs(batch.obs)
                    batch.step(self._choose(batch.obs, outputs[k, batch.t]))
                found.append(batch.state[ledger.COST])
            return np.concatenate(found)

        def objective(stance: Array) -> float:
            cost = costs(stance)
            return task.config.objective.terms(cost, cost, task.config.risk_aversion).mean() / task.cost_unit

        self.arrays["aversion"][1] = costs(np.zeros(4)).mean() / task.cost_unit
        options = {"initial_tr_radius": 0.4, "maxfev": 28}
        self.arrays["stance"] = optimize.minimize(objective, np.zeros(4), method="COBYQA", options=options).x
