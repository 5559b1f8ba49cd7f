"""What a source is: the path from a run's `[data]` to the market of each span.

A `Source` reads and fits, and gives a `Past`, which the run keeps. The other protocols are optional.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    NamedTuple,
    NotRequired,
    Protocol,
    TypedDict,
    runtime_checkable,
)

from typing_extensions import TypeVar

from ...envs import Task
from ...envs.core.tape import Array, Tape
from ...envs.markets import Market, Replay
from ...storage.config import Config
from ...storage.envelope import Document
from ..data.settings import DataFiles, Files
from ..features.settings import FeatureConfig

if TYPE_CHECKING:
    import pandas as pd

    from ..features.fitted import FittedFeatures

Span = Literal["learning", "training", "validation", "test"]
"""`learning` is what the agent practises on: the training span, perhaps resampled."""
SPANS: tuple[Span, ...] = ("training", "validation", "test")

# Each source fills these in with its own types. The rest of qdesk passes them on unread.
DataTable = TypeVar("DataTable", default=Any)
HistoryTable = TypeVar("HistoryTable", default=Any)
RecipeType = TypeVar("RecipeType", default=Any)
PastType = TypeVar("PastType", default=Any)


class About(TypedDict):
    """Where episodes came from, what cleaning found, the calendar and units used, and what was left out.

    Each note is a sentence with no full stop. `left_out` counts episodes, in all or by reason.
    """

    source: str
    cleaning: NotRequired[list[str]]
    calendar: NotRequired[list[str]]
    left_out: NotRequired[int | dict[str, int]]
    left_out_dates: NotRequired[list[str]]


@dataclass(frozen=True)
class Recipe(Generic[DataTable, HistoryTable]):
    """The tables of a run's config that a source reads, each checked by the source's own type.

    Attributes:
        env: the env's id and keywords, as the user gave them.
        data: None for a run on a simulated market.
    """

    env: Document
    data: DataTable | None
    history: HistoryTable
    features: FeatureConfig | None
    seed: int


class Past(Protocol):
    """A run's data once it is split, with all that was fitted on its training span."""

    @property
    def env(self) -> Document:
        """The env's id and keywords, with those that the data implies."""
        ...

    @property
    def table(self) -> pd.DataFrame:
        """What the markets are made of. The run folder keeps it, and so stands alone."""
        ...

    @property
    def sha256(self) -> str:
        """Of the files that were read."""
        ...

    @property
    def regimes(self) -> int | None:
        """How many values the observation `regime` takes, if there is one."""
        ...

    def market(self, span: Span) -> Market | Replay: ...

    def about(self, span: Span, market: Market | Replay) -> About:
        """What an output should say of a span, given its `market`."""
        ...

    def saved(self) -> Document:
        """All else that `Source.reopen` needs, as plain JSON values."""
        ...


@dataclass(frozen=True)
class Setup(Generic[RecipeType, PastType]):
    """What a source or a kit is told of a run that has been posed.

    Attributes:
        env: the id and keywords of `task`, less any market that the run made.
        task: on the test span.
        past: None for a run on a simulated market.
    """

    recipe: RecipeType
    env: Document
    task: Task
    past: PastType | None


class Source(Protocol):
    """How a task's data becomes episodes. The three types check the config's tables of those names."""

    @property
    def data_type(self) -> type[DataFiles]: ...

    @property
    def history_type(self) -> type[Config]: ...

    @property
    def features_type(self) -> type[FeatureConfig]: ...

    def fit(self, recipe: Recipe) -> Past:
        """Read and split the data, and fit on its training span alone."""
        ...

    def reopen(self, recipe: Recipe, env: Document, table: pd.DataFrame, saved: Document) -> Past:
        """A past from what a run folder kept of it, with no file read."""
        ...

    def task_on(self, setup: Setup, files: Files, settings: Document) -> tuple[Task, About]:
        """For `evaluate --data`: the task on new data, read with these `[data]` settings."""
        ...


class Block(NamedTuple):
    """One fold of a walk-forward: a past whose test span runs between two dates."""

    past: Past
    first_date: str
    last_date: str


@runtime_checkable
class WalksForward(Protocol):
    """A source that allows `evaluate --walk-forward`."""

    def blocks(self, recipe: Recipe, count: int) -> Iterator[Block]: ...


class Latest(NamedTuple):
    """One whole episode at the user's own prices, of which only the rows up to `step` are real.

    Attributes:
        share_scale: the tape's shares for each real share. It is not 1 where many stocks share one scale.
        symbol: which of those stocks this is.
        edges: for a session, the times that bound its slices, on the market's clock.
    """

    tape: Tape
    step: int
    notes: list[str]
    share_scale: float = 1.0
    symbol: str | None = None
    edges: pd.DatetimeIndex | None = None


@runtime_checkable
class ReadsLatest(Protocol):
    """A source that allows `act --data`."""

    def latest(self, setup: Setup, files: Files, settings: Document, step: int | None) -> Latest:
        """The episode that the data's last rows begin."""
        ...

    def in_currency(self, setup: Setup) -> bool:
        """Whether the run's terms are in the user's currency, so that prices must not be rescaled."""
        ...


class RegimeHistory(NamedTuple):
    """Prices and regimes by time, and the time at which each span starts."""

    price: pd.Series
    regime: pd.Series
    starts: dict[Span, pd.Timestamp]


@runtime_checkable
class HasRegimeHistory(Protocol):
    """A past whose report shows prices by regime."""

    def regime_history(self) -> RegimeHistory | None: ...


@runtime_checkable
class HasRegimeProfiles(Protocol):
    """A past whose report shows what each regime is. Its kit draws the trading in each."""

    def regime_profiles(self) -> pd.DataFrame | None:
        """A row for each regime, with each indicator's mean in it, in standard deviations from the usual."""
        ...


@runtime_checkable
class HasFeatures(Protocol):
    """A past whose `table` holds the columns of fitted features, which may include the user's signals."""

    @property
    def features(self) -> FittedFeatures | None: ...


@runtime_checkable
class HasGroups(Protocol):
    """A replayed market whose episodes move together in groups, which standard errors then allow for."""

    @property
    def groups(self) -> Array:
        """A label for each row, such as its day. Spans share no label."""
        ...


@runtime_checkable
class HasSymbols(Protocol):
    """A replayed market of several stocks, each of which then gets its own scores too."""

    @property
    def symbols(self) -> Array:
        """The stock of each row."""
        ...


def checked_step(task: Task, step: int) -> int:
    """A step at which there is still a trade to make."""
    if not 0 <= step < task.clock.steps:
        raise ValueError(f"the episode's --step must be from 0 to {task.clock.steps - 1}, not {step}")
    return step
