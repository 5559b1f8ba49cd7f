"""What every learner shares: rounds, a learning curve, the best checkpoint, saving and loading."""

import inspect
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np

from ..envs import Task
from ..envs.core.tape import Array
from ..envs.markets import Replay
from ..envs.rollout import Episodes
from ..storage.config import show_settings, unknown
from ..storage.envelope import UnreadableError
from . import storage
from .settings import Settings
from .sources import Source, source_of
from .spaces import Actions, ActionType, Spaces
from .streams import LEARNING, TRAINING, VALIDATION, sample_size, stream
from .tensorboard import logging_to
from .wrappers import watch

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, float]
"""One round of the learning curve, by column."""

TRAINING_STEPS = 50_000
"""Behind the curve's `training` column, which is only shown."""
VALIDATION_STEPS = 200_000
"""Behind its `validation` column, which picks the checkpoint."""
RECHECKED_STEPS = 1_000
"""Played through skipped wrappers after each round, as a policy goes where random play does not."""


class EndRound(Protocol):
    """Scores the agent as it now stands, and keeps a checkpoint. Keywords become columns of the curve."""

    def __call__(self, **columns: float) -> None: ...


class UnknownKind(ValueError):
    """No imported module defines an agent of this kind."""


class _WrappersMatter(Exception):
    """Wrappers that changed nothing under random play did change the agent's own episodes."""


