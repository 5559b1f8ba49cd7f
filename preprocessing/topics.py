"""Topics, found without labels as the non-negative factors of texts' TF-IDF."""

import warnings
from collections.abc import Iterable
from typing import Self

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from ..storage.envelope import Document, Format
from .text import Root, Terms, as_texts
from .vocabulary import SavedWeights, new_vectorizer

MOST_TERMS = 10_000
"""The commonest. Rarer ones make no topic."""


class _Saved(SavedWeights):
    root: Root


_FORMAT = Format("qdesk.Topics", _Saved)


class Topics:
    """`count` topics, each a set of weights on words. `root` is as in `Terms`."""

    def __init__(self, count: int = 5, root: Root = "word") -> None:
        self.count = count
        self.terms = Terms(root, drop_stop_words=True, negation=False)

    def fit(self, texts: Iterable[str]) -> Self:
        """Find the topics of some texts."""
        column = as_texts(texts)
        if column.nunique() < self.count:
            raise ValueError(f"{self.count} topics need as many different texts, not {column.nunique()}")
        self.vectorizer_ = new_vectorizer(self.terms).set_params(max_features=MOST_TERMS)
        matrix = self.vectorizer_.fit_transform(column)
        # Threads change the last bits. A factorisation that is still creeping serves as well as any.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = NMF(random_state=0).set_params(n_components=self.count).fit(matrix)
        self.weights_ = np.asarray(normalize(model.components_))
        return self

    def transform(self, texts: Iterable[str]) -> np.ndarray:
        """The loadings, `(texts, count)`: each text's cosine with each topic, which no other text moves."""
        return self.vectorizer_.transform(as_texts(texts)) @ self.weights_.T

    def words(self, count: int = 5) -> list[list[str]]:
        """The heaviest words of each topic."""
        heaviest = np.argsort(-self.weights_, kind="stable")[:, :count]
        return self.vectorizer_.get_feature_names_out()[heaviest].tolist()

    def to_dict(self) -> Document:
        """The fit, as JSON values."""
        fields = SavedWeights.fields_of(self.vectorizer_)
        return _FORMAT.seal(_Saved(root=self.terms.root, weights=self.weights_, **fields))

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        """The topics that `to_dict` described."""
        record = _FORMAT.unseal(saved)
        topics = cls(len(record.weights), record.root)
        topics.vectorizer_ = record.vectorizer(topics.terms)
        topics.weights_ = record.weights
        return topics
