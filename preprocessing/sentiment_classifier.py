"""The tone of a text, learned from labelled or partly labelled examples."""

from collections.abc import Iterable
from typing import Literal, Self, cast

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy.sparse import spmatrix
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier
from threadpoolctl import threadpool_limits

from ..storage.arrays import Matrix, Vector
from ..storage.envelope import Document, Format, Record
from .sentiment import LABELS, tones
from .text import LONGEST_NGRAM, Root, Terms, as_texts

UNLABELLED = -1
"""scikit-learn's code for a missing label. The others' codes are their places in `LABELS`."""
NEUTRAL = LABELS.index("neutral")
"""A label's code less this is its tone."""
CODES = {
    "": UNLABELLED,
    **dict.fromkeys(["negative", "-1", "-1.0"], LABELS.index("negative")),
    **dict.fromkeys(["neutral", "0", "0.0"], NEUTRAL),
    **dict.fromkeys(["positive", "1", "1.0"], LABELS.index("positive")),
}
MAX_ITERATIONS = 1000
"""A weak penalty on thousands of terms needs more than scikit-learn's hundred."""


class _Settings(Record):
    root: Root
    ngrams: int = Field(ge=1, le=LONGEST_NGRAM)
    drop_stop_words: bool
    negation: bool
    C: float
    confidence: float


class _Saved(Record):
    settings: _Settings
    classes: list[Literal["negative", "neutral", "positive", -1, 0, 1]]
    terms: list[str]
    idf: Vector  # (terms,)
    weights: Matrix  # (classes, 1 + terms), with the intercept first

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        terms = len(self.terms)
        if len(set(self.terms)) != terms:
            raise ValueError("it repeats a term")
        if len(self.idf) != terms or self.weights.shape != (len(self.classes), 1 + terms):
            raise ValueError("its weights do not match its classes and terms")
        return self


_FORMAT = Format("qdesk.SentimentClassifier", _Saved)


class SentimentClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on the TF-IDF of a text's terms.

    Args:
        root, ngrams, drop_stop_words, negation: as in `Terms`.
        C: the inverse of the penalty on the weights.
        confidence: a text whose label is missing joins the training set once the model gives it a label with
            this chance (self-training).
    """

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
            y: `"negative"`, `"neutral"` and `"positive"`, or -1, 0 and 1; None or NaN where unknown.
        """
        if not 0 < self.C < np.inf:
            raise ValueError(f"C must be positive and finite, not {self.C!r}")
        labels = as_texts(y).str.strip().str.lower()
        if strange := sorted(set(labels) - set(CODES)):
            raise ValueError(
                f"labels are negative, neutral and positive, or -1, 0 and 1, not {strange[0]!r:.40}"
            )
        codes = np.array([CODES[label] for label in labels])
        present = np.setdiff1d(codes, UNLABELLED)
        if len(present) < 2:
            raise ValueError("the classifier needs examples of at least two different labels")
        self.classes_ = np.array(LABELS)[present] if labels.isin(LABELS).any() else present - NEUTRAL
        self.vectorizer_ = self._vectorizer()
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

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Each text's likeliest label, spelled as in training."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def tone(self, texts: Iterable[str]) -> pd.Series:
        """From -1 to 1 for each text: the chance that it is positive less the chance that it is negative."""
        column = as_texts(texts)
        class_tones = np.array([CODES[str(label)] - NEUTRAL for label in self.classes_])
        return tones((self.predict_proba(column) * class_tones).sum(axis=1), column)

    def to_dict(self) -> Document:
        """The settings and the fit, as JSON values."""
        saved = _Saved(
            settings=_Settings(**self.get_params()),
            classes=self.classes_.tolist(),
            terms=self.vectorizer_.get_feature_names_out().tolist(),
            idf=np.asarray(self.vectorizer_.idf_, float),
            weights=self.weights_,
        )
        return _FORMAT.seal(saved)

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        """The classifier that `to_dict` described."""
        record = _FORMAT.unseal(saved)
        classifier = cls(**record.settings.model_dump())
        classifier.classes_ = np.array(record.classes)
        classifier.vectorizer_ = classifier._vectorizer().set_params(vocabulary=record.terms)
        classifier.vectorizer_.idf_ = record.idf
        classifier.weights_ = record.weights
        return classifier

    def _vectorizer(self) -> TfidfVectorizer:
        terms = Terms(self.root, self.ngrams, self.drop_stop_words, self.negation)
        return TfidfVectorizer(sublinear_tf=True).set_params(analyzer=terms)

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
