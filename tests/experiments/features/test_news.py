import json
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.feature_extraction.text import HashingVectorizer

from qdesk.experiments import read_config
from qdesk.experiments.data.dataset import DataConfig, load_dataset
from qdesk.experiments.features import FeatureConfig, FittedFeatures
from qdesk.experiments.features.fitted import fit_features
from qdesk.preprocessing import Embeddings, TextClassifier, Topics, embeddings

WORDS = {
    "Legal": ["court", "lawsuit", "judge", "fine", "regulator"],
    "Deals": ["merger", "takeover", "bid", "stake", "acquire"],
    "Earnings": ["profit", "revenue", "quarter", "dividend", "margin"],
}
DAYS = pd.bdate_range("2010-01-04", periods=240, name="date")
SETTINGS = {"topics": 3, "categories": True, "embeddings": "bag", "embedding_components": 2}


def headlines(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(list(WORDS), len(DAYS))
    texts = [" ".join(rng.choice(WORDS[kind], 4)) for kind in kinds]
    return pd.DataFrame({"headline": texts, "category": kinds}, DAYS)


@pytest.fixture
def bag_encoder(monkeypatch):
    """Stands in for a transformer, which is too heavy for these tests."""

    def load(model):
        return lambda texts: HashingVectorizer(n_features=60 + len(model)).transform(texts).toarray()

    monkeypatch.setattr(embeddings, "load_encoder", load)


@pytest.fixture
def load(tmp_path, write_prices, bag_encoder):
    prices = write_prices(tmp_path / "prices.csv", rows=len(DAYS))

    def load(news):
        news.to_csv(tmp_path / "news.csv")
        path = str(tmp_path / "news.csv")
        return load_dataset(DataConfig(file=str(prices), news=path, labelled=path))

    return load


def fit(dataset):
    return fit_features(FeatureConfig(**SETTINGS, sentiment_days=1), dataset, *dataset.spans[:2])


def test_topics_are_the_planted_ones():
    topics = Topics(3).fit(headlines(0)["headline"])
    assert sorted(map(sorted, topics.words())) == sorted(map(sorted, WORDS.values()))
    (loadings,) = topics.transform(["The judge and the court"])
    assert "judge" in topics.words()[loadings.argmax()]
    assert np.sort(loadings)[:2] == pytest.approx(0, abs=0.01)


def test_any_labels_are_learned_whatever_their_case_and_some_may_be_missing():
    news = headlines(0)
    labels = [*news["category"][:50], *news["category"][50:100].str.upper(), *[None] * 140]
    model = TextClassifier().fit(news["headline"], labels)
    assert model.predict(["a lawsuit", "takeover bid", "profit"]).tolist() == ["legal", "deals", "earnings"]
    with pytest.raises(ValueError, match="240 different labels are past the limit"):
        TextClassifier().fit(news["headline"], range(240))


def test_a_day_of_one_kind_of_news_raises_its_column_the_next_day(load):
    news = headlines(0)
    dataset = load(news)
    fitted = fit(dataset)
    features = fitted.transform(dataset)
    names = ["topic1", "topic2", "topic3", "news_deals", "news_earnings", "news_legal"]
    assert fitted.signals == list(features.columns[4:]) == [*names, "embedding1", "embedding2"]
    midweek = DAYS.day_of_week > 0
    assert (features["news_legal"] > 0)[midweek].equals((news["category"].shift() == "Legal")[midweek])
    assert features[fitted.signals][~midweek].abs().max(axis=None) < 1e-9  # nothing comes out on Sundays
    assert features[fitted.signals][midweek].std().between(0.7, 1.3).all()


def test_later_headlines_change_neither_the_fit_nor_an_earlier_row(load):
    dataset = load(headlines(0))
    fitted = fit(dataset)
    last = dataset.spans[0].stop - 1
    other = load(pd.concat([headlines(0)[:last], headlines(1)[last:].replace("merger", "spin", regex=True)]))
    assert fit(other).to_dict() == fitted.to_dict()
    reopened = FittedFeatures.from_dict(json.loads(json.dumps(fitted.to_dict())))
    assert_frame_equal(reopened.transform(other)[: last + 1], fitted.transform(dataset)[: last + 1])


def test_another_model_under_the_same_name_is_refused(bag_encoder):
    saved = Embeddings("bag", 2).fit(headlines(0)["headline"]).to_dict()
    with pytest.raises(ValueError, match="no longer the model"):
        Embeddings.from_dict(saved | {"model": "other bag"}).transform(["profit"])


def test_embeddings_name_their_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"pip install '\.\[embeddings\]'"):
        Embeddings(count=2).fit(headlines(0)["headline"])


def test_a_model_folder_is_found_beside_the_config(tmp_path):
    (tmp_path / "model").mkdir()
    for name, expected in (("model", str(tmp_path / "model")), ("owner/model", "owner/model")):
        (tmp_path / "run.toml").write_text(f'preset = "hedging-history"\nfeatures.embeddings = "{name}"')
        assert read_config(tmp_path / "run.toml").features.embeddings == expected
