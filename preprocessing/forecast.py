"""A forecast of realised volatility that is out of sample on every row, the training span's too."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, Self, cast

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import validation_curve
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ..storage.arrays import Matrix
from ..storage.envelope import Document, Format, Record
from .clock import times_of
from .splits import PurgedWalkForward
from .state_inputs import VOLATILITY_FLOOR, log_volatility, state_inputs

ModelName = Literal["ridge", "lasso"]
Sizes = Mapping[str, Sequence[object] | np.ndarray]
"""One parameter of a regressor, and the values to try."""

WINDOW = 20
"""Bars behind the trailing indicators: about a month of daily bars."""
LONG_WINDOW = 60
"""Bars behind the slow volatility that the fast one reverts to."""
REFITS = 5
"""Fits within the training span. More would leave the first too few rows."""
LEAST_ROWS = 30
"""Rows behind the first of the refits."""
CURVE_COLUMNS = ["size", "training", "validation"]


class _Model(NamedTuple):
    estimator: BaseEstimator
    sizes: Sizes  # from a penalty that leaves only the mean to one that changes nothing


MODELS = {
    "ridge": _Model(Ridge(), {"alpha": np.logspace(5, -1, 13)}),
    "lasso": _Model(Lasso(max_iter=10_000), {"alpha": np.logspace(0, -4, 13)}),
}


class _Fit(Protocol):
    def predict(self, X: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class _Line:
    """A linear fit as plain numbers, which can be saved."""

    weights: np.ndarray  # the intercept, then a slope for each unscaled input

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        scaler = pipeline.named_steps["scale"]
        model = pipeline.named_steps["model"]
        slopes = model.coef_ / scaler.scale_
        return cls(np.append(model.intercept_ - slopes @ scaler.mean_, slopes))

    def predict(self, X: np.ndarray, /) -> np.ndarray:
        return self.weights[0] + (X * self.weights[1:]).sum(axis=1)


class _Saved(Record):
    model: ModelName
    horizon: int = Field(ge=2)
    columns: list[str]
    size: float
    curve: Matrix  # (sizes, CURVE_COLUMNS)
    since: list[int]  # for each fit, the time in microseconds after which it serves
    weights: Matrix  # (fits, 1 + columns)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if self.curve.shape[1] != len(CURVE_COLUMNS):
            raise ValueError(f"its curve must have the columns {CURVE_COLUMNS}")
        if self.weights.shape != (len(self.since), 1 + len(self.columns)):
            raise ValueError("its weights do not match its fits and columns")
        return self


_FORMAT = Format("qdesk.VolatilityForecast", _Saved)


class VolatilityForecast:
    """Regresses the log of realised volatility over the next `horizon` bars on trailing indicators.

    The model is refitted at five points through the training span and at its end. Each row is forecast by the
    latest fit that saw no outcome from that row on; before the first, the forecast is trailing volatility.

    Args:
        model: `"ridge"`, `"lasso"` or any scikit-learn regressor.
        sizes: one of its parameters and the values to try, such as `{"max_depth": [2, 4, 8]}`.
        horizon: how many bars ahead the volatility is measured over.

    Attributes:
        size_: the value with the least error on the validation rows.
        curve_: each value's training and validation mean squared error.
    """

    def __init__(
        self, model: str | BaseEstimator = "ridge", sizes: Sizes | None = None, horizon: int = 20
    ) -> None:
        if isinstance(model, str) and model not in MODELS:
            raise ValueError(f"model must be 'ridge', 'lasso' or a scikit-learn regressor, not {model!r}")
        if not isinstance(horizon, int) or horizon < 2:
            raise ValueError(f"horizon must be a whole number of at least 2 bars, not {horizon!r}")
        chosen = MODELS[model] if isinstance(model, str) else _Model(model, {})
        self.model = model
        self.horizon = horizon
        self.sizes = sizes or chosen.sizes
        self._estimator = chosen.estimator
        if len(self.sizes) != 1:
            raise ValueError("sizes must name one parameter and its values, such as {'max_depth': [2, 4, 8]}")

    def fit(self, bars: pd.DataFrame, train: slice, validation: slice) -> Self:
        """Fit on the `train` rows of clean `bars`, and pick the size on the `validation` rows."""
        train_rows = range(len(bars))[train]
        validation_rows = range(len(bars))[validation]
        if not train_rows or not validation_rows or validation_rows.start < train_rows.stop:
            raise ValueError("the forecast needs training rows, and validation rows after them")
        bars = bars.iloc[: validation_rows.stop]
        table = _inputs(bars)
        self.columns_ = list(table.columns[table.iloc[train].notna().any()])
        inputs = table[self.columns_].to_numpy()
        outcome = log_volatility(bars, self.horizon).shift(-self.horizon).to_numpy()

        complete = np.isfinite(inputs).all(axis=1) & np.isfinite(outcome)
        fitting = self._usable(complete, train_rows)
        checking = self._usable(complete, validation_rows)
        least = (REFITS + 1) * (LEAST_ROWS + self.horizon)
        if len(fitting) < least or not len(checking):
            raise ValueError(
                f"a forecast {self.horizon} bars ahead needs {least + LONG_WINDOW + self.horizon} "
                f"training and {self.horizon + 1} validation bars; use more history or a shorter horizon"
            )
        pipeline = self._sized(inputs, outcome, fitting, checking)

        folds = list(PurgedWalkForward(REFITS, purge=self.horizon).split(fitting))
        pasts = [fitting[past] for past, _ in folds] + [fitting]
        first_served = [fitting[block[0]] for _, block in folds] + [train_rows.stop]
        self.since_ = _instants(bars)[np.array(first_served) - 1]
        self.fits_ = [self._refit(pipeline, inputs[rows], outcome[rows]) for rows in pasts]
        return self

    def transform(self, bars: pd.DataFrame) -> pd.Series:
        """The annualised volatility forecast at each bar's end, NaN while trailing volatility warms up."""
        table = _inputs(bars)
        if absent := [name for name in self.columns_ if name not in table]:
            raise ValueError(f"the forecast was fitted with {absent}, which these bars cannot give")
        inputs = table[self.columns_].to_numpy()
        complete = np.isfinite(inputs).all(axis=1)
        latest_fit = np.searchsorted(self.since_, _instants(bars)) - 1
        logs = table["volatility"].to_numpy(copy=True)
        for number, fit in enumerate(self.fits_):
            served = complete & (latest_fit == number)
            if served.any():
                logs[served] = fit.predict(inputs[served])
        return pd.Series(np.maximum(np.exp(logs) - VOLATILITY_FLOOR, 0), bars.index, name="forecast")

    def to_dict(self) -> Document:
        """The settings and the fit, as JSON values."""
        if not isinstance(self.model, str):
            raise ValueError("only 'ridge' and 'lasso' forecasts can be saved without pickle")
        saved = _Saved(
            model=cast(ModelName, self.model),
            horizon=self.horizon,
            columns=self.columns_,
            size=np.asarray(self.size_).item(),
            curve=self.curve_.reset_index().to_numpy(),
            since=self.since_.tolist(),
            weights=np.array([fit.weights for fit in self.fits_ if isinstance(fit, _Line)]),
        )
        return _FORMAT.seal(saved)

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        """The forecast that `to_dict` described."""
        record = _FORMAT.unseal(saved)
        forecast = cls(record.model, horizon=record.horizon)
        forecast.columns_ = record.columns
        forecast.size_ = record.size
        forecast.curve_ = pd.DataFrame(record.curve, columns=CURVE_COLUMNS).set_index("size")
        forecast.since_ = np.array(record.since)
        forecast.fits_ = [_Line(weights) for weights in record.weights]
        return forecast

    def _usable(self, complete: np.ndarray, span: range) -> np.ndarray:
        """The numbers of a span's complete rows, less those whose outcome runs past its end."""
        return span.start + np.flatnonzero(complete[span.start : span.stop][: -self.horizon])

    def _sized(
        self, inputs: np.ndarray, outcome: np.ndarray, fitting: np.ndarray, checking: np.ndarray
    ) -> Pipeline:
        """An unfitted pipeline of the size that does best on the `checking` rows."""
        ((name, sizes),) = self.sizes.items()
        pipeline = Pipeline([("scale", StandardScaler()), ("model", clone(self._estimator))])
        training, validation = validation_curve(
            pipeline,
            inputs,
            outcome,
            param_name=f"model__{name}",
            param_range=sizes,
            cv=[(fitting, checking)],
            scoring="neg_mean_squared_error",
            error_score="raise",  # pyright: ignore[reportArgumentType]
        )
        errors = {"training": -training[:, 0], "validation": -validation[:, 0]}
        self.curve_ = pd.DataFrame(errors, pd.Index(list(sizes), name="size"))
        self.size_ = sizes[int(validation.argmax())]
        return pipeline.set_params(**{f"model__{name}": self.size_})

    def _refit(self, pipeline: Pipeline, inputs: np.ndarray, outcome: np.ndarray) -> _Fit:
        fitted = deepcopy(pipeline).fit(inputs, outcome)
        return _Line.of(fitted) if isinstance(self.model, str) else cast(_Fit, fitted)


def _inputs(bars: pd.DataFrame) -> pd.DataFrame:
    return state_inputs(bars, WINDOW).assign(long_volatility=log_volatility(bars, LONG_WINDOW))


def _instants(bars: pd.DataFrame) -> np.ndarray:
    """Each bar's time, in microseconds."""
    return times_of(bars).to_numpy("M8[us]").astype(np.int64)
