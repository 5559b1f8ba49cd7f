"""The files beside a run's prices, each as known at the end of every bar."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from ... import preprocessing
from ...preprocessing.cleaning.report import combine, findings
from ...preprocessing.clock import DAY, bar_length, times_of
from ...preprocessing.joining import closes_later
from ...preprocessing.reading.keywords import PriceKeywords, TableKeywords
from .settings import DataConfig, SideFile

if TYPE_CHECKING:
    from ...preprocessing.sentiment import SentimentDictionary

STALE_VOLATILITY = 7 * DAY
STALE_YIELD = 45 * DAY  # long enough for monthly yields
STALE_NEWS = 7 * DAY
PERCENT_RANGE = (1, 500)  # the median of an implied volatility that is in percent


class SideTables(NamedTuple):
    """What a run's side files hold, read once for all its stocks. None stands for a file that it lacks."""

    implied_volatility: pd.DataFrame | None
    yields: pd.DataFrame | None
    news: pd.DataFrame | None
    labelled: pd.DataFrame | None
    dictionary: SentimentDictionary | None


def read_side_tables(config: DataConfig) -> SideTables:
    """All but the user's signals."""
    paths = config.paths()
    implied = yields = news = labelled = dictionary = None
    if path := paths.get("implied_volatility"):
        implied = preprocessing.read_prices(path, **config.keywords("implied_volatility"))
        implied = with_own_zone(implied, config, "implied_volatility")
    if path := paths.get("yields"):
        yields = with_own_zone(read_dated(path, config, "yields"), config, "yields")
    if path := paths.get("news"):
        table = read_dated(path, config, "news")
        news = table[[_text_column(table, path).name]]
    if path := paths.get("labelled"):
        labelled = _read_labelled(path, config)
    if path := paths.get("dictionary"):
        dictionary = preprocessing.SentimentDictionary.loughran_mcdonald(path)
    return SideTables(implied, yields, news, labelled, dictionary)


def with_implied_volatility(
    bars: pd.DataFrame, table: pd.DataFrame, path: Path
) -> tuple[pd.DataFrame, pd.DataFrame, str | None]:
    """The bars with `implied_volatility`, the findings, and why the last bar has none if that is so."""
    percent = on_clock_of(bars, table)["close"]
    if not PERCENT_RANGE[0] < percent.median() < PERCENT_RANGE[1]:
        raise ValueError(
            f"{path}: implied volatility must be in percent, but its median is {percent.median():g}"
        )
    percent = percent[percent > 0]
    covers = f"runs from {percent.index[0]:%Y-%m-%d} to {percent.index[-1]:%Y-%m-%d}"
    prices_end = f"{bars.index[-1]:%Y-%m-%d}"
    known = preprocessing.join_known(bars, percent, max_age=STALE_VOLATILITY)["close"]
    if known.isna().all():
        raise ValueError(f"{path} {covers}, which does not overlap the prices up to {prices_end}")
    implied = (known / 100).rename("implied_volatility")
    early = implied.ffill().isna()
    stale = implied.isna() & ~early
    found = [
        findings(implied[early], "before the first implied volatility", "dropped"),
        findings(implied[stale], "no recent implied volatility", "marked broken"),
    ]
    if bar_length(times_of(bars)) >= DAY and closes_later(percent, bars):
        problem = "the implied volatility closes after the prices"
        action = "the day before's used; if it is this market's, set data.reading.implied_volatility.timezone"
        found.append(findings(implied[~early].iloc[:1], problem, action))
    complaint = None
    if stale.iloc[-1]:
        complaint = (
            f"the implied volatility is stale: {path} {covers}, and the prices go on to {prices_end}; "
            "give a newer file as data.implied_volatility"
        )
    elif percent.index[-1].normalize() < bars.index[-1].normalize() and bar_length(times_of(bars)) >= DAY:
        found.append(findings(implied.iloc[-1:], f"the implied volatility {covers}", "carried on"))
    bars = bars.assign(implied_volatility=implied.ffill(), broken=bars["broken"] | stale)
    return bars[~early], combine(found), complaint


