"""What every learner shares: rounds, a learning curve, the best checkpoint, saving and loading."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from ..envs import TASKS, Task, make_task
from ..envs.core.config import Config
from ..envs.core.tape import Array
from ..envs.markets import Replay
from ..envs.rollout import Episodes
from . import storage

if TYPE_CHECKING:
    from pandas import DataFrame

TRAINING, VALIDATION, TEST, TUNING, LEARNING = range(5)


def stream(seed: int, *purpose: int) -> np.random.SeedSequence:
    """A random stream that no other purpose, and no other seed, shares."""
    return np.random.SeedSequence(seed, spawn_key=purpose)


def sample_size(task: Task, rows: int) -> int:
    """How many episodes make about so many steps."""
    return max(rows // task.clock.steps, 200)


class Settings(Config):
    """`timesteps` of experience in all, taken in `rounds` that each end with a score and a checkpoint."""

    timesteps: int | None = Field(default=None, ge=1)
    rounds: int = Field(default=10, ge=1, le=10_000)


class Agent(ABC):
    """`Agent(seed=0, **settings).learn(env)`, then `predict`, `save` and `load`."""

    kind: ClassVar[str]
    settings_type: ClassVar[type[Settings]]
    handicap: ClassVar[float] = 0.0
    """The share by which round 0 must beat every later round to be the one kept."""
    kinds: ClassVar[dict[str, type["Agent"]]] = {}

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Agent.kinds[cls.kind] = cls

    def __init__(self, /, *, seed: int = 0, **settings: Any) -> None:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise ValueError(f"seed must be a whole number from 0 up, not {seed!r}")
        self.seed, self.settings = int(seed), self.settings_type(**settings)
        self.log: list[dict[str, float]] = []
        """One row per finished round; round 0 is the untrained agent."""
        self.layout: dict[str, Any] = {}
        """JSON-able facts about the env, fixed when learning starts."""
        self.arrays: dict[str, Array] = {}
        """All that has been learned."""
        self._best: dict[str, Array] = {}

    @property
    def finished(self) -> bool:
        return len(self.log) > self.settings.rounds

    @property
    def curve(self) -> "DataFrame":
        """The objective after each round, on training and validation episodes; lower is better."""
        from pandas import DataFrame

        return DataFrame(self.log).set_index("round")

    @property
    def best_round(self) -> int:
        """The round whose checkpoint is kept: the best on validation, or else the last."""

        def score(row: dict[str, float]) -> float:
            value = row.get("validation", 0)
            return value if row["round"] else value + self.handicap * abs(value)

        return int(min(reversed(self.log), key=score)["round"])

    def learn(
        self,
        env: Any,
        *,
        validation: Task | None = None,
        training: Task | None = None,
        on_round: Callable[[Self], object] | None = None,
    ) -> Self:
        """Train on an env, its id or a task, or go on from where a loaded checkpoint stopped.

        After each round the agent is scored on episodes of `training` (by default the env's own) and of
        `validation`, and it ends as its best checkpoint on validation. Simulated markets validate on
        fresh paths unaided, and train with the control variate unless the env turns it off; a replay needs
        `validation`. `on_round` is called after each round.
        """
        if self.finished:
            raise ValueError("this agent has finished learning; make a new one to train again")
        if isinstance(env, str) and env in TASKS:
            env = make_task(env)
        task = env if isinstance(env, Task) else getattr(getattr(env, "unwrapped", env), "task", None)
        if task is not None and getattr(env, "unwrapped", env) is env:
            env = task  # a bare qdesk env: train on lanes of the learner's own choosing
        sets: dict[str, Episodes] = {}
        if isinstance(env, Task):
            if hasattr(env.market, "moments") and "control_variate" not in env.config.model_fields_set:
                env = env.replace(control_variate=True)
            if self.log and self.layout["names"] != list(env.observation_names):
                raise ValueError(f"the agent began learning on observations {self.layout['names']}")
            if validation is None and not isinstance(env.market, Replay):
                validation = env
            sources = {"training": training or env, "validation": validation}
            sets = {
                name: self.episodes(task, name)
                for name, task in sources.items()
                if task and getattr(task.market, "rows", 2) > 1
            }
        began = time.perf_counter() - (self.log[-1]["seconds"] if self.log else 0)

        def end_round(**extra: float) -> None:
            row = {
                "round": len(self.log),
                "timesteps": self.layout["timesteps"] * len(self.log) // self.settings.rounds,
            }
            self.log.append(row | {name: each.score(self) for name, each in sets.items()} | extra)
            self.log[-1]["seconds"] = time.perf_counter() - began
            if self.best_round == row["round"]:
                self._best = {name: array.copy() for name, array in self.arrays.items()}
            if self.finished:
                self.arrays, self._best = self._best, {}
            if on_round:
                on_round(self)

        self._learn(env, end_round)
        return self

    def episodes(self, task: Task, name: str) -> Episodes:
        """The episodes of a task behind the curve's `training` or `validation` column."""
        purpose, rows = (TRAINING, 50_000) if name == "training" else (VALIDATION, 200_000)
        return Episodes(task, sample_size(task, rows), stream(self.seed, purpose)).keep()

    def _round_seed(self) -> int:
        """Each round has its own seed, so a resumed run goes on as if it had never stopped."""
        return int(stream(self.seed, LEARNING, len(self.log)).generate_state(1)[0])

    @abstractmethod
    def _learn(self, env: Any, end_round: Callable[..., None]) -> None:
        """If `log` is empty, set `layout` and `arrays` and end round 0. Then train until `finished`."""

    @abstractmethod
    def _act(self, obs: Array) -> Array:
        """Greedy actions for `(rows, observations)`."""

    def predict(
        self, obs: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        """The greedy action for one observation, or for each of a batch, with SB3's signature."""
        rows, single = self._rows(obs)
        actions = self._act(rows)
        return actions[0] if single else actions, None

    def _rows(self, obs: Any) -> tuple[Array, bool]:
        if not self.arrays:
            raise ValueError("the agent has not learned yet: call learn(env) first")
        given, shape = (
            np.asarray(obs).T if isinstance(obs, tuple) else np.asarray(obs),
            tuple(self.layout["shape"]),
        )
        if shape not in (given.shape, given.shape[1:]):
            raise ValueError(
                f"expected observations {self.layout['names']}, not an array of shape {given.shape}"
            )
        if not np.isfinite(given).all():
            raise ValueError("observations must be finite")
        return given.reshape(-1, len(self.layout["names"])), given.shape == shape

    def save(self, path: str | Path) -> None:
        """Write the agent, or mid-training its checkpoint, to one file."""
        header = {"kind": self.kind, "seed": self.seed, "settings": self.settings.model_dump(mode="json")}
        best = {f"best.{name}": array for name, array in self._best.items()}
        storage.write(path, header | {"layout": self.layout, "log": self.log}, self.arrays | best)

    @classmethod
    def load(cls, path: str | Path) -> Any:
        """Reopen a saved agent of this class; `Agent.load` opens any kind."""
        header, arrays = storage.read(path)
        try:
            agent = Agent.kinds[header["kind"]](seed=header["seed"], **header["settings"])
            agent.layout, agent.log = header["layout"], header["log"]
            agent.arrays = {name: array for name, array in arrays.items() if not name.startswith("best.")}
            agent._best = {name[5:]: array for name, array in arrays.items() if name.startswith("best.")}
            agent.predict(np.zeros(agent.layout["shape"]))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error!r}") from None
        if not isinstance(agent, cls):
            raise ValueError(f"{path} holds a {agent.kind} agent, not a {cls.kind} one")
        return agent
