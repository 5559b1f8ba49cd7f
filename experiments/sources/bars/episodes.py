"""From a table of bars and features to the markets that a run plays on."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from typing_extensions import TypeVar

from ....envs import TASKS, Task
from ....envs.markets import History, Market, Mirrored, Pooled, Replay, Sessions, Unobserved, calibrate
from ....storage.envelope import Document
from .facts import Facts
from .settings import HistoryConfig

if TYPE_CHECKING:
    import pandas as pd

    from ....preprocessing.calendar import Calendar
    from ...data.dataset import Dataset

TaskType = TypeVar("TaskType", bound=Task, default=Any)

OPTIONAL_BARS = ("volume", "realised_volatility", "implied_volatility")
"""A market gets these only if its task asks for them."""
BARS = ("price", "quoted_price", "open", "broken", *OPTIONAL_BARS)
USUAL_VOLUME_BARS = 20
"""A daily bar's volume is judged against the mean of so many before it."""
FEWEST_SCALE_BARS = 20
"""Scales on daily or longer bars come from the last year of rows, or from so many if a year has fewer."""

Episodes = History | Sessions | Pooled
"""The episodes of one stock, or of many."""


def tabulate(dataset: Dataset, features: pd.DataFrame | None) -> pd.DataFrame:
    """The bars' columns that markets read, then the features."""
    table = dataset.bars.filter(BARS)
    if features is not None:
        table = table.assign(**{str(name): column for name, column in features.items()})
    table.attrs = {}
    return table


