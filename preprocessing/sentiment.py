"""The tone of a text, from lists of positive and negative words."""

import tomllib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from ..storage.envelope import Document, Format, Record
from .clock import DAY, times_of
from .joining import join_known
from .text import NEGATED, Root, Terms, as_texts

LABELS = ("negative", "neutral", "positive")
"""In the order of their tones: -1, 0 and 1."""


class _Saved(Record):
    positive: list[str] = Field(min_length=1)
    negative: list[str] = Field(min_length=1)
    root: Root


_FORMAT = Format("qdesk.SentimentDictionary", _Saved)


class SentimentDictionary:
    """Scores a text as (positive - negative) / (positive + negative) word counts, and 0 with neither.

    A negated positive word counts as negative ("did not improve"). A negated negative word counts for
    neither side, since "not dropped" is hardly good news.

    Args:
        positive, negative: the words of each side, in any case. A word on both counts for neither.
        root: whether words are matched as they are, or by their `"stem"` or `"lemma"`.
    """

    def __init__(self, positive: Iterable[str], negative: Iterable[str], root: Root = "word") -> None:
        self.positive = sorted({word.lower() for word in positive})
        self.negative = sorted({word.lower() for word in negative})
        if not (self.positive and self.negative):
            raise ValueError("a dictionary needs both positive and negative words")
        self.terms = Terms(root)
        positive_terms = self._single_terms(self.positive)
        negative_terms = self._single_terms(self.negative)
        good = positive_terms - negative_terms
        bad = (negative_terms - positive_terms) | {NEGATED + term for term in good}
        self._tones = dict.fromkeys(good, 1) | dict.fromkeys(bad, -1)

    @classmethod
    def built_in(cls, root: Root = "word") -> Self:
        """A small, model-labelled list of words in market news."""
        lists = tomllib.loads(Path(__file__).with_name("sentiment_words.toml").read_text(encoding="utf-8"))
        return cls(lists["positive"].split(), lists["negative"].split(), root)

    @classmethod
    def loughran_mcdonald(cls, path: str | PathLike[str], root: Root = "word") -> Self:
        """Your copy of the Loughran-McDonald master dictionary, or any CSV with its three columns.

        A `Positive` or `Negative` cell holds the year when the `Word` joined that list, or minus the year
        when it left.
        """
        wanted = ("word", "positive", "negative")
        try:
            table = pd.read_csv(path, usecols=lambda name: str(name).lower() in wanted, keep_default_na=False)
            table = table.rename(columns=str.lower)
            words = table["word"].astype(str)
            positive = words[pd.to_numeric(table["positive"]) > 0]
            negative = words[pd.to_numeric(table["negative"]) > 0]
        except (OSError, KeyError, ValueError) as error:
            raise ValueError(
                f"{path} must be a CSV with the columns Word, Positive and Negative ({error})"
            ) from None
        return cls(positive, negative, root)

    def tone(self, texts: Iterable[str]) -> pd.Series:
        """From -1 to 1 for each text."""
        column = as_texts(texts)
        return tones([self._tone_of(text) for text in column], column)

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """`"negative"`, `"neutral"` or `"positive"`, by the sign of the tone."""
        return np.array(LABELS)[np.sign(self.tone(texts).to_numpy()).astype(int) + 1]

    def to_dict(self) -> Document:
        """The words and the setting, as JSON values."""
        return _FORMAT.seal(_Saved(positive=self.positive, negative=self.negative, root=self.terms.root))

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        """The dictionary that `to_dict` described."""
        record = _FORMAT.unseal(saved)
        return cls(record.positive, record.negative, record.root)

    def _single_terms(self, words: Iterable[str]) -> set[str]:
        """An entry that is not one plain word, such as "2-for-1", could never match as a whole."""
        return {found[0] for found in map(self.terms, words) if len(found) == 1}

    def _tone_of(self, text: str) -> float:
        found = [self._tones[term] for term in self.terms(text) if term in self._tones]
        return sum(found) / len(found) if found else 0.0


def recent_tone(bars: pd.DataFrame, tone: pd.Series, days: float = 5) -> pd.Series:
    """The mean `tone` of the headlines that became known in the `days` up to each bar's end; 0 with none.

    Args:
        bars: indexed by time.
        tone: indexed by the headlines' times. One with a date and no time may describe that day's move, so it
            becomes known when the day is over.
        days: calendar days, which need not be whole.
    """
    if not days > 0:
        raise ValueError(f"days must be positive, not {days}")
    stamps = times_of(tone, "tone")
    has_time = stamps != stamps.normalize()
    arrivals = stamps.where(has_time, stamps + DAY)
    totals = tone.set_axis(arrivals).groupby(level=0).agg(["sum", "count"]).cumsum()
    totals.attrs = tone.attrs
    now = join_known(bars, totals, known="stamp").fillna(0)
    before = join_known(bars, totals, known="stamp", lag=DAY * days).fillna(0)
    recent = now - before
    return (recent["sum"] / recent["count"].clip(lower=1)).rename("sentiment")


def tones(values: ArrayLike, texts: pd.Series) -> pd.Series:
    """`values` on the index of `texts`, keeping the note of its time zone that `join_known` checks."""
    series = pd.Series(np.asarray(values, float), texts.index, name="tone")
    series.attrs = texts.attrs
    return series
