"""From English sentences to terms, and from terms to bag-of-words and TF-IDF tables."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer

Root = Literal["word", "stem", "lemma"]
NEGATED = "not_"
NEGATION_REACH = 3
"""How many words a negation covers: enough for "not expected to improve"."""
LONGEST_NGRAM = 5
"""Longer runs of words almost never repeat, and only add columns."""
REMEMBERED_STEMS = 100_000
"""More than the vocabulary of years of headlines. Stemming is slow, and words repeat."""
NEGATIONS = frozenset({"no", "not", "never", "none", "neither", "nor", "without", "cannot", "hardly"})
DIRECTIONS = frozenset({"up", "down", "above", "below", "over", "under", "more", "less", "top", "bottom"})
STOP_WORDS = ENGLISH_STOP_WORDS - NEGATIONS - DIRECTIONS - {"interest", "bill"}  # these matter in finance

_WORD = re.compile(
    r"""
    n't                       # the end of "didn't"
    | [^\W\d_]+?(?=n't)       # its start
    | (?<!\w')[^\W\d_]{2,}    # two or more letters, unless they end a word such as "we've"
    """,
    re.VERBOSE,
)
_CLAUSE_END = re.compile(r"[,;:.!?](?!\d)|\bbut\b", re.IGNORECASE)  # but not the mark in 1.5 or 1,000


def tokenize(text: str) -> list[str]:
    """Lower-case words, without numbers, single letters or punctuation. "Didn't" is "did", "not"."""
    plain = text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    plain = plain.replace("won't", "will not").replace("can't", "can not")
    return ["not" if word == "n't" else word for word in _WORD.findall(plain)]


@lru_cache(maxsize=REMEMBERED_STEMS)
def stem(word: str) -> str:
    """The Snowball stem: "rallies" gives "ralli"."""
    from snowballstemmer import stemmer

    return stemmer("english").stemWord(word)


def lemma(word: str) -> str:
    """The dictionary form: "sank" gives "sink"."""
    from simplemma import lemmatize

    return lemmatize(word, lang="en").lower()


ROOTS = {"word": str, "stem": stem, "lemma": lemma}


@dataclass(frozen=True)
class Terms:
    """Call it on a text for the list of its terms. It serves as a scikit-learn `analyzer`.

    Attributes:
        root: reduces each word to its `"stem"` or `"lemma"`.
        ngrams: the longest run of words that makes a term.
        drop_stop_words: leaves out words such as "the", but keeps negations and directions.
        negation: the three words after "not", "no" and the like, up to the end of the clause, gain the
            prefix `not_`.
    """

    root: Root = "word"
    ngrams: int = 1
    drop_stop_words: bool = False
    negation: bool = True

    def __post_init__(self) -> None:
        if self.root not in ROOTS:
            raise ValueError(f"root must be 'word', 'stem' or 'lemma', not {self.root!r}")
        if self.ngrams not in range(1, LONGEST_NGRAM + 1):
            raise ValueError(f"ngrams must be from 1 to {LONGEST_NGRAM}, not {self.ngrams!r}")

    def __call__(self, text: str) -> list[str]:
        words = [word for clause in _CLAUSE_END.split(text) for word in self._words(clause)]
        terms = []
        for size in range(1, self.ngrams + 1):
            terms += [" ".join(words[start : start + size]) for start in range(len(words) - size + 1)]
        return terms

    def _words(self, clause: str) -> Iterable[str]:
        negated_until = -1
        for place, word in enumerate(tokenize(clause)):
            if self.negation and word in NEGATIONS:
                negated_until = place + NEGATION_REACH
            elif not (self.drop_stop_words and word in STOP_WORDS):
                root = ROOTS[self.root](word)
                yield NEGATED + root if place <= negated_until else root


def as_texts(texts: Iterable[object]) -> pd.Series:
    """A Series of strings, in which a missing text is empty."""
    if isinstance(texts, str | pd.DataFrame):
        raise ValueError("pass a list or one column of texts")
    column = texts if isinstance(texts, pd.Series) else pd.Series(list(texts), dtype=object)
    return column.astype("string").fillna("")


def bag_of_words(texts: Iterable[str], terms: Terms | None = None) -> pd.DataFrame:
    """How often each term (column) occurs in each text (row), as a sparse table."""
    return _table(CountVectorizer, texts, terms)


def tf_idf(texts: Iterable[str], terms: Terms | None = None) -> pd.DataFrame:
    """Counts times `1 + log((1 + texts) / (1 + texts with the term))`, each row scaled to length one."""
    return _table(TfidfVectorizer, texts, terms)


def _table(kind: type[CountVectorizer], texts: Iterable[str], terms: Terms | None) -> pd.DataFrame:
    column = as_texts(texts)
    vectorizer = kind().set_params(analyzer=terms or Terms())
    matrix = vectorizer.fit_transform(column)
    table = pd.DataFrame.sparse.from_spmatrix(matrix, column.index, vectorizer.get_feature_names_out())
    return table.fillna(0)
