"""The book's indicators at each decision, through scaling, PCA and K-means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....envs.order_book import BookFeatures
from ....preprocessing.books.days import Day
from ....preprocessing.books.events import SECOND
from ....preprocessing.books.state import book_indicators, mirrored
from ....storage.config import unknown
from ....storage.envelope import Document
from ...features.settings import LIMIT, FeatureConfig
from ...features.state import FittedState

_WARM_UP = 600  # decisions before the first, from which the indicators learn their usual levels
_MOST_ROWS = 40_000  # on which the state is fitted; more would move no regime, and take longer


class Indicators(NamedTuple):
    """One day's, at each decision, as each side sees them."""

    sell: pd.DataFrame
    buy: pd.DataFrame


def indicators_of(days: Sequence[Day], env: Document) -> list[Indicators]:
    """The indicators at the decisions of an env with these `seconds` and `steps`."""
    step = round(env["seconds"] * SECOND / env["steps"])
    found = []
    for day in days:
        times = day.opens + step * np.arange(-_WARM_UP, (day.closes - day.opens) // step + 1)
        sell = book_indicators(day.events, times, step / SECOND).iloc[_WARM_UP:]
        found.append(Indicators(sell, mirrored(sell)))
    return found


def training_rows(indicators: Sequence[Indicators], config: FeatureConfig) -> pd.DataFrame:
    """Both sides' complete rows, in the columns that `config` asks for."""
    rows = pd.concat([side for day in indicators for side in day], ignore_index=True).dropna()
    for name in config.indicators or ():
        if name not in rows:
            raise ValueError(unknown("features.indicators", name, list(rows.columns)))
    return rows[list(config.indicators or rows.columns)].iloc[:: len(rows) // _MOST_ROWS + 1]


def features_of(indicators: Sequence[Indicators], state: FittedState) -> list[BookFeatures]:
    """What the agent observes on each day. No episode has a decision at which a side is empty."""
    features = []
    for day in indicators:
        sell, buy = (state.transform(side).fillna(0).clip(-LIMIT, LIMIT) for side in day)
        features.append(
            BookFeatures(tuple(sell.columns), sell.index.to_numpy(), sell.to_numpy(), buy.to_numpy())
        )
    return features


def profiles(rows: pd.DataFrame, state: FittedState) -> pd.DataFrame:
    """Each indicator's mean by regime, in standard deviations from its mean over all `rows`."""
    standard = ((rows - rows.mean()) / rows.std()).fillna(0)
    return standard.groupby(state.transform(rows)["regime"].astype(int)).mean()
