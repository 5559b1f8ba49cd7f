"""Market state without labels: principal components, regimes, anomalies and yield-curve factors."""

from .choosing import choose_k, score_clusters
from .kmeans import KMeans
from .market_state import MarketState
from .pca import PCA
from .regimes import profiles, transitions
from .yield_curve import YieldCurve

__all__ = [
    "PCA",
    "KMeans",
    "MarketState",
    "YieldCurve",
    "choose_k",
    "profiles",
    "score_clusters",
    "transitions",
]