def known_yields(bars: pd.DataFrame, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The yields last known, on the bars' index, and the findings."""
    yields = on_clock_of(bars, table).select_dtypes("number")
    known = "next_close" if bar_length(times_of(yields)) == DAY else "auto"
    yields = preprocessing.join_known(bars, yields, known=known, max_age=STALE_YIELD)
    lacking = yields.isna().all(axis=1).rename("yields")
    starts = lacking[lacking & ~lacking.shift(fill_value=False)]
    return yields, findings(starts, "no recent yields from here", "the last known, if any, carried on")


def headlines(bars: pd.DataFrame, table: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Headlines by their own dates, and the findings."""
    news = on_clock_of(bars, table).iloc[:, 0].dropna()
    repeated = news.reset_index().duplicated().to_numpy()
    found = [findings(news[repeated], "repeated headline", "dropped")]
    if len(news) and news.index[-1] < bars.index[-1].normalize() - STALE_NEWS:
        found.append(findings(news.iloc[-1:], "the news ends before the prices", "neutral from here"))
    return news[~repeated], combine(found)


def _read_labelled(path: Path, config: DataConfig) -> pd.DataFrame:
    """The columns `text`, `label` for sentiment, and `category`. One column may serve as both."""
    table = _read_table(path, config, "labelled")
    text = _text_column(table, path)
    others = [name for name in table.columns if name != text.name]
    labels = [name for name in others if name.lower() in ("label", "sentiment")]
    categories = [name for name in others if name.lower() in ("category", "topic")]
    labels = labels or categories or others
    if len(labels) != 1 or len(categories) > 1:
        raise ValueError(f"{path}: beside the texts there must be one column named label")
    return table[[text.name, *labels, *(categories or labels)]].set_axis(
        ["text", "label", "category"], axis=1
    )


def with_own_zone(table: pd.DataFrame, config: DataConfig, name: SideFile) -> pd.DataFrame:
    """Less the zone that daily rows took from the prices' `timezone`, which does not say where they close."""
    own = config.reading.get(name)
    is_borrowed = config.timezone and not (own and own.timezone)
    if is_borrowed and bar_length(times_of(table)) >= DAY:
        table.attrs.pop("timezone", None)
    return table


def on_clock_of(bars: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Times of day moved to the bars' zone, where both zones are known. Plain dates are on no clock."""
    zone = bars.attrs.get("timezone")
    own = table.attrs.get("timezone")
    times = times_of(table)
    if not zone or not own or zone == own or bar_length(times) >= DAY:
        return table
    calendar = preprocessing.Calendar(bar_length(times).total_seconds(), zone=zone, stamp_zone=own)
    moved = table.set_axis(calendar.starts(times)).sort_index(kind="stable")
    moved.attrs["timezone"] = zone
    return moved


def _read_table(
    path: Path, config: DataConfig, name: SideFile, without: Collection[str] = ()
) -> pd.DataFrame:
    keywords = {key: value for key, value in config.keywords(name).items() if key not in without}
    for_prices = PriceKeywords.model_fields.keys() - TableKeywords.model_fields.keys()
    if unusable := sorted(keywords.keys() & for_prices):
        raise ValueError(f"reading.{name}.{unusable[0]} applies only to a file of prices; remove it")
    return preprocessing.read_table(path, **keywords)


def read_dated(path: Path, config: DataConfig, name: SideFile, without: Collection[str] = ()) -> pd.DataFrame:
    """A side file by its dates, read with its keywords but for those named in `without`."""
    table = _read_table(path, config, name, without)
    if not isinstance(table.index, pd.DatetimeIndex):
        raise ValueError(f"{path}: found no dates; name their column in reading.{name}.date")
    return table


def _text_column(table: pd.DataFrame, path: Path) -> pd.Series:
    """The column with the most words."""
    texts = table.select_dtypes(exclude="number")
    if texts.empty:
        raise ValueError(f"{path}: found no column of text")
    return max((column for _, column in texts.items()), key=lambda column: column.str.count(r"\S+").sum())
