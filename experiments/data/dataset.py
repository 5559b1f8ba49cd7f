"""A run's `[data]` table, and the clean bars that it stands for. pandas loads on first use."""

from __future__ import annotations

import datetime
import hashlib
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from ... import preprocessing
from ...envs.core.config import Config

if TYPE_CHECKING:
    import pandas as pd

    from ...preprocessing.sentiment import SentimentDictionary

SideFile = Literal["implied_volatility", "yields", "news", "labelled"]
STALE_VOLATILITY, STALE_YIELD = "7D", "45D"


class Reading(Config):
    """The keywords of `read_prices` and `read_table`, which settle what a file leaves open."""

    close: str | None = None
    date: str | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    timezone: str | None = None
    symbol: str | None = None
    duplicates: Literal["first", "last"] | None = None
    table: int | str | None = None
    decimal: str | None = None
    missing: tuple[str | float, ...] = ()
    header: int | bool | None = None
    sep: str | None = None
    encoding: str | None = None


class DataConfig(Reading):
    """The files behind a run. Reading keywords here apply to `file`; `reading` holds each other file's."""

    FILES: ClassVar[tuple[str, ...]] = (
        "file",
        "implied_volatility",
        "yields",
        "news",
        "labelled",
        "dictionary",
    )

    file: str | None = None  # prices; None is the S&P 500 for 1999-2018 that the arch package ships
    implied_volatility: str | None = None  # such as VIX, in percent
    yields: str | None = None  # a column per maturity, shortest first
    news: str | None = None  # dated headlines
    labelled: str | None = None  # texts and their labels, for the sentiment classifier
    dictionary: str | None = None  # a Loughran-McDonald file
    reading: dict[SideFile, Reading] = Field(default_factory=dict)

    keep: tuple[str | datetime.date, ...] = ()  # this and the next three are keywords of `clean_prices`
    max_move: float | None = None
    max_sigmas: float | None = None
    min_volume: float | None = None

    window: int = Field(default=20, ge=2)  # bars behind `realised_volatility`
    split: tuple[float, float, float] = (2 / 3, 1 / 6, 1 / 6)

    def paths(self) -> dict[str, Path]:
        """Every input file, by its field."""
        shipped = Path(str(distribution("arch").locate_file("arch/data/sp500/sp500.csv.gz")))
        given = {name: getattr(self, name) for name in self.FILES}
        return {"file": shipped} | {
            name: Path(path).expanduser() for name, path in given.items() if path is not None
        }

    def keywords(self, name: SideFile | Literal["file"]) -> dict[str, Any]:
        """One file's reading keywords. It shares the prices' `timezone` unless it sets its own."""
        own = self if name == "file" else self.reading.get(name, Reading())
        return {"timezone": self.timezone} | own.model_dump(
            include=set(Reading.model_fields), exclude_defaults=True
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    """Clean bars, with whatever else the features draw on.

    | Column of `bars` | Meaning |
    |---|---|
    | `price`, `close` | the adjusted close where there is one |
    | `open`, `high`, `low`, `volume` | where the file has them; prices are on the basis of `price` |
    | `realised_volatility` | trailing and annualised; NaN while warming up |
    | `implied_volatility` | where given: a decimal, as last known at the bar's end |
    | `broken` | no episode may span this row |
    """

    bars: pd.DataFrame
    report: pd.DataFrame
    sha256: str
    intraday: bool
    spans: tuple[slice, slice, slice]  # training, validation and test rows
    yields: pd.DataFrame | None = None  # on the bars' index, as last known
    news: pd.Series | None = None  # headlines by their own dates
    labelled: pd.DataFrame | None = None  # `text` and `label`
    dictionary: SentimentDictionary | None = None


def load_dataset(config: DataConfig) -> Dataset:
    """Read, clean, join and split the files of `config`."""
    from ...preprocessing.cleaning.report import combine, findings
    from ...preprocessing.clock import DAY, bar_length, times_of
    from ...preprocessing.sentiment import SentimentDictionary

    paths, extras = config.paths(), {}
    bars, report = _read_bars(paths["file"], config)
    found = [report]
    if path := paths.get("implied_volatility"):
        implied = _read_implied_volatility(path, config, bars)
        early, stale = implied.ffill().isna(), implied.isna() & implied.ffill().notna()
        found.append(findings(implied[early], "before the first implied volatility", "dropped"))
        found.append(findings(implied[stale], "no recent implied volatility", "marked broken"))
        bars = bars.assign(implied_volatility=implied.ffill(), broken=bars["broken"] | stale)[~early]
    if path := paths.get("yields"):
        yields = _read_table(path, config, "yields", dated=True).select_dtypes("number")
        known = "next_close" if bar_length(times_of(yields)) == DAY else "auto"
        extras["yields"] = preprocessing.join_known(bars, yields, known=known, max_age=STALE_YIELD)
        lacking = extras["yields"].isna().all(axis=1).rename("yields")
        starts = lacking[lacking & ~lacking.shift(fill_value=False)]
        found.append(findings(starts, "no recent yields from here", "the last known, if any, carried on"))
    if path := paths.get("news"):
        news = _text_column(_read_table(path, config, "news", dated=True), path).dropna()
        repeated = news.reset_index().duplicated().to_numpy()
        found.append(findings(news[repeated], "repeated headline", "dropped"))
        extras["news"] = news[~repeated]
        if len(news) and news.index[-1] < bars.index[-1].normalize() - 7 * DAY:
            found.append(findings(news.iloc[-1:], "the news ends before the prices", "neutral from here"))
    if path := paths.get("labelled"):
        extras["labelled"] = _read_labelled(path, config)
    if path := paths.get("dictionary"):
        extras["dictionary"] = SentimentDictionary.loughran_mcdonald(path)
    intraday = bar_length(times_of(bars)) < DAY
    spans = _spans(times_of(bars), config.split, intraday)
    return Dataset(bars, combine(found), _sha256(paths), intraday, spans, **extras)


def _read_bars(path: Path, config: DataConfig) -> tuple[pd.DataFrame, pd.DataFrame]:
    import pandas as pd

    if config.file is None:  # read directly, because importing arch takes longer than all the rest
        bars = pd.read_csv(path, index_col=0, parse_dates=True).rename_axis("date").astype(float)
        bars.columns = bars.columns.str.lower().str.replace(" ", "_")
    else:
        bars = preprocessing.read_prices(path, **config.keywords("file"))
    cleaning = config.model_dump(include={"keep", "max_move", "max_sigmas", "min_volume"}, exclude_none=True)
    bars, report = preprocessing.clean_prices(bars, **cleaning)
    if "adj_close" in bars:
        price = bars.pop("adj_close")
        for name in bars.columns.intersection(["open", "high", "low"]):
            bars[name] *= price / bars["close"]
        bars = bars.assign(close=price).dropna(subset="close")
    trailing = preprocessing.indicators(bars[["close", "broken"]], window=config.window)
    return bars.assign(price=bars["close"], realised_volatility=trailing["realised_volatility"]), report


def _read_implied_volatility(path: Path, config: DataConfig, bars: pd.DataFrame) -> pd.Series:
    percent = preprocessing.read_prices(path, **config.keywords("implied_volatility"))["close"]
    if not 1 < percent.median() < 500:
        raise ValueError(
            f"{path}: implied volatility must be in percent, but its median is {percent.median():g}"
        )
    known = preprocessing.join_known(bars, percent[percent > 0], max_age=STALE_VOLATILITY)["close"]
    if known.isna().all():
        raise ValueError(f"{path}: its dates do not overlap those of the prices")
    return (known / 100).rename("implied_volatility")


def _read_table(path: Path, config: DataConfig, name: SideFile, *, dated: bool) -> pd.DataFrame:
    keywords = config.keywords(name)
    if unusable := sorted(keywords.keys() & {"close", "symbol", "duplicates"}):
        raise ValueError(f"reading.{name}.{unusable[0]} applies only to a file of prices; remove it")
    table = preprocessing.read_table(path, **keywords)
    if dated and table.index.dtype.kind != "M":
        raise ValueError(f"{path}: found no dates; name their column in reading.{name}.date")
    return table


def _text_column(table: pd.DataFrame, path: Path) -> pd.Series:
    """The column with the most words."""
    texts = table.select_dtypes(exclude="number")
    if texts.empty:
        raise ValueError(f"{path}: found no column of text")
    return max((column for _, column in texts.items()), key=lambda column: column.str.count(r"\S+").sum())


def _read_labelled(path: Path, config: DataConfig) -> pd.DataFrame:
    table = _read_table(path, config, "labelled", dated=False)
    text = _text_column(table, path)
    others = [name for name in table.columns if name != text.name]
    labels = [name for name in others if name.lower() in ("label", "sentiment")] or others
    if len(labels) != 1:
        raise ValueError(f"{path}: beside the texts there must be one column named label")
    return table[[text.name, *labels]].set_axis(["text", "label"], axis=1)


def _spans(times: pd.DatetimeIndex, shares: tuple[float, ...], intraday: bool) -> tuple[slice, slice, slice]:
    if not intraday:
        return preprocessing.spans(len(times), shares)
    edges = [*(~times.normalize().duplicated()).nonzero()[0].tolist(), len(times)]
    try:
        days = preprocessing.spans(len(edges) - 1, shares)
    except ValueError as error:
        raise ValueError(
            f"intraday bars are split by whole days, and there are {len(edges) - 1}: {error}"
        ) from None
    train, validation, test = (slice(edges[span.start], edges[span.stop]) for span in days)
    return train, validation, test


def _sha256(paths: dict[str, Path]) -> str:
    """One file's own hash, or for several the hash of their fields and hashes."""
    digests = {}
    for name, path in paths.items():
        with path.open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    listing = "\n".join(f"{name} {digest}" for name, digest in digests.items())
    return digests["file"] if len(digests) == 1 else hashlib.sha256(listing.encode()).hexdigest()
