"""Features of recent headlines beside their tone: topics, the user's categories and embeddings."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat

from ...preprocessing.embeddings import Embeddings
from ...preprocessing.sentiment import recent_tone, tones
from ...preprocessing.text_classifier import TextClassifier
from ...preprocessing.topics import Topics
from ...storage.arrays import Vector
from ...storage.envelope import Document, Record
from ..data.dataset import Dataset
from .settings import FeatureConfig

Model = TypeVar("Model", Topics, TextClassifier, Embeddings)


class _Saved(Record):
    model: Document
    days: FiniteFloat = Field(gt=0)
    centres: Vector
    scales: Vector


@dataclass(frozen=True, eq=False)
class NewsScores(ABC, Generic[Model]):
    """A `model`'s scores of each headline, less their training means, averaged over the last `days`.

    So a bar with no recent headline has 0. `scales` are the averages' usual sizes on the training span.
    """

    setting: ClassVar[str]
    model_type: ClassVar[type[Topics | TextClassifier | Embeddings]]

    model: Model
    days: float
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    @abstractmethod
    def fit_model(cls, config: FeatureConfig, dataset: Dataset, texts: pd.Series, end: pd.Timestamp) -> Model:
        """The model, from the `texts` and anything else that was known before training's `end`."""

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @classmethod
    def fit(cls, config: FeatureConfig, dataset: Dataset, train: slice, validation: slice) -> Self:
        end = dataset.bars.index[train][-1].normalize()
        news = cls._news(dataset)
        texts = news[news.index < end]
        if texts.empty:
            raise ValueError("no headline is in the training span; data.news must cover that span")
        model = cls.fit_model(config, dataset, texts, end)
        centres = model.transform(texts).mean(axis=0)
        unscaled = cls(model, config.sentiment_days, centres, np.ones_like(centres))
        seen = unscaled._recent(dataset.bars.iloc[: train.stop], texts).iloc[train]
        sizes = (seen[seen != 0] ** 2).mean() ** 0.5
        return cls(model, config.sentiment_days, centres, sizes.fillna(1).to_numpy())

    def transform(self, dataset: Dataset) -> pd.DataFrame:
        return self._recent(dataset.bars, self._news(dataset))

    def to_dict(self) -> Document:
        saved = _Saved(model=self.model.to_dict(), days=self.days, centres=self.centres, scales=self.scales)
        return saved.model_dump()

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        record = _Saved.model_validate(saved)
        model = cast(Model, cls.model_type.from_dict(record.model))
        fitted = cls(model, record.days, record.centres, record.scales)
        if not len(fitted.names) == len(record.centres) == np.count_nonzero(record.scales > 0):
            raise ValueError("its scales do not match its model")
        return fitted

    @classmethod
    def _news(cls, dataset: Dataset) -> pd.Series:
        if dataset.news is None:
            raise ValueError(f"features.{cls.setting} needs a file in data.news")
        return dataset.news

    def _recent(self, bars: pd.DataFrame, texts: pd.Series) -> pd.DataFrame:
        if texts.empty:
            return pd.DataFrame(0.0, bars.index, self.names)
        scores = (self.model.transform(texts) - self.centres) / self.scales
        means = [recent_tone(bars, tones(column, texts), self.days) for column in scores.T]
        return pd.concat(means, axis=1, keys=self.names)


class NewsTopics(NewsScores[Topics]):
    """`topic1`..: the loadings on the topics of the training span's headlines."""

    setting = "topics"
    model_type = Topics

    @classmethod
    def fit_model(
        cls, config: FeatureConfig, dataset: Dataset, texts: pd.Series, end: pd.Timestamp
    ) -> Topics:
        return Topics(config.topics, config.root).fit(texts)

    @property
    def names(self) -> list[str]:
        return [f"topic{k + 1}" for k in range(self.model.count)]


class NewsCategories(NewsScores[TextClassifier]):
    """`news_LABEL`: the chance of each label of the user's examples."""

    setting = "categories"
    model_type = TextClassifier

    @classmethod
    def fit_model(
        cls, config: FeatureConfig, dataset: Dataset, texts: pd.Series, end: pd.Timestamp
    ) -> TextClassifier:
        examples = examples_before(dataset, end, cls.setting)
        model = TextClassifier(config.root, config.ngrams, config.drop_stop_words, config.negation)
        return model.fit(examples["text"], examples["category"])

    @property
    def names(self) -> list[str]:
        return [f"news_{label}" for label in self.model.classes_]


class NewsEmbeddings(NewsScores[Embeddings]):
    """`embedding1`..: the main components of the headlines' sentence embeddings."""

    setting = "embeddings"
    model_type = Embeddings

    @classmethod
    def fit_model(
        cls, config: FeatureConfig, dataset: Dataset, texts: pd.Series, end: pd.Timestamp
    ) -> Embeddings:
        assert config.embeddings is not None
        return Embeddings(config.embeddings, config.embedding_components).fit(texts)

    @property
    def names(self) -> list[str]:
        return [f"embedding{k + 1}" for k in range(self.model.count)]


def examples_before(dataset: Dataset, end: pd.Timestamp, setting: str) -> pd.DataFrame:
    """The labelled texts, less any that are dated from `end` on."""
    examples = dataset.labelled
    if examples is None:
        raise ValueError(f"features.{setting} needs a file in data.labelled")
    return examples[examples.index < end] if isinstance(examples.index, pd.DatetimeIndex) else examples