def scale_days(rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    """Those of the training `rows` that say how much a stock moves and trades, each labelled by its day."""
    from ....preprocessing.clock import times_of

    if not calendar.intraday:
        return rows.iloc[-max(round(calendar.bars_per_year), FEWEST_SCALE_BARS) :]
    times = times_of(rows)
    return rows.set_axis(calendar.session_dates(times))[calendar.in_hours(times)]


def quoted_prices(table: pd.DataFrame) -> pd.Series:
    """The closes as they were quoted, before any adjustment for dividends."""
    return table["quoted_price" if "quoted_price" in table else "price"]


def clock_of(env: Document) -> tuple[float, int]:
    """The env's checked days and steps."""
    config = TASKS[env["id"]].config_type(**{key: env[key] for key in ("days", "steps") if key in env})
    return config.days, config.steps


def bars_per_step(env: Document, facts: Facts) -> int:
    """How many daily or longer bars make a step."""
    days, steps = clock_of(env)
    days_per_bar = facts.calendar.days_per_bar if facts.calendar else 1.0
    bars = days / steps / days_per_bar
    if abs(bars - max(round(bars), 1)) > 1e-9:
        spacing = facts.calendar.spacing if facts.calendar else "daily"
        unit = "days" if days_per_bar == 1 else f"bars of {days_per_bar:g} trading days"
        raise ValueError(
            f"a step on {spacing} bars is a whole number of {unit}, which days={days:g} and steps={steps} "
            "is not"
        )
    return round(bars)


class BarEpisodes(Generic[TaskType]):
    """How bars become a task's episodes. As it is, it gives any task their prices and features.

    In every method, `env` is the env's id and keywords, and `table` holds bars and then features.
    """

    usual_bars: ClassVar[int] = 20
    """The length of an episode on daily or longer bars, unless the env's settings give one."""

    def derive(
        self, env: Document, facts: Facts, table: pd.DataFrame, training: slice, how: HistoryConfig
    ) -> tuple[Document, Facts]:
        """Add the settings and facts that the `training` rows imply. Those already in `env` win."""
        if how.spot is None:
            return env, facts
        return env, replace(facts, spot=how.spot, in_currency=True)

    def pooled(
        self, given: Document, env: Document, facts: Facts, how: HistoryConfig
    ) -> tuple[Document, Facts]:
        """What the typical stock's `env` and `facts` become among others. `given` is the user's env."""
        return env, facts

    def suits_any_stock(self, env: Document) -> bool:
        """Whether the terms are relative to a stock's own scales, so that another's file must be measured."""
        return False

    def scaled(self, env: Document, facts: Facts, rows: pd.DataFrame) -> Facts:
        """Another stock's facts, from the typical one's and the `rows` of its own that give its scales."""
        return facts

    def columns(self, table: pd.DataFrame, env: Document, facts: Facts) -> pd.DataFrame:
        """The table with only the columns that the task's market should write."""
        return table.drop(columns=list(OPTIONAL_BARS), errors="ignore")

    def resampled(self, replay: Episodes, how: HistoryConfig) -> Market | Replay:
        """Many episodes made of a few real ones."""
        return Mirrored(replay)

    def completed(self, prices: Market, facts: Facts) -> Market:
        """A model that was calibrated to the prices, with any other column that the task reads."""
        return prices

    def in_currency(self, task: TaskType) -> bool:
        """Whether a task on a simulated market has terms that depend on the level of prices."""
        return False

    def assumed(self, task: TaskType) -> Document:
        """The settings that keep what a task took from its simulator, once real prices take its place."""
        return {}

    def market(
        self, table: pd.DataFrame, env: Document, facts: Facts, span: slice = slice(None)
    ) -> History | Sessions:
        """The episodes that lie wholly within a span of the table's rows."""
        steps = clock_of(env)[1]
        observed = [name for name in table.columns if name not in BARS]
        table = self.columns(table, env, facts)
        rescale = None if facts.real_prices else facts.spot
        reference = facts.spot / facts.relative_volatility if facts.proportional_impact else None
        if not facts.intraday:
            every = bars_per_step(env, facts)
            return History(
                table.iloc[span],
                steps,
                every=every,
                observed=observed,
                rescale=rescale,
                reference_price=reference,
            )
        closing_bar = "dropped"
        if facts.calendar:
            has_print = facts.calendar.closing_print and facts.hours[-1][1] == facts.calendar.hours[-1][1]
            closing_bar = "print" if has_print else "short"
            if facts.hours != facts.calendar.hours and "open" not in table:
                table = _with_opens(table, facts.calendar.bar)
        lead = 1 if span.start else 0  # the bar before the span tells its first day the features
        return Sessions(
            table.iloc[(span.start or 0) - lead : span.stop],
            steps,
            hours=facts.hours,
            observed=observed,
            profile=facts.profile,
            variance_share=facts.variance_share,
            lead=lead,
            rescale=rescale,
            reference_price=reference,
            bar_seconds=facts.calendar.bar_seconds if facts.calendar else None,
            closing_bar=closing_bar,
        )

    def learning_market(
        self, replay: Episodes, train: pd.DataFrame, env: Document, facts: Facts, how: HistoryConfig
    ) -> Market | Replay:
        """What the agent practises on. Real episodes are few and soon memorised, so they are resampled."""
        if how.training == "replay":
            return replay.shuffled()
        if how.training == "resampled":
            return self.resampled(replay, how)
        if isinstance(replay, Pooled):
            raise ValueError(f"history.training={how.training!r} is calibrated to one stock, and not to many")
        is_daily = facts.calendar.days_per_bar == 1 if facts.calendar else not facts.intraday
        if replay.observed or not is_daily or "implied_volatility" in self.columns(train, env, facts):
            raise ValueError(
                f"history.training={how.training!r} simulates daily prices alone: it needs daily bars, "
                "features=false, and no signals or implied volatility"
            )
        year = {"days_per_year": env["days_per_year"]} if facts.calendar else {}
        prices = calibrate(how.training, train["price"], spot=facts.spot, broken=train["broken"], **year)
        return Unobserved(base=self.completed(prices, facts))


def _with_opens(table: pd.DataFrame, bar: pd.Timedelta) -> pd.DataFrame:
    """A bar opens at the close before it if the two adjoin, so a part of a session keeps its first move."""
    adjoins = table.index.to_series().diff() == bar
    return table.assign(open=table["price"].shift().where(adjoins, table["price"]))
