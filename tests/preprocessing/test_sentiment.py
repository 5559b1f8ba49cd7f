import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

from qdesk.preprocessing.sentiment import SentimentDictionary, recent_tone
from qdesk.preprocessing.sentiment_classifier import SentimentClassifier

TEXTS = ["profit soared", "sales soared", "profit sank", "sales sank", "board met", "staff met"]
LABELS = ["positive", "positive", "negative", "negative", "neutral", "neutral"]


@pytest.fixture(scope="module")
def phrases(data):
    path = data / "PhraseBank_AllAgree.txt"
    return pd.read_csv(
        path, sep="@", names=["text", "label"], encoding="latin-1", quoting=3
    ).drop_duplicates()


def test_a_dictionary_counts_words_and_heeds_negation():
    words = SentimentDictionary(["GAIN", "good"], ["loss"])
    texts = ["A good gain, a loss", "no gain", "no loss", "no gain but good good good", "nothing", None]
    assert list(words.tone(texts)) == pytest.approx([1 / 3, -1, 0, 1 / 2, 0, 0])
    assert list(words.predict(texts[:3])) == ["positive", "negative", "neutral"]
    assert list(SentimentDictionary(["gain"], ["loss"], "stem").tone(["gaining", "losses"])) == [1, -1]


def test_the_built_in_list():
    words = SentimentDictionary.built_in()
    assert list(words.tone(["Stocks rally", "Stocks tumble as fears mount", "Fed meets"])) == [1, -1, 0]
    assert not set(words.positive) & set(words.negative)


def test_a_loughran_mcdonald_cell_holds_a_year(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("Word,Negative,Positive\nNULL,2009,0\nJOLLY,0,2011\nSTALE,-2020,0\nDESK,0,0\n")
    words = SentimentDictionary.loughran_mcdonald(path)
    assert (words.positive, words.negative) == (["jolly"], ["null"])
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="Word, Positive and Negative"):
        SentimentDictionary.loughran_mcdonald(path)


@pytest.mark.parametrize("labels", [LABELS, [1, 1, -1, -1, 0, 0], [1, 1, -1, -1]])
def test_a_classifier_learns_and_reloads(labels):
    model = SentimentClassifier().fit(TEXTS[: len(labels)], labels)
    loaded = SentimentClassifier.from_dict(json.loads(json.dumps(model.to_dict())))
    new = ["orders soared", "orders sank"]
    assert list(loaded.predict(new)) == [labels[0], labels[2]]
    assert list(np.sign(loaded.tone(new))) == [1, -1]
    assert loaded.tone(new).equals(model.tone(new))


def test_unlabelled_texts_teach_new_words():
    texts = [*TEXTS[:4], "soared zoomed", "sank cratered"]
    model = SentimentClassifier(confidence=0.6).fit(texts, [*LABELS[:4], None, np.nan])
    zoomed, cratered = model.tone(["zoomed", "cratered"])
    assert zoomed > 0.3
    assert cratered < -0.3


def test_bad_labels_and_damaged_models_are_refused():
    with pytest.raises(ValueError, match="'great'"):
        SentimentClassifier().fit(TEXTS[:2], ["great", "negative"])
    with pytest.raises(ValueError, match="two different labels"):
        SentimentClassifier().fit(TEXTS[:2], ["positive", None])
    with pytest.raises(ValueError, match="damaged"):
        SentimentClassifier.from_dict(SentimentClassifier().fit(TEXTS, LABELS).to_dict() | {"idf": [1.0]})


def test_phrasebank_classifier(phrases):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(SentimentClassifier(), phrases["text"], phrases["label"], cv=folds).mean() >= 0.88


def test_phrasebank_with_loughran_mcdonald(phrases, data):
    words = SentimentDictionary.loughran_mcdonald(data / "LM.csv")
    assert np.mean(words.predict(phrases["text"]) == phrases["label"]) >= 0.65


def tone_at(times, stamps, tones, days=5):
    bars = pd.DataFrame({"close": 1.0}, index=times)
    return recent_tone(bars, pd.Series(tones, pd.to_datetime(stamps, format="ISO8601"), dtype=float), days)


def test_a_headline_with_only_a_date_counts_from_the_next_bar_and_then_fades():
    days = pd.bdate_range("2021-03-01", "2021-03-08")
    tone = tone_at(days, ["2021-03-01", "2021-03-02", "2021-03-02", "2021-03-06"], [1, 0, -0.4, -1], days=2)
    assert list(tone) == pytest.approx([0, 1, 0.2, -0.2, 0, -1])


def test_a_timed_headline_counts_from_the_end_of_its_bar():
    bars = pd.date_range("2021-03-01 09:30", periods=4, freq="30min")
    assert list(tone_at(bars, ["2021-03-01 10:10", "2021-03-01"], [1, -1])) == [0, 1, 1, 1]
    days = pd.bdate_range("2021-03-01", periods=3)
    assert list(tone_at(days, ["2021-03-01 11:00", "2021-03-01 17:00"], [1, 0])) == [1, 0.5, 0.5]


@pytest.mark.parametrize("inverse_penalty", [0.5, 100])
def test_the_classifier_minimises_its_penalised_loss(inverse_penalty):
    """At the optimum, the weights are C times the errors' sum over the inputs, with classes balanced."""
    texts = ["profit rose", "profit fell", "sales rose", "sales fell", "sales flat", "profit flat"]
    labels = np.array([1, -1, 1, -1, 0, 0])
    model = SentimentClassifier(C=inverse_penalty).fit(texts, labels)
    errors = (labels[:, None] == model.classes_) - model.predict_proba(texts)
    expected = inverse_penalty * errors.T @ model.vectorizer_.transform(texts).toarray()
    assert model.weights_[:, 1:] == pytest.approx(expected, abs=0.01)
