"""Read a run's option prices, split their days, and fit the market state on the first span."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from .....envs.markets.replayed.quoted import SPOT, Pricing
from .....preprocessing import PurgedWalkForward, clean_prices, read_options, spans
from .....preprocessing.calendar import YEAR_BY_WEEKDAYS
from .....preprocessing.cleaning.report import combine, describe
from .....preprocessing.options.days import trades_at_weekends
from .....preprocessing.options.keywords import OptionKeywords
from .....storage.config import Config, unknown
from .....storage.envelope import Document
from .....storage.output import file_sha256
from ....data.settings import CLEANING_KEYWORDS, DataConfig, as_files, one_path
from ....features.settings import FeatureConfig
from ....features.state import fit_state
from ....sources.bars.settings import BarRecipe
from ....sources.bars.source import FOLD_TRAINING_SHARE
from ....sources.protocol import SPANS, Block, Setup
from ..currency import check_strikes, has_currency_terms
from .past import QuotedPast, SavedQuotes
from .prices import INDICATORS, Prices, book_of, daily

_READING = set(OptionKeywords.model_fields)
_DATA = {*_READING, *CLEANING_KEYWORDS, "file", "split", "days_per_year"}
_FEATURES = {"indicators", "scaler", "components", "regimes", "metric", "anomaly"}
_OF_THE_MARKET = {"timezone", "exchange"}
"""These settings of a run hold for any file. How to read a file belongs to that file."""


class File(NamedTuple):
    table: pd.DataFrame
    cleaning: list[str]
    sha256: str


def settings_for(setup: Setup[BarRecipe], path: Path, given: Document) -> Document:
    """The `[data]` settings of a file that is handed to a trained run: the run's, under those `given`."""
    data = setup.recipe.data or DataConfig()
    kept = data.model_dump(
        include=None if data.file == str(path.resolve()) else _OF_THE_MARKET, exclude_defaults=True
    )
    return kept | given | {"file": str(path)}


def read(data: DataConfig, env: Document) -> File:
    """The file's checked prices. The underlying's go through the cleaner of any daily prices."""
    _refuse_others("data", data, _DATA)
    if data.file is None:
        raise ValueError("this run needs option prices: give --data a surface or a chain")
    path = one_path(as_files(data.files("file")))
    book = book_of(env)
    keywords = data.model_dump(include=_READING, exclude_defaults=True)
    table, found = read_options(path, rate=book.rate, dividend=book.dividend, **keywords)
    closes = daily(table).rename(columns={"price": "close"})
    cleaned, report = clean_prices(
        closes, **data.model_dump(include=CLEANING_KEYWORDS, exclude_defaults=True)
    )
    is_broken = cleaned["broken"].reindex(table.index, fill_value=True)
    return File(table.assign(broken=is_broken), describe(combine([found, report])), file_sha256(path))


def fit(recipe: BarRecipe) -> QuotedPast:
    data = _checked_data(recipe)
    file = read(data, recipe.env)
    return _fitted(recipe, file, spans(file.table.index.nunique(), data.split))


def blocks(recipe: BarRecipe, count: int) -> Iterator[Block]:
    """Each fold trains on the days before its block, keeping their last fifth for validation."""
    file = read(_checked_data(recipe), recipe.env)
    dates = file.table.index.unique().to_list()
    for before, block in PurgedWalkForward(count).split(dates):
        trained = int(len(before) * FOLD_TRAINING_SHARE)
        parts = (slice(0, trained), slice(trained, len(before)), slice(block[0], block[-1] + 1))
        yield Block(
            _fitted(recipe, file, parts), f"{dates[block[0]]:%Y-%m-%d}", f"{dates[block[-1]]:%Y-%m-%d}"
        )


def _checked_data(recipe: BarRecipe) -> DataConfig:
    _refuse_others("history", recipe.history, {"spot"})
    if recipe.features:
        _refuse_others("features", recipe.features, _FEATURES)
    return recipe.data or DataConfig()


def _refuse_others(name: str, table: Config, allowed: set[str]) -> None:
    for key in sorted(table.model_dump(exclude_defaults=True).keys() - allowed):
        raise ValueError(f"{name}.{key} is for price bars, and does not apply to option prices")


def _fitted(recipe: BarRecipe, file: File, parts: Sequence[slice]) -> QuotedPast:
    training = parts[0]
    bars = daily(file.table)
    whole_weeks = trades_at_weekends(pd.DatetimeIndex(bars.index[training]))
    year = YEAR_BY_WEEKDAYS[7] if whole_weeks else Pricing().days_per_year
    env = {"days_per_year": _checked_data(recipe).days_per_year or year} | recipe.env
    prices = Prices(file.table, book_of(env))
    if prices.is_chain and prices.book.other_hedges:
        raise ValueError("hedging with options needs a surface; on a chain, hedge with shares alone")

    spot = SPOT
    if recipe.history.spot or has_currency_terms(prices.book):  # hedged from today's price, as on bars
        spot = recipe.history.spot or float(bars["price"].iloc[-1])
        check_strikes(prices.book, spot)
    record = SavedQuotes(
        spans={span: (int(days.start), int(days.stop)) for span, days in zip(SPANS, parts, strict=True)},
        spot=spot,
        data_sha256=file.sha256,
        cleaning=file.cleaning,
        state=_state(recipe.features, prices, training) if recipe.features else None,
    )
    return QuotedPast(env, file.table, record)


def _state(features: FeatureConfig, prices: Prices, training: slice) -> Document:
    names = features.indicators or INDICATORS
    for name in names:
        if name not in INDICATORS:
            raise ValueError(unknown("features.indicators", name, INDICATORS))
    return fit_state(features, prices.indicators(names).iloc[training]).to_dict()
