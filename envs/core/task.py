"""What a task is: rules over a market's tape, declared by name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, ClassVar, Generic, Literal, Self, cast

import numpy as np
from gymnasium import spaces
from typing_extensions import TypeVar

from ...storage.config import show_settings
from ..markets import HasMoments, Market, Replay, draw, observed_columns, offered, units_of
from .bins import Bins, usual_bins
from .cases import aversion_multiple, dealt_into_cases
from .draws import term_column
from .engine import Engine
from .kernels import Kernels, compile_rules
from .layout import ABSENT, ACCOUNT, BOUND, MAX_LEVELS, MAX_OBSERVATIONS, Layout, Settings, Shape
from .named import leaves, shaped
from .packing import pack_column
from .rules import Number, Rules, State
from .stakes import AVERSION, SCALE, STAKES_COLUMNS, Stakes
from .tape import Array, Clock, Numbers, Tape
from .task_config import TaskConfig

ConfigType = TypeVar("ConfigType", bound=TaskConfig, default=TaskConfig, covariant=True)

_SURVEYED = 64  # episodes, which show whether risk aversion varies

NOISE_COLUMNS = ("shock", "excess_variance")
"""For the control variate: each price change less its mean, and the square of that less its variance."""


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """A task's rules, with the names and numbers that they work on. See `rules.py` for the named tuples."""

    rules: Rules
    terms: tuple[object, ...]
    """The constants of the problem. One that is None compiles away."""
    row: tuple[object, ...]
    """What the rules read at each step: the name of a tape column or, where it never varies, a number."""
    observation: tuple[object, ...]
    """The name of each number that `rules.observe` gives, or None for one that is not shown."""
    limits: Sequence[tuple[float, float]]
    """The lowest and the highest position in each instrument."""
    levels: Sequence[float]
    """What the discrete actions stand for, unless `action_levels` is set."""
    cost_unit: float
    """A typical size of an episode's cost, in currency."""
    reward_scale: float | None = None
    """What divides rewards, unless that is set. By default, a step's share of `cost_unit`."""
    features: Sequence[str] = ()
    """Columns from `Task.derive` that are observed as they are. The market's observed columns follow."""
    bins: Mapping[str, Bins] = field(default_factory=dict)
    """How a table cuts each observation. Those left out get three bins of width one."""
    info_names: Sequence[str] = ("position",)
    """The key in `info` of each instrument's position."""
    withholds: bool = False
    """Whether rewards leave out `rules.unrealised`, and so pay cash flow alone."""
    engine_orders: int = 0
    """For a task with an `engine`: how many numbers make up an order, and so a continuous action."""


