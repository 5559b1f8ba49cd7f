"""The optional features. Each has `fit`, `transform`, `to_dict` and `from_dict`, and a line in `EXTRAS`."""

from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat

from ...preprocessing.forecast import VolatilityForecast
from ...preprocessing.sentiment import SentimentDictionary, recent_tone
from ...preprocessing.sentiment_classifier import SentimentClassifier
from ...preprocessing.state_inputs import VOLATILITY_FLOOR
from ...storage.config import unknown
from ...storage.envelope import Document, Record
from ...unsupervised import YieldCurve
from ..data.dataset import Dataset
from .news import NewsCategories, NewsEmbeddings, NewsScores, NewsTopics, examples_before
from .settings import FeatureConfig
from .state import LEAST_ROWS, FittedState

T = TypeVar("T")


class _SavedForecast(Record):
    model: Document
    mean: FiniteFloat
    scale: FiniteFloat = Field(gt=0)


class _SavedSentiment(Record):
    model: Document
    days: FiniteFloat = Field(gt=0)
    scale: FiniteFloat = Field(gt=0)


@dataclass(frozen=True)
class Forecast:
    """`forecast`: the log of forecast volatility, standardised on the training span."""

    model: VolatilityForecast
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, config: FeatureConfig, dataset: Dataset, train: slice, validation: slice) -> Self:
        assert config.forecast is not None
        model = VolatilityForecast(config.forecast, horizon=config.forecast_horizon)
        seen = cls(model.fit(dataset.bars, train, validation)).transform(dataset)["forecast"].iloc[train]
        return cls(model, float(seen.mean()), float(seen.std()) or 1.0)

    def transform(self, dataset: Dataset) -> pd.DataFrame:
        logs = (self.model.transform(dataset.bars) + VOLATILITY_FLOOR).apply(np.log)
        return ((logs - self.mean) / self.scale).to_frame()

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"model": self.model.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        record = _SavedForecast.model_validate(saved)
        return cls(VolatilityForecast.from_dict(record.model), record.mean, record.scale)


@dataclass(frozen=True)
class Sentiment:
    """`sentiment`: the tone of recent headlines, in units of its usual size on the training span."""

    model: SentimentDictionary | SentimentClassifier
    days: float
    scale: float = 1.0

    @classmethod
    def fit(cls, config: FeatureConfig, dataset: Dataset, train: slice, validation: slice) -> Self:
        if config.sentiment == "dictionary":
            words = dataset.dictionary or SentimentDictionary.built_in()
            model = SentimentDictionary(words.positive, words.negative, config.root)
        else:
            examples = examples_before(dataset, dataset.bars.index[train][-1], "sentiment = 'classifier'")
            model = SentimentClassifier(config.root, config.ngrams, config.drop_stop_words, config.negation)
            model.fit(examples["text"], examples["label"])
        seen = cls(model, config.sentiment_days).transform(dataset)["sentiment"].to_numpy()[train]
        if not seen.any():
            raise ValueError("no headline in the training span has a tone; data.news must cover that span")
        return cls(model, config.sentiment_days, float(np.sqrt(np.mean(seen[seen != 0] ** 2))))

    def transform(self, dataset: Dataset) -> pd.DataFrame:
        tone = self.model.tone(_given(dataset.news, "sentiment", "news"))
        return (recent_tone(dataset.bars, tone, self.days) / self.scale).to_frame()

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"model": self.model.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        record = _SavedSentiment.model_validate(saved)
        kind = SentimentDictionary if "positive" in record.model else SentimentClassifier
        return cls(kind.from_dict(record.model), record.days, record.scale)


@dataclass(frozen=True)
class Curve:
    """`level`, `twist` and `curvature` of the yields last known."""

    model: YieldCurve

    @classmethod
    def fit(cls, config: FeatureConfig, dataset: Dataset, train: slice, validation: slice) -> Self:
        yields = _given(dataset.yields, "yield_curve", "yields").iloc[train].dropna(how="all")
        for name in config.maturities or ():
            if name not in yields:
                raise ValueError(f"features.maturities: {unknown('column', name, list(yields.columns))}")
        yields = yields[list(config.maturities)].dropna() if config.maturities else yields.dropna(axis=1)
        if len(yields.drop_duplicates()) < LEAST_ROWS:
            raise ValueError(
                "data.yields must cover the training span, with features.maturities if it has gaps"
            )
        return cls(YieldCurve().fit(yields))

    def transform(self, dataset: Dataset) -> pd.DataFrame:
        yields = _given(dataset.yields, "yield_curve", "yields").ffill()
        factors = FittedState(self.model.state_).transform(yields)
        return factors.drop(columns="regime").set_axis(self.model.loadings_.columns, axis=1)

    def to_dict(self) -> dict[str, Any]:
        return self.model.to_dict()

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(YieldCurve.from_dict(saved))


Extra = Forecast | Sentiment | Curve | NewsScores
EXTRAS: dict[str, type[Extra]] = {
    "forecast": Forecast,
    "sentiment": Sentiment,
    "yield_curve": Curve,
    "topics": NewsTopics,
    "categories": NewsCategories,
    "embeddings": NewsEmbeddings,
}


def news_names(extra: Extra) -> list[str]:
    """The columns that an extra makes of headlines, if any."""
    if isinstance(extra, NewsScores):
        return extra.names
    return ["sentiment"] if isinstance(extra, Sentiment) else []


def chosen(config: FeatureConfig) -> dict[str, type[Extra]]:
    """The extras that `config` switches on."""
    return {name: kind for name, kind in EXTRAS.items() if getattr(config, name)}


def _given(table: T | None, feature: str, field: str) -> T:
    if table is None:
        raise ValueError(f"features.{feature} needs a file in data.{field}")
    return table
