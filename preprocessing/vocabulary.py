"""The fitted TF-IDF under a linear model of texts, and how the two are saved."""

from typing import Self

import numpy as np
from pydantic import model_validator
from sklearn.feature_extraction.text import TfidfVectorizer

from ..storage.arrays import Matrix, Vector
from ..storage.envelope import Document, Record
from .text import Terms


def new_vectorizer(terms: Terms) -> TfidfVectorizer:
    """One that damps a term's repeats."""
    return TfidfVectorizer(sublinear_tf=True).set_params(analyzer=terms)


class SavedWeights(Record):
    """A vectorizer's terms, with rows of weights whose last columns go with them."""

    terms: list[str]
    idf: Vector  # (terms,)
    weights: Matrix

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if len(set(self.terms)) != len(self.terms):
            raise ValueError("it repeats a term")
        if len(self.idf) != len(self.terms) or self.weights.shape != self.expected_shape():
            raise ValueError("its weights do not match its classes and terms")
        return self

    def expected_shape(self) -> tuple[int, int]:
        return len(self.weights), len(self.terms)

    @staticmethod
    def fields_of(vectorizer: TfidfVectorizer) -> Document:
        terms = vectorizer.get_feature_names_out().tolist()
        return {"terms": terms, "idf": np.asarray(vectorizer.idf_, float)}

    def vectorizer(self, terms: Terms) -> TfidfVectorizer:
        """The fitted vectorizer again, given how it found its terms."""
        vectorizer = new_vectorizer(terms).set_params(vocabulary=self.terms)
        vectorizer.idf_ = self.idf
        return vectorizer
