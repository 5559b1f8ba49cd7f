"""Choosing the number of clusters by the elbow or the silhouette."""

from typing import Literal

import numpy as np
import pandas as pd
from sklearn.metrics import silhouette_score

from .kmeans import RESTART_ROWS, KMeans, Metric
from .matrix import Table, as_matrix, sample_rows

Criterion = Literal["elbow", "silhouette"]
SILHOUETTE_ROWS = 2_000
"""The silhouette compares every pair of rows, so it is taken on a sample of this size."""
STARTS = 30
STARTS_ON_LONG_TABLES = 5
"""Each start costs more there, and starts differ less."""
WORST_SILHOUETTE = -1


def score_clusters(
    X: Table, max_clusters: int = 8, *, metric: Metric = "euclidean", seed: int = 0
) -> pd.DataFrame:
    """`inertia` and mean `silhouette` for K = 1 to `max_clusters`, indexed by K.

    A long table is fitted on a sample of fixed size, so the work is linear in the rows.

    Args:
        X: the rows to cluster, (rows, columns), already scaled.
        max_clusters: the largest K to try.
        metric: as in `KMeans`.
        seed: of the samples and the starts.
    """
    rows = as_matrix(KMeans(), X, fitting=True)
    sample = sample_rows(rows, RESTART_ROWS, seed)
    few = sample_rows(rows, SILHOUETTE_ROWS, seed)
    largest = min(max_clusters, len(np.unique(sample, axis=0)), len(few) - 1)
    if largest < 2:
        raise ValueError("choosing K needs max_clusters of 2 or more, and at least 3 rows, not all the same")
    starts = STARTS if len(rows) <= SILHOUETTE_ROWS else STARTS_ON_LONG_TABLES
    scores = []
    for k in range(1, largest + 1):
        model = KMeans(k, metric=metric, n_init=starts, random_state=seed).fit(sample)
        labels = model.predict(few)
        silhouette = silhouette_score(few, labels, metric=metric) if np.ptp(labels) else np.nan
        scores.append({"k": k, "inertia": -model.score(rows), "silhouette": silhouette})
    return pd.DataFrame(scores).set_index("k")


def choose_k(scores: pd.DataFrame, criterion: Criterion = "silhouette") -> int:
    """The best K in a table from `score_clusters`.

    The elbow is the K whose inertia lies furthest below the straight line from the first K to the last.
    """
    if criterion == "silhouette":
        merit = scores["silhouette"].to_numpy()
    elif criterion == "elbow":
        inertia = scores["inertia"].to_numpy()
        merit = np.linspace(inertia[0], inertia[-1], len(inertia)) - inertia
    else:
        raise ValueError(f"K is chosen by 'elbow' or 'silhouette', not {criterion!r}")
    # One cluster is no choice: it has no silhouette, and lies on the line.
    best = np.nan_to_num(merit[1:], nan=WORST_SILHOUETTE).argmax()
    return int(scores.index.to_numpy()[1:][best])
