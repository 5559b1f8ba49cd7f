"""Any set of categories of text, learned from labelled or partly labelled examples."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.sparse import spmatrix
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier
from threadpoolctl import threadpool_limits

from ..storage.envelope import Document, Format, Record
from .text import LONGEST_NGRAM, Root, Terms, as_texts
from .vocabulary import SavedWeights, new_vectorizer

UNLABELLED = -1
"""scikit-learn's code for a missing label."""
MOST_CLASSES = 50
"""More suggest a column that holds no labels, and would be slow to fit."""
MAX_ITERATIONS = 1000
"""A weak penalty on thousands of terms needs more than scikit-learn's hundred."""


class _Settings(Record):
    root: Root
    ngrams: int = Field(ge=1, le=LONGEST_NGRAM)
    drop_stop_words: bool
    negation: bool
    C: float
    confidence: float


class SavedClassifier(SavedWeights):
    """Each class has a row of `weights`, with the intercept first."""

    settings: _Settings
    classes: list[str]

    def expected_shape(self) -> tuple[int, int]:
        return len(self.classes), 1 + len(self.terms)


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on the TF-IDF of a text's terms.

    Args:
        root, ngrams, drop_stop_words, negation: as in `Terms`.
        C: the inverse of the penalty on the weights.
        confidence: a text whose label is missing joins the training set once the model gives it a label with
            this chance (self-training).
    """

    _format: ClassVar[Format[Any]] = Format("qdesk.TextClassifier", SavedClassifier)

    def __init__(
        self,
        root: Root = "word",
        ngrams: int = 2,
        drop_stop_words: bool = False,
        negation: bool = True,
        *,
        C: float = 100.0,
        confidence: float = 0.9,
    ) -> None:
        self.root: Root = root
        self.ngrams = ngrams
        self.drop_stop_words = drop_stop_words
        self.negation = negation
        self.C = C
        self.confidence = confidence

    def fit(self, X: Iterable[str], y: Iterable[str | float | None]) -> Self:
        """Learn from texts and their labels.

        Args:
            X: the texts.
            y: their labels, in any letter case; None or NaN where unknown.
        """
        if not 0 < self.C < np.inf:
            raise ValueError(f"C must be positive and finite, not {self.C!r}")
        labels = as_texts(y).str.strip().str.lower()
        codes, self.classes_ = self._coded(labels)
        if len(self.classes_) < 2:
            raise ValueError("the classifier needs examples of at least two different labels")
        if len(self.classes_) > MOST_CLASSES:
            raise ValueError(f"{len(self.classes_):,} different labels are past the limit of {MOST_CLASSES}")
        self.vectorizer_ = new_vectorizer(self._terms())
        self.weights_ = self._regress(self.vectorizer_.fit_transform(as_texts(X)), codes)
        return self

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """The chance of each of `classes_`, (texts, classes)."""
        texts = as_texts(X)
        if texts.empty:
            return np.empty((0, len(self.classes_)))
        intercepts = self.weights_[:, 0]
        slopes = self.weights_[:, 1:]
        return softmax(self.vectorizer_.transform(texts) @ slopes.T + intercepts, axis=1)

    transform = predict_proba

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Each text's likeliest label."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def to_dict(self) -> Document:
        """The settings and the fit, as JSON values."""
        saved = self._format.record(
            settings=_Settings(**self.get_params()),
            classes=self.classes_.tolist(),
            weights=self.weights_,
            **SavedWeights.fields_of(self.vectorizer_),
        )
        return self._format.seal(saved)

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        """The classifier that `to_dict` described."""
        record: SavedClassifier = cls._format.unseal(saved)
        classifier = cls(**record.settings.model_dump())
        classifier.classes_ = np.array(record.classes)
        classifier.vectorizer_ = record.vectorizer(classifier._terms())
        classifier.weights_ = record.weights
        return classifier

    def _terms(self) -> Terms:
        return Terms(self.root, self.ngrams, self.drop_stop_words, self.negation)

    def _coded(self, labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """A number for each label, and the classes in the order of those numbers."""
        codes, classes = pd.factorize(labels.mask(labels == ""), sort=True)
        return codes, classes.to_numpy(str)

    def _regress(self, matrix: spmatrix, codes: np.ndarray) -> np.ndarray:
        """The weights, (classes, 1 + terms)."""
        # Stretching the inputs by sqrt(C) divides the default penalty by C. scikit-learn's own keyword for
        # that differs between its versions.
        stretch = np.sqrt(self.C)
        model = LogisticRegression(class_weight="balanced", max_iter=MAX_ITERATIONS)
        with threadpool_limits(1):  # threads change the order of sums, and so the last bits
            if UNLABELLED in codes:
                teacher = SelfTrainingClassifier(model, threshold=self.confidence)
                model = cast(LogisticRegression, teacher.fit(matrix * stretch, codes).estimator_)
            else:
                model.fit(matrix * stretch, codes)
        weights = np.column_stack([model.intercept_, model.coef_ * stretch])
        if len(weights) == 1:  # of two labels, scikit-learn leaves out the first one's row, which is zero
            return np.vstack([np.zeros_like(weights), weights])
        return weights
