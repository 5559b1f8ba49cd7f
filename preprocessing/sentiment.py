"""The tone of a text, from lists of positive and negative words."""

import tomllib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from .clock import DAY, times_of
from .joining import join_known
from .saved import seal, strings, unseal
from .text import NEGATED, Root, Terms, as_texts

LABELS = ("negative", "neutral", "positive")


class SentimentDictionary:
    """Scores a text as (positive - negative) / (positive + negative) word counts, and 0 with neither.

    A negated positive word counts as negative ("did not improve"). A negated negative word counts for
    neither side, since "not dropped" is hardly good news.
    """

    def __init__(self, positive: Iterable[str], negative: Iterable[str], root: Root = "word") -> None:
        self.positive, self.negative = (sorted({w.lower() for w in side}) for side in (positive, negative))
        if not (self.positive and self.negative):
            raise ValueError("a dictionary needs both positive and negative words")
        self.terms = Terms(root)
        # An entry that is not one plain word, such as "2-for-1", could never match as a whole.
        good, bad = (
            {found[0] for found in map(self.terms, side) if len(found) == 1}
            for side in (self.positive, self.negative)
        )
        good, bad = good - bad, bad - good
        self._tones = dict.fromkeys(good, 1) | dict.fromkeys(bad | {NEGATED + term for term in good}, -1)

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
            word, *sides = (table.rename(columns=str.lower)[name] for name in wanted)
            positive, negative = (word[pd.to_numeric(side) > 0].astype(str) for side in sides)
        except (OSError, KeyError, ValueError) as error:
            raise ValueError(
                f"{path} must be a CSV with the columns Word, Positive and Negative ({error})"
            ) from None
        return cls(positive, negative, root)

    def tone(self, texts: Iterable[str]) -> pd.Series:
        """From -1 to 1 for each text."""
        column = as_texts(texts)
        found = ([self._tones[term] for term in self.terms(text) if term in self._tones] for text in column)
        return tones([sum(f) / max(len(f), 1) for f in found], column)

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """`"negative"`, `"neutral"` or `"positive"`, by the sign of the tone."""
        return np.array(LABELS)[np.sign(self.tone(texts).to_numpy()).astype(int) + 1]

    def to_dict(self) -> dict[str, Any]:
        return seal(
            "SentimentDictionary", positive=self.positive, negative=self.negative, root=self.terms.root
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        with unseal("SentimentDictionary", saved):
            return cls(strings(saved, "positive"), strings(saved, "negative"), saved["root"])


def recent_tone(bars: pd.DataFrame, tone: pd.Series, days: float = 5) -> pd.Series:
    """The mean `tone` of the headlines that became known in the `days` up to each bar's end; 0 with none.

    `tone` is indexed by the headlines' times. One with a date and no time may describe that day's move, so it
    becomes known when the day is over.
    """
    if not days > 0:
        raise ValueError(f"days must be positive, not {days}")
    stamps = times_of(tone, "tone")
    arrivals = stamps + pd.to_timedelta((stamps == stamps.normalize()).astype(int), unit="D")
    totals = tone.set_axis(arrivals).groupby(level=0).agg(["sum", "count"]).cumsum()
    totals.attrs = tone.attrs
    now, before = (join_known(bars, totals, known="stamp", lag=DAY * age).fillna(0) for age in (0, days))
    recent = now - before
    return (recent["sum"] / recent["count"].clip(lower=1)).rename("sentiment")


def tones(values: Any, texts: pd.Series) -> pd.Series:
    """`values` on the index of `texts`, keeping the note of its time zone that `join_known` checks."""
    series = pd.Series(values, texts.index, dtype=float, name="tone")
    series.attrs = texts.attrs
    return series