class Agent(ABC):
    """`Agent(seed=0, **settings).learn(env)`, then `predict`, `save` and `load`.

    A subclass gives a `kind`, a `settings_type`, `_learn` and `_act`, and keeps what it learns in `arrays`.
    """

    kind: ClassVar[str]
    """Its name in configs and saved files."""
    settings_type: ClassVar[type[Settings]] = Settings
    action_type: ClassVar[ActionType | None] = None
    """The actions that it needs, or None if it takes either."""
    kinds: ClassVar[dict[str, type["Agent"]]] = {}

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Agent.kinds[cls.kind] = cls
        if cls.__init__ is Agent.__init__:
            seed = inspect.Parameter("seed", inspect.Parameter.KEYWORD_ONLY, default=0)
            show_settings(cls, cls.settings_type, seed)

    def __init__(self, /, *, seed: int = 0, **settings: Any) -> None:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise ValueError(f"seed must be a whole number from 0 up, not {seed!r}")
        self.seed = int(seed)
        self.settings = self.settings_type(**settings)
        self._forget()

    def _forget(self) -> None:
        self.log: list[Row] = []
        """One row per finished round; round 0 is the untrained agent."""
        self.finished = False
        self.timesteps = 0
        """The experience to take over all rounds: the setting, or the agent's default for this env."""
        self.arrays: dict[str, Array] = {}
        """All that has been learned."""
        self.layout: dict[str, Any] = {}
        """Plain JSON values that are fixed when learning starts, and saved with the arrays."""
        self._best: dict[str, Array] = {}
        self._spaces: Spaces | None = None
        self._source: Source | None = None
        self._validation: Episodes | None = None
        """While it learns: the episodes that pick the checkpoint."""

    @property
    def spaces(self) -> Spaces:
        """The observations and actions that the agent learned on."""
        if self._spaces is None:
            raise ValueError("the agent has not learned yet: call learn(env) first")
        return self._spaces

    @property
    def observation_names(self) -> tuple[str, ...]:
        return self.spaces.names

    @property
    def source(self) -> Source:
        """While the agent learns, where its experience comes from."""
        if self._source is None:
            raise ValueError("an agent has a source only while it learns")
        return self._source

    @property
    def curve(self) -> "DataFrame":
        """The objective after each round, on training and validation episodes; lower is better."""
        from pandas import DataFrame

        return DataFrame(self.log).set_index("round")

    @property
    def best_round(self) -> int:
        """The round whose checkpoint is kept: the best on validation, or else the last."""
        return int(min(reversed(self.log), key=self._rank)["round"])

    @property
    def learned(self) -> bool:
        """Whether the agent's actions come from learning, and not from what it started with."""
        return bool(self.log) and (self.best_round > 0 or (self.finished and len(self.log) == 1))

    def check_task(self, task: Task) -> None:
        """Raise a ValueError if this agent cannot learn `task`. It is quick, and plays no episode."""
        if self.action_type not in (None, task.config.action_type):
            raise ValueError(f"{self.kind} needs action_type={self.action_type!r}")

    def check_env(self, env: object) -> None:
        """Raise a ValueError if an env or a task has other observations or actions than were learned on."""
        self.spaces.check_same(source_of(env).spaces)

    def learn(
        self,
        env: Any,
        *,
        validation: Task | None = None,
        training: Task | None = None,
        on_round: Callable[[Self], object] | None = None,
    ) -> Self:
        """Train, or go on from where a loaded checkpoint stopped, and end as the best checkpoint.

        Simulated markets train with the control variate, unless the env turns it off.

        Args:
            env: a task, a single or vector env with or without wrappers, or an env's id.
            validation: the task whose episodes pick the checkpoint. Simulated markets use fresh paths of
                their own by default; a replay without one keeps the last round.
            training: the task behind the curve's `training` column; by default the env's own.
            on_round: called with the agent after each round.
        """
        if self.finished:
            raise ValueError("this agent has finished learning; make a new one to train again")
        with logging_to(self.settings.tensorboard, self.kind) as write:

            def after_round(agent: Self) -> None:
                write(agent.log)
                if on_round:
                    on_round(agent)

            try:
                self._learn_from(source_of(env), validation, training, after_round)
            except _WrappersMatter:
                self._forget()
                self._learn_from(source_of(env, skip_wrappers=False), validation, training, after_round)
        return self

    def _learn_from(
        self,
        source: Source,
        validation: Task | None,
        training: Task | None,
        on_round: Callable[[Self], object],
    ) -> None:
        source = source.with_control_variate()
        self._begin(source)
        scored = self._scored_episodes(source.task, validation, training)
        self._validation = scored.get("validation")
        began = time.perf_counter() - (self.log[-1]["seconds"] if self.log else 0)

        def end_round(last: bool, columns: Row) -> None:
            if self.finished:
                raise ValueError("end_round was called after the last round; stop once self.finished is true")
            self._recheck_wrappers(source)
            number = len(self.log)
            row = {"round": number, "timesteps": self.timesteps * number // self.settings.rounds}
            row |= self._scores(scored) | {name: np.asarray(each).item() for name, each in columns.items()}
            self.log.append(row | {"seconds": time.perf_counter() - began})
            if self.best_round == number:
                self._best = {name: np.array(array) for name, array in self.arrays.items()}
            if last or number == self.settings.rounds:
                self.finished = True
                self.arrays = self._best
                self._best = {}
            on_round(self)

        try:
            self._learn(source.env, lambda **columns: end_round(False, columns))
            if not self.finished:
                end_round(True, {})
        finally:
            self._source = None
            self._validation = None
            if not self.log:
                self._forget()

    def _begin(self, source: Source) -> None:
        if self.log:
            self.spaces.check_same(source.spaces)
        if source.task:
            self.check_task(source.task)
        if not self.log:
            self.timesteps = self.settings.timesteps or self._default_timesteps(source)
            self._spaces = source.spaces
        self._source = source

    def _scored_episodes(
        self, task: Task | None, validation: Task | None, training: Task | None
    ) -> dict[str, Episodes]:
        """The episodes behind the curve's columns. There are none where a task's cost is not the aim."""
        if task is None:
            return {}
        if validation is None and not isinstance(task.market, Replay):
            validation = task
        scored = {}
        for name, each in {"training": training or task, "validation": validation}.items():
            if each is None or (isinstance(each.market, Replay) and each.market.rows < 2):
                continue
            self.check_env(each)
            scored[name] = self.episodes(each, name)
        return scored

    def _recheck_wrappers(self, source: Source) -> None:
        if source.skipped is None or source.task is None:
            return
        if watch(source.skipped, source.task, RECHECKED_STEPS, self.predict).reward_factor is None:
            raise _WrappersMatter

    def episodes(self, task: Task, name: str) -> Episodes:
        """The episodes of `task` behind the curve's column `name`: `training` or `validation`."""
        if name == "training":
            return Episodes(task, sample_size(task, TRAINING_STEPS), stream(self.seed, TRAINING)).keep()
        return Episodes(task, sample_size(task, VALIDATION_STEPS), stream(self.seed, VALIDATION)).keep()

    def round_seed(self) -> int:
        """A seed for the round in progress. With it, a resumed run goes on as if it had never stopped."""
        return int(stream(self.seed, LEARNING, len(self.log)).generate_state(1)[0])

    def predict(
        self, obs: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        """The greedy action for one observation, or for each of a batch, with SB3's signature."""
        rows, single = self.spaces.rows(obs)
        actions = self._act(rows)
        return actions[0] if single else actions, None

    def save(self, path: str | Path) -> None:
        """Write the agent, or mid-training its checkpoint, to one file."""
        header = storage.Header(
            kind=self.kind,
            seed=self.seed,
            settings=self.settings.model_dump(mode="json"),
            spaces=self.spaces,
            timesteps=self.timesteps,
            layout=json.loads(json.dumps(self.layout)),  # tuples become lists, as they will come back
            log=self.log,
            finished=self.finished,
            fingerprint=None,
        )
        storage.write(path, storage.Saved(header, self.arrays, self._best))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reopen a saved agent of this class; `Agent.load` opens any kind whose module is imported."""
        saved = storage.read(path)
        try:
            agent = agent_type(saved.header.kind)._restored(saved)
        except UnknownKind as error:
            raise UnknownKind(f"cannot open {path}: {error}") from None
        except (LookupError, TypeError, ValueError) as error:
            raise UnreadableError(f"{path} is damaged: {error}") from None
        if not isinstance(agent, cls):
            raise ValueError(f"{path} holds a {agent.kind} agent, not a {cls.kind} one")
        return agent

    @classmethod
    def _restored(cls, saved: storage.Saved) -> Self:
        header = saved.header
        agent = cls(seed=header.seed, **header.settings)
        agent.log = header.log
        agent.finished = header.finished
        agent.timesteps = header.timesteps
        agent.layout = header.layout
        agent.arrays = saved.arrays
        agent._best = saved.best
        agent._spaces = header.spaces
        if not header.finished and len(header.log) > agent.settings.rounds:
            raise ValueError("its log has more rounds than its settings")

        for arrays in [saved.arrays] if header.finished else [saved.arrays, saved.best]:
            actions = agent._check_saved(arrays)
            if agent.spaces.actions is None:
                agent._spaces = header.spaces.model_copy(update={"actions": actions})
            elif actions and not actions.match(agent.spaces.actions):
                raise ValueError(f"its arrays are for {actions}, not {agent.spaces.actions}")
        agent.predict(np.zeros(header.spaces.shape))
        return agent

    # What a subclass must give.

    @abstractmethod
    def _learn(self, env: Any, end_round: EndRound) -> None:
        """Learn into `arrays`.

        For a curve and checkpoints: if `log` is empty, set up `arrays` and call `end_round()`; then, until
        `finished`, train a round and call it again. Returning sooner ends a last round, and the learning.

        Args:
            env: a `Task` for a qdesk env, unless its wrappers change it; or else what `learn` was given.
            end_round: scores the agent and keeps a checkpoint.
        """

    @abstractmethod
    def _act(self, obs: Array) -> Array:
        """The greedy action for each of `(rows, observations)`."""

    # What a subclass may change.

    def _default_timesteps(self, source: Source) -> int:
        """The experience to take where the setting `timesteps` is not given."""
        return 0

    def _scores(self, scored: Mapping[str, Episodes]) -> Row:
        """The curve's columns for the agent as it now stands."""
        return {name: episodes.score(self) for name, episodes in scored.items()}

    def _rank(self, row: Row) -> tuple[float, ...]:
        """The round that ranks lowest is kept, and of equals the latest."""
        return (row.get("validation", 0),)

    def _check_saved(self, arrays: Mapping[str, Array]) -> Actions | None:
        """Raise a ValueError if loaded arrays do not fit `layout`. Return the actions that they are for."""
        return None


def agent_type(kind: str) -> type[Agent]:
    """The class of the agent that a config or a saved file names."""
    if kind not in list(Agent.kinds):
        raise UnknownKind(
            f"{unknown('agent', kind, list(Agent.kinds))}; if it is your own, import the module that "
            "defines it first (on the command line, --import MODULE)"
        )
    return Agent.kinds[kind]
