"""What a saved `MarketState` holds."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..storage.arrays import Matrix, Vector
from ..storage.envelope import Format, Record
from .choosing import Criterion
from .kmeans import Metric

Anomaly = Literal["reconstruction", "distance"]


class StateSettings(Record):
    """The arguments of `MarketState`."""

    n_components: int | float | None
    n_regimes: int | Criterion
    scaler: str
    metric: Metric
    anomaly: Anomaly | None
    whiten: bool
    random_state: int | None


class SavedState(Record):
    """The settings, and the fitted scaler, PCA and K-means."""

    settings: StateSettings
    columns: list[str] | None
    center: Vector  # (columns,)
    scale: Vector  # (columns,)
    mean: Vector  # (columns,), after scaling
    components: Matrix  # (components, columns)
    variance: Vector  # (components,)
    variance_share: Vector  # (components,)
    centres: Matrix  # (regimes, components)
    anomaly_scale: float = Field(gt=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        count, width = self.components.shape
        by_column = (self.columns, self.center, self.scale, self.mean)
        if any(values is not None and len(values) != width for values in by_column):
            raise ValueError("its arrays disagree about the number of columns")
        if any(len(values) != count for values in (self.variance, self.variance_share, self.centres.T)):
            raise ValueError("its arrays disagree about the number of components")
        if self.scale.min() <= 0 or self.variance.min() <= 0:
            raise ValueError("its scales and variances must be positive")
        return self


STATE_FORMAT = Format("qdesk.MarketState", SavedState)
