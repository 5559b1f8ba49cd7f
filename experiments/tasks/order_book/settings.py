"""The `[data]`, `[history]` and `[features]` tables of a run on a real order book."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ....preprocessing.books.keywords import BookKeywords
from ....storage.config import Config
from ...data.settings import DataFiles
from ...features.settings import LIMIT, FeatureConfig
from ...sources.protocol import Recipe

Share = Annotated[float, Field(gt=0, lt=1)]
Regimes = Annotated[int, Field(ge=1, le=LIMIT)] | Literal["validation", "elbow", "silhouette"]
_ROUNDING = 1e-6
_FOR_A_BOOK = {"indicators", "scaler", "components", "regimes", "metric", "anomaly"}


class BookData(DataFiles, BookKeywords):
    """`file` is a file or a folder of days, and the keywords of `read_book` apply to it."""

    split: tuple[Share, Share, Share] = Field(
        default=(0.4, 0.2, 0.4), description="the shares of training, validation and test, in order of time"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if abs(sum(self.split) - 1) > _ROUNDING:
            raise ValueError(f"the shares in split must add up to 1, not {sum(self.split):g}")
        return self


class BookHistory(Config):
    """How events become episodes."""

    max_gap: float = Field(default=300, gt=0, description="seconds with no event that count as missing data")


class BookFeatureConfig(FeatureConfig):
    """What the agent is told about the book. `indicators` are columns of `book_indicators`."""

    components: Annotated[int, Field(ge=1)] | Share = 2  # a third diluted the imbalance on validation days
    regimes: Regimes = "validation"  # pyright: ignore[reportIncompatibleVariableOverride]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if others := self.model_dump(exclude_defaults=True).keys() - _FOR_A_BOOK:
            raise ValueError(f"{min(others)} is for price bars, and does not apply to an order book")
        return self


BookRecipe = Recipe[BookData, BookHistory]
