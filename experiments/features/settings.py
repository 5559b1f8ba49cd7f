"""A run's `[features]` table."""

from typing import Annotated, Literal

from pydantic import Field

from ...storage.config import Config

LIMIT = 10  # of any feature's size; an overnight gap can be thirty standard deviations of a minute bar
MOST_NEWS_COLUMNS = 50


class FeatureConfig(Config):
    """What the agent is told about the market. The defaults draw on the bars' indicators alone."""

    window: int = Field(default=20, ge=2)  # bars behind the indicators
    indicators: tuple[str, ...] | None = None  # columns of `state_inputs`; None is all that the data gives
    signals: Literal["observed", "pca"] = "observed"  # the user's columns, but those named in `indicators`
    scaler: Literal["standard", "minmax", "robust"] = "standard"
    components: Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] = 3
    regimes: Annotated[int, Field(ge=1, le=LIMIT)] | Literal["elbow", "silhouette"] = 2
    metric: Literal["euclidean", "manhattan"] = "euclidean"
    anomaly: Literal["reconstruction", "distance"] | None = None

    yield_curve: bool = False  # from data.yields
    maturities: tuple[str, ...] | None = None  # shortest first; None is all with no gap in the training span

    forecast: Literal["ridge", "lasso"] | None = None
    forecast_horizon: int = Field(default=20, ge=2)  # bars

    sentiment: Literal["dictionary", "classifier"] | None = None  # of data.news
    topics: int = Field(default=0, ge=0, le=MOST_NEWS_COLUMNS)
    categories: bool = False  # the labels of data.labelled
    embeddings: str | None = None  # a hub model's name, or a folder
    embedding_components: int = Field(default=5, ge=1, le=MOST_NEWS_COLUMNS)
    sentiment_days: float = Field(default=5, gt=0, le=3650)  # behind every feature of the news
    root: Literal["word", "stem", "lemma"] = "word"
    ngrams: int = Field(default=2, ge=1, le=5)  # this and the next two are for the classifiers
    drop_stop_words: bool = False
    negation: bool = True