class Task(ABC, Generic[ConfigType]):
    """Rules over a tape. A task holds no episode state, so any number of envs can share one.

    A subclass sets `id` and `config_type`, and writes `default_market` and `declare`.
    """

    id: ClassVar[str]
    """Its Gymnasium id, such as `qdesk/Hedging-v0`."""
    config_type: ClassVar[type[TaskConfig]] = TaskConfig
    steep: ClassVar[bool] = False
    """Whether the cost to go swings far more with the position than with the action taken from it.
    Tables then need fine bins of the position, and must explore near their greedy action."""
    position_names: tuple[str, ...] = ()
    """The observations that give each instrument's position, from 0 at its lower limit to 1 at its upper."""
    position_kind: ClassVar[Literal["inventory", "hedge"] | None] = None
    """For planners: whether the position runs down to zero, a continuous action being the share of it to
    trade; or tracks a `delta` observation, the action being a place between the limits."""
    own_names: tuple[str, ...] = ()
    """The observations that depend on the agent's trades. The rest belong to the market."""
    thrift: int = 1
    """Above 1 where a step is slow: the samples that validate, tune and draw are so many times smaller."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        show_settings(cls, cls.config_type)

    def __init__(self, /, **settings: object) -> None:
        self.config = config = cast(ConfigType, cast(Any, self.config_type)(**settings))
        self.clock = Clock(config.steps, config.days, config.days_per_year)
        self.market = self.default_market() if config.market is None else config.market
        self.probe = draw(self.market, self.clock, 1, np.random.default_rng(0))
        """One episode, which tells what columns the market writes."""
        self.spot = float(self.probe["price"][0, 0])
        self.discrete = config.action_type == "discrete"
        self.known_moments = offered(self.market, HasMoments)
        """The market, if it knows the mean and the variance of its moves."""
        self._units = units_of(self.market)
        self.draws = config.draws
        """The terms that are drawn for each episode."""
        self.config = config = self._with_usual_risk_aversion()
        self.penalty = config.objective.penalty(config.risk_aversion)

        self.declared = declared = self.declare()
        self.rules = declared.rules
        self.terms: Any = declared.terms
        self.limits = np.array(declared.limits, dtype=float)
        """The lowest and highest position in each traded instrument, `(instruments, 2)`."""
        self.instruments = len(self.limits)
        self.levels = np.array(config.action_levels or declared.levels, dtype=float)
        self.cost_unit = declared.cost_unit
        usual_scale = declared.reward_scale or declared.cost_unit / config.steps**0.5
        self.reward_scale = config.reward_scale or usual_scale

        self.columns = self._ruled_columns()
        """The tape columns that the rules read, in the order in which they are packed."""
        features = [*declared.features, *self.draws.shown, *observed_columns(self.market)]
        self.features = tuple(dict.fromkeys(features))
        """The tape columns that are observed as they are, which are packed next."""
        self.observation_names = self._observation_names()
        arrival = self.row({name: column.flat[0] for name, column in self._checked_probe().items()})
        state = self.rules.start(self.terms, arrival)
        shape = Shape.of(self.terms, state, declared.row, declared.observation)
        self.layout = Layout(shape, declared.engine_orders)
        self.action_size = 1 if self.discrete else declared.engine_orders or self.instruments
        """How many numbers make up an action."""
        self.parameters = self._parameters()
        first, *others = zip(declared.info_names, count(self.layout.position.start))
        self.info_rows = dict([first, ("cost", ACCOUNT.cost), *others])
        """The row of the matrix of lanes behind each key of `info`."""

    @abstractmethod
    def default_market(self) -> Market | Replay:
        """The market when the settings name none."""

    @abstractmethod
    def declare(self) -> Declaration:
        """The rules and their terms, once `config`, `clock`, `market`, `probe` and `spot` are set."""

    def derive(self, tape: Tape, *, rich: bool) -> Tape:
        """Columns that the task adds to the market's; if `rich`, also those that only baselines read."""
        return {}

    def term(self, tape: Tape, name: str, otherwise: Numbers) -> Numbers:
        """Each episode's value of a term, `(1, episodes)`, if it is drawn, or else `otherwise`."""
        return tape[term_column(name)][:1] if name in self.draws else otherwise

    def stakes(self, tape: Tape) -> Stakes:
        """Each episode's risk aversion and scale, from the market's columns and the drawn terms.

        It is first called before `declare`, on the usual terms, and that sets `config.risk_aversion`.
        """
        return Stakes(self.term(tape, "risk_aversion", self.config.risk_aversion))

    def market_under_terms(self, tape: Tape) -> Tape:
        """The market's columns that drawn terms change, such as prices under a drawn volatility."""
        return {}

    def moments(self, market: HasMoments, tape: Tape) -> tuple[Numbers, Numbers | None]:
        """The market's `moments`, which must allow for any change that `market_under_terms` makes."""
        return market.moments(self.clock, tape)

    def measures(self, tape: Tape, cost: Array, state: State) -> dict[str, Array]:
        """Each finished episode's cost in the other units that a desk quotes, and any further facts."""
        return {}

    def engine(self) -> Engine | None:
        """A fresh engine for one batch or env, if the market reacts in ways that the rules cannot hold."""
        return None

    @property
    def name(self) -> str:
        """`hedging` for `qdesk/Hedging-v0`."""
        return self.id.rpartition("/")[2].rpartition("-v")[0].lower()

    @property
    def objective_in_words(self) -> str:
        """What is minimised."""
        config = self.config
        words = config.objective.describe(config.risk_aversion)
        if self.draws.pinned.keys() != self.draws.keys() and config.objective.terminal:
            words = words.replace(f"risk aversion {config.risk_aversion:g}", "its own risk aversion")
            return f"the mean, over sets of terms, of each one's {words}"
        if self.draws and np.ptp(self.sample(_SURVEYED, np.random.default_rng(0))[AVERSION]):
            return words.replace(f"{config.risk_aversion:g} *", "each episode's risk aversion *")
        return words

    @property
    def kernels(self) -> Kernels:
        config = self.config
        adjusted = any([config.control_variate, self.draws, self.declared.withholds, self.rules.risk])
        return compile_rules(self.rules, self.layout.shape, config.objective.measure.utility, adjusted)

    @property
    def bins(self) -> dict[str, Bins]:
        """How a table should cut each observation."""
        own = self.declared.bins
        return {name: own.get(name) or usual_bins(name, self.clock.steps) for name in self.observation_names}

    @property
    def choices(self) -> int:
        """The number of discrete actions: every combination of a level for each instrument."""
        return len(self.levels) ** self.instruments

    def observation_space(self) -> spaces.Box:
        return spaces.Box(-BOUND, BOUND, (len(self.observation_names),), np.float32)

    def action_space(self) -> spaces.Space[Any]:
        if self.discrete:
            return spaces.Discrete(self.choices)
        return spaces.Box(-1, 1, (self.action_size,), np.float32)

    def refuse(self, actions: object) -> ValueError:
        """The error for an illegal action."""
        wanted = f"whole numbers from 0 to {self.choices - 1}" if self.discrete else "finite"
        return ValueError(f"actions must be {wanted}, not {actions!r:.80}")

    def replace(self, /, **settings: object) -> Self:
        """The same task with some settings changed. A new market takes the default market's place."""
        kept = {name: value for name, value in self.config if name in self.config.model_fields_set}
        if settings.get("market") is not None:
            kept.pop("spot", None)
            kept.pop("drift", None)
        if settings.get("action_type") == "continuous":
            kept.pop("action_levels", None)
        return type(self)(**kept | settings)

    def sample(self, episodes: int, rng: np.random.Generator, first: int = 0, *, rich: bool = True) -> Tape:
        """Episodes from the market, with the task's own columns. Replays start at row `first`."""
        tape = self.sample_market(episodes, rng, first)
        if self.draws and self.config.objective.terminal:
            drawn = [name for name in map(term_column, self.draws) if name not in self.probe]
            tape = dealt_into_cases(tape, drawn, self.config.objective)
        return self.prepare(tape | self.market_under_terms(tape), rich=rich)

    def sample_market(self, episodes: int, rng: np.random.Generator, first: int = 0) -> Tape:
        """The market's own columns and the drawn terms. A market may write any of those terms itself."""
        terms = self.draws.sample(episodes, rng, first)
        return terms | draw(self.market, self.clock, episodes, rng, first)

    def prepare(self, tape: Tape, *, rich: bool = True) -> Tape:
        """Add the columns that the rules read and, if `rich`, those that baselines and planners read.

        Drawn terms that the tape lacks take their pinned or usual values.
        """
        if self.draws:
            tape = self._with_terms(tape)
        prepared = tape | self.derive(tape, rich=rich)
        if (self.config.control_variate or rich) and self.known_moments:
            prepared |= _noise(tape["price"], *self.moments(self.known_moments, tape))
        return prepared

    def pack(self, tape: Tape, out: Array | None = None, first: int = 0) -> Array:
        """The kernels' view of a prepared tape: `(steps + 1, columns, episodes)`.

        With `out`, the tape is written there, from episode `first` on.
        """
        names = self.columns + self.features
        rows, episodes = tape["price"].shape
        packed = np.empty((rows, len(names), episodes)) if out is None else out
        for k, name in enumerate(names):
            unit = self._units.get(name, 1.0) if k >= len(self.columns) else 1.0
            if not pack_column(tape[name], unit, packed, k, slice(first, first + episodes)):
                raise ValueError(f"column {name!r} of the tape is not finite; check the market's settings")
        return packed

    def row(self, columns: Mapping[str, Number]) -> Any:
        """What the rules take as `now` or `then`, from each tape column's values at that step."""
        entries = leaves(self.declared.row)
        values = (columns[entry] if isinstance(entry, str) else entry for entry in entries)
        return shaped(self.declared.row, values)

    def _with_usual_risk_aversion(self) -> ConfigType:
        """The config with the risk aversion that the usual terms come to. It does not count as given."""
        usual = np.asarray(self.stakes(self.draws.usual() | self.probe).risk_aversion).item()
        values = dict(self.config) | {"risk_aversion": usual}
        return self.config.model_construct(set(self.config.model_fields_set), **values)

    def _with_terms(self, tape: Tape) -> Tape:
        """The tape with every drawn term, the terms as agents see them, and the stakes."""
        tape = self.draws.usual() | tape
        config = self.config
        stakes = self.stakes(tape)
        tape[AVERSION] = np.atleast_2d(aversion_multiple(stakes, config.objective, config.risk_aversion))
        tape[SCALE] = np.atleast_2d(stakes.scale)
        return tape | {name: self.draws[name].shown(tape[term_column(name)]) for name in self.draws.shown}

    def _ruled_columns(self) -> tuple[str, ...]:
        names = ["price", *(entry for entry in leaves(self.declared.row) if isinstance(entry, str))]
        if self.config.control_variate:
            names.extend(NOISE_COLUMNS)
        if self.draws:
            names.extend([*STAKES_COLUMNS, *map(term_column, self.draws)])
        return tuple(dict.fromkeys(names))

    def _observation_names(self) -> tuple[str, ...]:
        names = ["time_left", *map(str, leaves(self.declared.observation))]
        if self.config.objective.terminal:
            names.append("cost")
        if len(names) + len(self.features) > MAX_OBSERVATIONS:
            raise ValueError(f"the observed columns pass the limit of {MAX_OBSERVATIONS} observations")
        return (*names, *self.features)

    def _checked_probe(self) -> Tape:
        """The probe with the task's columns, refused if the market's and the task's do not fit together."""
        observed = observed_columns(self.market)
        if missing := [name for name in observed if name not in self.probe]:
            raise ValueError(f"the market lists {missing} as observed but writes no such column")
        derived = self.derive(self._with_terms(self.probe), rich=True)
        taken = {
            *derived,
            *self.draws.shown,
            *NOISE_COLUMNS,
            *self.observation_names[: -len(self.features) or None],
        }
        if clashes := [name for name in observed if name in taken]:
            raise ValueError(
                f"the market's observed column {clashes[0]!r} shares a name with the task's own; rename it"
            )
        tape = self.prepare(self.probe, rich=False)
        if missing := [name for name in self.columns if name not in tape]:
            raise ValueError(f"{self.id} needs a market with the column {missing[0]!r}")
        return tape

    def _parameters(self) -> Array:
        """The record that the kernels read."""
        config = self.config
        settings = Settings(
            steps=config.steps,
            choices=len(self.levels),
            observations=len(self.observation_names),
            features=len(self.features),
            shock_column=self.columns.index("shock") if config.control_variate else ABSENT,
            stakes_column=self.columns.index(AVERSION) if self.draws else ABSENT,
            terminal=config.objective.terminal,
            withholds=self.declared.withholds,
            penalty=self.penalty,
            reward_scale=self.reward_scale,
            cost_unit=self.cost_unit,
        )
        record = np.zeros(1, self.layout.record_type)
        for name, value in settings._asdict().items():
            record[name] = value
        record["anchors"][0, :, 0] = config.objective.anchors(config.risk_aversion, self.cost_unit)
        record["terms"][0, :, 0] = leaves(self.terms)
        record["lows"], record["highs"] = self.limits.T
        record["levels"] = np.pad(self.levels, (0, MAX_LEVELS - len(self.levels)))
        for k, entry in enumerate(leaves(self.declared.row)):
            on_tape = isinstance(entry, str)
            record["places"][0, k] = self.columns.index(entry) if on_tape else ABSENT
            record["constants"][0, k] = 0.0 if on_tape else entry
        return record


def _noise(price: Array, mean: Number, variance: Number | None) -> Tape:
    shock = np.zeros_like(price)
    excess_variance = np.zeros_like(price)
    shock[:-1] = np.diff(price, axis=0) - mean
    if variance is not None:
        excess_variance[:-1] = shock[:-1] ** 2 - variance
    return dict(zip(NOISE_COLUMNS, (shock, excess_variance), strict=True))
