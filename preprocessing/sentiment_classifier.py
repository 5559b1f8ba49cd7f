"""The tone of a text, learned from labelled or partly labelled examples."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from ..storage.envelope import Format
from .sentiment import LABELS, tones
from .text import as_texts
from .text_classifier import UNLABELLED, SavedClassifier, TextClassifier

NEUTRAL = LABELS.index("neutral")
"""A label's code is its place in `LABELS`, and that less this is its tone."""
CODES = {
    "": UNLABELLED,
    **dict.fromkeys(["negative", "-1", "-1.0"], LABELS.index("negative")),
    **dict.fromkeys(["neutral", "0", "0.0"], NEUTRAL),
    **dict.fromkeys(["positive", "1", "1.0"], LABELS.index("positive")),
}


class _Saved(SavedClassifier):
    classes: list[Literal["negative", "neutral", "positive", -1, 0, 1]]  # pyright: ignore[reportIncompatibleVariableOverride]


class SentimentClassifier(TextClassifier):
    """A `TextClassifier` whose labels are `"negative"`, `"neutral"` and `"positive"`, or -1, 0 and 1."""

    _format = Format("qdesk.SentimentClassifier", _Saved)

    def tone(self, texts: Iterable[str]) -> pd.Series:
        """From -1 to 1 for each text: the chance that it is positive less the chance that it is negative."""
        column = as_texts(texts)
        class_tones = np.array([CODES[str(label)] - NEUTRAL for label in self.classes_])
        return tones((self.predict_proba(column) * class_tones).sum(axis=1), column)

    def _coded(self, labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        if strange := sorted(set(labels) - set(CODES)):
            raise ValueError(
                f"labels are negative, neutral and positive, or -1, 0 and 1, not {strange[0]!r:.40}"
            )
        codes = np.array([CODES[label] for label in labels])
        present = np.setdiff1d(codes, UNLABELLED)
        return codes, np.array(LABELS)[present] if labels.isin(LABELS).any() else present - NEUTRAL
