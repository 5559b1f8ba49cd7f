"""What the two tasks have in common: their settings, and the face they show to adapters and planners."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, field_validator, model_validator

from ..markets import Market, Replay, as_market, draw
from . import ledger
from .config import Config
from .objectives import Objective
from .tape import MAX_STEPS, Array, Clock, Tape


class TaskConfig(Config):
    """Settings of both tasks; docs/liquidation.md and docs/hedging.md explain each."""

    days: float = Field(default=1, gt=0, le=25_000)
    steps: int = Field(default=20, ge=1, le=MAX_STEPS)
    days_per_year: float = Field(default=250, ge=1, le=366)
    market: Any = None
    spot: float | None = Field(default=None, gt=0, le=1e12)
    drift: float | None = None
    volatility: float | None = Field(default=None, ge=0)
    action_type: Literal["discrete", "continuous"] = "discrete"
    action_levels: tuple[float, ...] | None = Field(default=None, min_length=2, max_length=ledger.MAX_LEVELS)
    lot_size: float | None = Field(default=None, gt=0)
    objective: Objective = Objective.model_construct()
    risk_aversion: float = Field(default=0, ge=0, le=1e12)
    reward_scale: float | None = Field(default=None, gt=0)
    control_variate: bool = False

    @field_validator("market")
    @classmethod
    def _build_market(cls, given: Any) -> Market | Replay | None:
        return None if given is None else as_market(given)

    @model_validator(mode="after")
    def _check_shared(self) -> Self:
        for name in ("spot", "drift"):
            if self.market is not None and getattr(self, name) is not None:
                raise ValueError(f"{name} belongs to the default market; with market=, set it there")
        if self.action_levels and self.action_type == "continuous":
            raise ValueError("action_levels needs action_type='discrete'")
        if self.objective.kind == "entropic" and not self.risk_aversion:
            raise ValueError("objective 'entropic' needs a risk_aversion above 0")
        if self.control_variate and self.market is not None and not hasattr(self.market, "moments"):
            raise ValueError(
                f"control_variate needs noise known to have zero mean, which {type(self.market).__name__} "
                "cannot vouch for"
            )
        return self

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named settings that are not None."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class Task(ABC):
    """Rules over a tape. A task holds no episode state, so any number of envs can share one."""

    name: ClassVar[str]
    config_type: ClassVar[type[TaskConfig]]
    rules: ClassVar[Any]
    """The module with the kernels `begin`, `observe`, `step` and `step_one`."""

    position_names: ClassVar[tuple[str, ...]]
    """The observations that give each instrument's position, from 0 at its lower limit to 1 at its upper."""
    own_names: ClassVar[tuple[str, ...]]
    """The observations that depend on the agent's trades. The rest belong to the market."""

    limits: Array
    """The lowest and highest position in each traded instrument, `(instruments, 2)`."""
    last_trade: int
    """The step at which whatever is still held must be traded away."""
    volatility: float
    """What the task assumes where the market does not say, in the units of its own setting."""
    cost_unit: float
    """A typical size of an episode's cost, in currency."""

    def __init__(self, config: TaskConfig, default_market: Market) -> None:
        self.config: Any = config
        self.clock = Clock(config.steps, config.days, config.days_per_year)
        self.market: Any = default_market if config.market is None else config.market
        self.probe = draw(self.market, self.clock, 1, np.random.default_rng(0))
        """One episode, which tells what columns the market writes."""
        self.spot = float(self.probe["price"][0, 0])
        self.penalty = config.risk_aversion if config.objective.kind == "mean-variance" else 0.0

    def _assemble(
        self,
        columns: Sequence[str],
        seen: Sequence[str],
        features: Sequence[str],
        levels: Sequence[float],
        reward_scale: float,
        **own: Any,
    ) -> None:
        """Lay out the packed tape, the observation, the action space and the kernels' parameters."""
        config, objective = self.config, self.config.objective
        observed = list(getattr(self.market, "observed", ()))
        if missing := [name for name in observed if name not in self.probe]:
            raise ValueError(f"the market lists {missing} as observed but writes no such column")
        self.features = (*features, *(name for name in observed if name not in features))
        self.columns = tuple(columns)
        self.observation_names = ("time_left", *seen, *["cost"] * objective.terminal, *self.features)
        if len(self.observation_names) > ledger.MAX_OBSERVATIONS:
            raise ValueError(f"the observed columns pass the limit of {ledger.MAX_OBSERVATIONS} observations")
        self.instruments = len(self.limits)
        self.levels = np.array(levels, dtype=float)
        self.discrete = config.action_type == "discrete"
        self.reward_scale: float = config.reward_scale or reward_scale
        self.parameters = np.zeros(1, np.dtype(ledger.FIELDS + self.rules.FIELDS, align=True))
        values = {
            "steps": config.steps,
            "actions": len(levels) ** self.instruments,
            "action_kind": ledger.DISCRETE if self.discrete else ledger.CONTINUOUS,
            "objective": objective.code,
            "features": len(self.features),
            "observations": len(self.observation_names),
            "shock": self.column("shock"),
            "penalty": self.penalty,
            "centre": self.cost_unit if objective.centre is None else objective.centre,
            "spread": objective.spread or self.cost_unit,
            "coefficient": objective.coefficient(config.risk_aversion),
            "reward_scale": self.reward_scale,
            "cost_unit": self.cost_unit,
            "adjusted": config.control_variate,
            "levels": np.pad(self.levels, (0, ledger.MAX_LEVELS - len(levels))),
        }
        for name, value in (values | own).items():
            self.parameters[name] = value

    def column(self, name: str) -> int:
        """Where a column lies in the packed tape; 0, the price's place, stands for absent."""
        return self.columns.index(name) if name in self.columns else 0

    def observation_space(self) -> spaces.Box:
        return spaces.Box(-ledger.BOUND, ledger.BOUND, (len(self.observation_names),), np.float32)

    def action_space(self) -> spaces.Space[Any]:
        if self.discrete:
            return spaces.Discrete(len(self.levels) ** self.instruments)
        return spaces.Box(-1, 1, (self.instruments,), np.float32)

    def refuse(self, actions: object) -> ValueError:
        """The error for an illegal action."""
        wanted = f"whole numbers from 0 to {self.parameters['actions'][0] - 1}"
        return ValueError(f"actions must be {wanted if self.discrete else 'finite'}, not {actions!r:.80}")

    def replace(self, /, **settings: Any) -> Self:
        """The same task with some settings changed. A new market takes the default market's place."""
        kept = {name: getattr(self.config, name) for name in self.config.model_fields_set}
        if settings.get("market") is not None:
            kept = {name: value for name, value in kept.items() if name not in ("spot", "drift")}
        if settings.get("action_type") == "continuous":
            kept.pop("action_levels", None)
        kind: Any = type(self)
        return kind(**kept | settings)

    def sample(self, episodes: int, rng: np.random.Generator, first: int = 0, *, rich: bool = True) -> Tape:
        """Episodes from the market, with the task's own columns. Replays start at row `first`."""
        return self.prepare(draw(self.market, self.clock, episodes, rng, first), rich=rich)

    def prepare(self, tape: Tape, *, rich: bool = True) -> Tape:
        """Add the columns that the rules read and, if `rich`, those that baselines and planners read."""
        tape = tape | self._derive(tape, rich)
        if self.config.control_variate or (rich and hasattr(self.market, "moments")):
            mean, variance = self.market.moments(self.clock, tape)
            shock, excess = np.zeros_like(tape["price"]), np.zeros_like(tape["price"])
            shock[:-1] = np.diff(tape["price"], axis=0) - mean
            if variance is not None:
                excess[:-1] = shock[:-1] ** 2 - variance
            tape |= {"shock": shock, "excess_variance": excess}
        return tape

    def pack(self, tape: Tape, out: Array | None = None) -> Array:
        """The kernels' view of a prepared tape: `(steps + 1, columns, episodes)`."""
        names = self.columns + self.features
        rows, episodes = tape["price"].shape
        packed = np.empty((rows, len(names), episodes)) if out is None else out
        units = getattr(self.market, "units", {})
        for k, name in enumerate(names):
            column = tape[name]
            if not np.isfinite(column).all():
                raise ValueError(f"column {name!r} of the tape is not finite; check the market's settings")
            packed[:, k] = column / units[name] if k >= len(self.columns) and name in units else column
        return packed

    @abstractmethod
    def _derive(self, tape: Tape, rich: bool) -> Tape:
        """The task's own columns."""

    @abstractmethod
    def classical_action(self, obs: Array) -> Array:
        """The discrete action nearest to the textbook rule, for each row of observations."""

    @abstractmethod
    def measures(self, tape: Tape, cost: Array) -> dict[str, Array]:
        """Each episode's final cost in the other units that a desk quotes."""

    # Planners see a step as a trade, whose cost is sum_k scale_k(market) * term_k(held, target),
    # followed by the market's move, whose P&L is base + target . gain.

    @abstractmethod
    def cost_terms(self, held: Array, target: Array) -> Array:
        """`(terms, m, n)` for positions `(instruments, m)` and `(instruments, n)`; huge if illegal."""

    @abstractmethod
    def cost_scales(self, tape: Tape) -> Array:
        """`(terms, steps + 1, episodes)`."""

    @abstractmethod
    def exposure(self, now: Tape, then: Tape, t: Any) -> tuple[Array, Array]:
        """`base` and `gain` (one row per instrument) from the columns at step t to those at t + 1."""

    @abstractmethod
    def price_exposure(self, now: Tape, position: Array) -> Array:
        """The P&L's slope in the price, for positions `(n, instruments, 1, 1)`."""
