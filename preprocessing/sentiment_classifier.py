"""The tone of a text, learned from labelled or partly labelled examples."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier
from threadpoolctl import threadpool_limits

from .saved import numbers, seal, strings, unseal
from .sentiment import LABELS, tones
from .text import Root, Terms, as_texts

UNLABELLED = -1
CODES = {"": UNLABELLED} | {
    spelling: code
    for code, label in enumerate(LABELS)
    for spelling in (label, f"{code - 1}", f"{code - 1}.0")
}


class SentimentClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on the TF-IDF of a text's terms. The first four settings are those of `Terms`.

    Labels are `"negative"`, `"neutral"` and `"positive"`, or -1, 0 and 1. A text whose label is missing joins
    the training set once the model gives it a label with chance `confidence` (self-training).
    `C` is the inverse of the penalty on the weights.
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

    def fit(self, X: Iterable[str], y: Iterable[Any]) -> Self:
        labels = as_texts(y).str.strip().str.lower()
        if strange := sorted(set(labels) - set(CODES)):
            raise ValueError(
                f"labels are negative, neutral and positive, or -1, 0 and 1, not {strange[0]!r:.40}"
            )
        codes = np.array([CODES[label] for label in labels])
        self._codes = np.setdiff1d(codes, UNLABELLED)
        if len(self._codes) < 2:
            raise ValueError("the classifier needs examples of at least two different labels")
        self.vectorizer_ = self._vectorizer()
        matrix = self.vectorizer_.fit_transform(as_texts(X))
        model: Any = LogisticRegression(C=self.C, class_weight="balanced", max_iter=1000)
        with threadpool_limits(1):
            if UNLABELLED in codes:
                model = SelfTrainingClassifier(model, threshold=self.confidence).fit(matrix, codes).estimator_
            else:
                model.fit(matrix, codes)
        self.weights_ = np.column_stack([model.intercept_, model.coef_])
        if len(self._codes) == 2:  # scikit-learn leaves out the first label's row, which is zero
            self.weights_ = np.vstack([np.zeros_like(self.weights_), self.weights_])
        self.classes_ = np.array(LABELS)[self._codes] if labels.isin(LABELS).any() else self._codes - 1
        return self

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """The chance of each of `classes_`, (texts, classes)."""
        texts = as_texts(X)
        if texts.empty:
            return np.empty((0, len(self.classes_)))
        return softmax(
            self.vectorizer_.transform(texts) @ self.weights_[:, 1:].T + self.weights_[:, 0], axis=1
        )

    def predict(self, X: Iterable[str]) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def tone(self, texts: Iterable[str]) -> pd.Series:
        """From -1 to 1 for each text: the chance that it is positive less the chance that it is negative."""
        column = as_texts(texts)
        return tones((self.predict_proba(column) * (self._codes - 1)).sum(axis=1), column)

    def to_dict(self) -> dict[str, Any]:
        return seal(
            "SentimentClassifier",
            settings=self.get_params(),
            classes=self.classes_,
            terms=self.vectorizer_.get_feature_names_out(),
            idf=self.vectorizer_.idf_,
            weights=self.weights_,
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        with unseal("SentimentClassifier", saved):
            self = cls(**saved["settings"])
            self.classes_ = np.array(saved["classes"])
            self._codes = np.array([CODES[str(label)] for label in saved["classes"]])
            self.vectorizer_ = self._vectorizer().set_params(vocabulary=strings(saved, "terms"))
            self.vectorizer_.idf_ = numbers(saved, "idf", len(saved["terms"]))
            self.weights_ = numbers(saved, "weights", len(self.classes_), len(saved["terms"]) + 1)
        return self

    def _vectorizer(self) -> TfidfVectorizer:
        terms = Terms(self.root, self.ngrams, self.drop_stop_words, self.negation)
        return TfidfVectorizer(sublinear_tf=True).set_params(analyzer=terms)
