from itertools import product

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from qdesk.unsupervised import KMeans, choose_k, choosing, profiles, score_clusters, transitions

METRICS = ["euclidean", "manhattan"]
CENTRES = np.array([[-6.0, 0.0], [0.0, 9.0], [6.0, 0.0]])


def blobs(rows):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=rows)
    return CENTRES[labels] + rng.normal(0, 0.5, (rows, 2)), labels


@pytest.mark.parametrize("metric", METRICS)
def test_finds_the_best_of_all_partitions(metric):
    rows = np.random.default_rng(3).standard_t(3, (9, 2))

    def spread(part):
        if metric == "euclidean":
            return np.sum((part - part.mean(axis=0)) ** 2)
        return np.sum(np.abs(part - np.median(part, axis=0)))

    sides = (np.array(side) for side in product([False, True], repeat=9) if 0 < sum(side) < 9)
    best = min(spread(rows[side]) + spread(rows[~side]) for side in sides)
    assert KMeans(2, metric=metric).fit(rows).inertia_ == pytest.approx(best)


def test_the_metric_decides_the_nearest_centre():
    centres, point = [[0.0, 5.0], [3.0, 3.0]], [[0.0, 0.0]]  # 5 and 4.24 away; 5 and 6 by the block
    assert [KMeans(2, metric=metric).fit(centres).predict(point)[0] for metric in METRICS] == [1, 0]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("rows", "seed"), [(300, 0), (300, 1), (300, 2), (12_000, 0)])
def test_clusters_are_numbered_by_their_centres(metric, rows, seed):
    table, labels = blobs(rows)
    model = KMeans(3, metric=metric, n_init=5, random_state=seed).fit(table)
    assert (model.labels_ == labels).all()
    middle = np.mean if metric == "euclidean" else np.median
    assert model.cluster_centers_[1] == pytest.approx(middle(table[labels == 1], axis=0))


def test_threads_change_no_bit():
    table = np.random.default_rng(0).normal(size=(3000, 3))
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(KMeans(4, n_init=3).fit(table).cluster_centers_.tobytes())
    assert found[0] == found[1]


@pytest.mark.parametrize("metric", METRICS)
def test_both_criteria_count_the_blobs(metric):
    scores = score_clusters(blobs(150)[0], 6, metric=metric)
    assert choose_k(scores, "elbow") == choose_k(scores, "silhouette") == 3


def test_the_silhouette_of_two_pairs():
    scores = score_clusters([[0.0], [1.0], [10.0], [11.0]])
    assert scores.loc[2, "silhouette"] == pytest.approx((9.5 / 10.5 + 8.5 / 9.5) / 2)
    assert list(scores["inertia"]) == pytest.approx([101, 1, 0.5])


def test_the_silhouette_sees_a_bounded_sample(monkeypatch):
    seen = []
    monkeypatch.setattr(choosing, "silhouette_score", lambda rows, *_, **__: seen.append(len(rows)))
    score_clusters(blobs(50_000)[0], 3)
    assert seen == [2000, 2000]


def test_profiles_and_transitions():
    regimes = [0, 0, 0, 1, 1, 0]
    table = profiles(pd.DataFrame({"volatility": [1.0, 2, 3, 10, 20, 2]}), regimes)
    assert table.to_numpy() == pytest.approx(np.array([[4 / 6, 2], [2 / 6, 15]]))
    assert transitions(regimes).to_numpy() == pytest.approx(np.array([[2 / 3, 1 / 3], [1 / 2, 1 / 2]]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"n_clusters": 9}, "fewer"),
        ({"n_clusters": 3}, "too few rows differ"),
        ({"n_clusters": 3, "metric": "manhattan"}, "too few rows differ"),
        ({"n_init": 0}, "n_init"),
        ({"metric": "cosine"}, "metric"),
    ],
)
def test_refuses_what_cannot_be_clustered(settings, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**settings).fit([[0.0], [0.0], [1.0], [1.0]])
