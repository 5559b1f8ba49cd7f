import numpy as np
import pandas as pd
import pytest

from qdesk.preprocessing.text import Terms, bag_of_words, tf_idf, tokenize


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Acme's profit ROSE 3.5% in Q2", ["acme", "profit", "rose", "in"]),
        ("It didn\u2019t, can't and won't", ["it", "did", "not", "can", "not", "and", "will", "not"]),
        ("We'll see a 'rally' at Nestlé", ["we", "see", "rally", "at", "nestlé"]),
        ("", []),
    ],
)
def test_tokens(text, words):
    assert tokenize(text) == words


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (Terms("stem"), "rallies falling", ["ralli", "fall"]),
        (Terms("lemma"), "rallies sank", ["rally", "sink"]),
        (Terms(drop_stop_words=True), "the shares are down", ["shares", "down"]),
        (Terms(ngrams=2), "net sales rose", ["net", "sales", "rose", "net sales", "sales rose"]),
        (Terms(), "no big new deal yet", ["not_big", "not_new", "not_deal", "yet"]),
        (Terms(), "not good, cheap", ["not_good", "cheap"]),
        (Terms(), "not big but good", ["not_big", "good"]),
        (Terms(drop_stop_words=True), "is not a gain", ["not_gain"]),
        (Terms(negation=False, drop_stop_words=True), "is not good", ["not", "good"]),
    ],
)
def test_terms(terms, text, expected):
    assert terms(text) == expected


def test_bag_of_words_keeps_the_index_and_takes_a_missing_text():
    counts = bag_of_words(pd.Series(["buy buy sell", None], index=["x", "y"])).sparse.to_dense()
    assert counts.to_dict("index") == {"x": {"buy": 2, "sell": 1}, "y": {"buy": 0, "sell": 0}}


def test_tf_idf_follows_its_formula():
    weights = np.array([2 * (1 + np.log(3 / 2)), 1])
    expected = np.array([weights / np.linalg.norm(weights), [0, 1]])
    assert tf_idf(["buy buy sell", "sell"]).sparse.to_dense().to_numpy() == pytest.approx(expected)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="root"):
        Terms("twig")
    with pytest.raises(ValueError, match="ngrams"):
        Terms(ngrams=0)
    with pytest.raises(ValueError, match="list"):
        bag_of_words("one sentence")
