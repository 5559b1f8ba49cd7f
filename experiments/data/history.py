"""From a table of bars and features to the markets that a run plays on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...envs import TASKS
from ...envs.markets import Bootstrap, History, Mirrored, Sessions, Unobserved, VolumeCurve, calibrate
from ..runs.config import HistoryConfig, Settings
from .facts import Facts

if TYPE_CHECKING:
    import pandas as pd

    from ...envs.markets import Market, Replay
    from ..features.fitted import FittedFeatures
    from .dataset import Dataset

BARS = ("price", "quoted_price", "open", "volume", "broken", "realised_volatility", "implied_volatility")
USUAL_VOLUME_BARS = 20


def selling(env: Settings) -> bool:
    return TASKS[env["id"]].name == "liquidation"


def tabulate(dataset: Dataset, features: FittedFeatures | None) -> pd.DataFrame:
    """The bars' columns that markets read, then the features."""
    table = dataset.bars.filter(BARS)
    if features is not None:
        table = table.assign(**{str(name): column for name, column in features.transform(dataset).items()})
    table.attrs = {}
    return table


def quoted_prices(table: pd.DataFrame) -> pd.Series:
    """The closes as they were quoted, before any adjustment for dividends."""
    return table["quoted_price" if "quoted_price" in table else "price"]


def clock_of(env: Settings) -> tuple[float, int]:
    """The env's checked days and steps."""
    config = TASKS[env["id"]].config_type(**{key: env[key] for key in ("days", "steps") if key in env})
    return config.days, config.steps


def bars_per_step(env: Settings, facts: Facts) -> int:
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


def market(table: pd.DataFrame, env: Settings, facts: Facts, span: slice = slice(None)) -> History | Sessions:
    """The episodes that lie wholly within a span of the table's rows."""
    steps = clock_of(env)[1]
    observed = [name for name in table.columns if name not in BARS]
    table = _with_marks(_with_volume(table, env, facts), env, facts)
    rescale = None if facts.real_prices else facts.spot
    reference = facts.spot if facts.proportional_impact else None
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
        lead=lead,
        rescale=rescale,
        reference_price=reference,
        bar_seconds=facts.calendar.bar_seconds if facts.calendar else None,
        closing_bar=closing_bar,
    )


def learning_market(
    replay: History | Sessions, train: pd.DataFrame, env: Settings, facts: Facts, how: HistoryConfig
) -> Market | Replay:
    """What the agent practises on. Real episodes are few and soon memorised, so they are resampled."""
    if how.training == "replay":
        return replay.shuffled()
    if how.training == "resampled":
        if isinstance(replay, History) and not selling(env):
            return Bootstrap(replay, block=how.block)
        return Mirrored(replay)
    is_daily = facts.calendar.days_per_bar == 1 if facts.calendar else not facts.intraday
    if replay.observed or not is_daily or env.get("marks") == "implied":
        raise ValueError(
            f"history.training={how.training!r} simulates daily prices alone: it needs daily bars, "
            "features=false and no implied volatility"
        )
    year = {"days_per_year": env["days_per_year"]} if facts.calendar else {}
    fitted = calibrate(how.training, train["price"], spot=facts.spot, broken=train["broken"], **year)
    if facts.daily_volume:
        fitted = VolumeCurve(base=fitted, daily_volume=facts.daily_volume, curve=(1,))
    return Unobserved(base=fitted)


def _with_volume(table: pd.DataFrame, env: Settings, facts: Facts) -> pd.DataFrame:
    """The table with volume only where the task reads it.

    Daily volume is taken against its last 20 bars and put on the training span's scale, so that the
    order is the same share of the market in every decade.
    """
    if facts.daily_volume is None:
        return table.drop(columns="volume", errors="ignore")
    if "volume" not in table:
        raise ValueError("this run's impact scales with volume, and the file has no volume column")
    if facts.intraday:
        return table
    days, steps = clock_of(env)
    step_volume = facts.daily_volume * days / steps
    bar_volume = step_volume / bars_per_step(env, facts)
    usual = table["volume"].rolling(USUAL_VOLUME_BARS).mean().shift() / bar_volume
    return table.assign(volume=table["volume"] / usual, expected_volume=step_volume)


def _with_opens(table: pd.DataFrame, bar: pd.Timedelta) -> pd.DataFrame:
    """A bar opens at the close before it if the two adjoin, so a part of a session keeps its first move."""
    adjoins = table.index.to_series().diff() == bar
    return table.assign(open=table["price"].shift().where(adjoins, table["price"]))


def _with_marks(table: pd.DataFrame, env: Settings, facts: Facts) -> pd.DataFrame:
    """The table with only the volatility that options are marked at, annualised by the env's own year."""
    unused = [f"{kind}_volatility" for kind in ("realised", "implied") if kind != env.get("marks")]
    table = table.drop(columns=unused, errors="ignore")
    if "realised_volatility" not in table or facts.calendar is None:
        return table
    years = env.get("days_per_year", facts.calendar.days_per_year) / facts.calendar.days_per_year
    return table.assign(realised_volatility=table["realised_volatility"] * years**0.5)
