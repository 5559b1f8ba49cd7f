"""A forecast of realised volatility that is out of sample on every row, the training span's too."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import validation_curve
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from .clock import times_of
from .saved import numbers, seal, strings, unseal
from .splits import PurgedWalkForward
from .state_inputs import VOLATILITY_FLOOR, log_volatility, state_inputs

MODELS = {
    "ridge": (Ridge(), {"alpha": np.logspace(5, -1, 13)}),
    "lasso": (Lasso(max_iter=10_000), {"alpha": np.logspace(0, -4, 13)}),
}
WINDOW, LONG_WINDOW = 20, 60
REFITS = 5
LEAST_ROWS = 30  # behind the first of the refits


class VolatilityForecast:
    """Regresses the log of realised volatility over the next `horizon` bars on trailing indicators.

    `model` is `"ridge"`, `"lasso"` or any scikit-learn regressor. `sizes` names one of its parameters and
    the values to try, such as `{"max_depth": [2, 4, 8]}`. `fit` sets `size_` to the best on the validation
    rows, and `curve_` to each one's training and validation mean squared error.

    The model is refitted at five points through the training span and at its end. Each row is forecast by the
    latest fit that saw no outcome from that row on; before the first, the forecast is trailing volatility.
    """

    def __init__(
        self, model: Any = "ridge", sizes: dict[str, Sequence[Any]] | None = None, horizon: int = 20
    ) -> None:
        if isinstance(model, str) and model not in MODELS:
            raise ValueError(f"model must be 'ridge', 'lasso' or a scikit-learn regressor, not {model!r}")
        if not isinstance(horizon, int) or horizon < 2:
            raise ValueError(f"horizon must be a whole number of at least 2 bars, not {horizon!r}")
        self.model, self.horizon = model, horizon
        self._estimator, usual = MODELS[model] if isinstance(model, str) else (model, {})
        self.sizes = sizes or usual
        if len(self.sizes) != 1:
            raise ValueError("sizes must name one parameter and its values, such as {'max_depth': [2, 4, 8]}")

    def fit(self, bars: pd.DataFrame, train: slice, validation: slice) -> Self:
        """Fit on the `train` rows of clean `bars`, and pick the size on the `validation` rows."""
        spans = range(len(bars))[train], range(len(bars))[validation]
        if not all(spans) or spans[1].start < spans[0].stop:
            raise ValueError("the forecast needs training rows, and validation rows after them")
        bars = bars.iloc[: spans[1].stop]
        table = _inputs(bars)
        self.columns_ = list(table.columns[table.iloc[train].notna().any()])
        inputs = table[self.columns_].to_numpy()
        outcome = log_volatility(bars, self.horizon).shift(-self.horizon).to_numpy()
        complete = np.isfinite(inputs).all(axis=1) & np.isfinite(outcome)
        # A row whose outcome runs past the end of its span belongs to no span.
        fitting, checking = (
            span.start + np.flatnonzero(complete[span.start : span.stop][: -self.horizon]) for span in spans
        )
        if len(fitting) < (least := (REFITS + 1) * (LEAST_ROWS + self.horizon)) or not len(checking):
            raise ValueError(
                f"a forecast {self.horizon} bars ahead needs {least + LONG_WINDOW + self.horizon} "
                f"training and {self.horizon + 1} validation bars; use more history or a shorter horizon"
            )
        pipeline = self._sized(inputs, outcome, fitting, checking)
        folds = PurgedWalkForward(REFITS, purge=self.horizon).split(fitting)
        refits = [
            *((fitting[past], fitting[block[0]] - 1) for past, block in folds),
            (fitting, spans[0].stop - 1),
        ]
        self.since_ = _instants(bars)[[last for _, last in refits]]
        self.fits_: Any = [deepcopy(pipeline).fit(inputs[rows], outcome[rows]) for rows, _ in refits]
        if isinstance(self.model, str):
            self.fits_ = np.array([_weights(fit) for fit in self.fits_])
        return self

    def transform(self, bars: pd.DataFrame) -> pd.Series:
        """The annualised volatility forecast at each bar's end, NaN while trailing volatility warms up."""
        table = _inputs(bars)
        if absent := [name for name in self.columns_ if name not in table]:
            raise ValueError(f"the forecast was fitted with {absent}, which these bars cannot give")
        inputs, logs = table[self.columns_].to_numpy(), table["volatility"].to_numpy(copy=True)
        latest = np.searchsorted(self.since_, _instants(bars)) - 1
        latest[~np.isfinite(inputs).all(axis=1)] = -1
        for number in np.unique(latest[latest >= 0]):
            fit, rows = self.fits_[number], inputs[latest == number]
            linear = isinstance(fit, np.ndarray)
            logs[latest == number] = fit[0] + (rows * fit[1:]).sum(axis=1) if linear else fit.predict(rows)
        return pd.Series(np.maximum(np.exp(logs) - VOLATILITY_FLOOR, 0), bars.index, name="forecast")

    def to_dict(self) -> dict[str, Any]:
        if not isinstance(self.model, str):
            raise ValueError("only 'ridge' and 'lasso' forecasts can be saved without pickle")
        return seal(
            "VolatilityForecast",
            model=self.model,
            horizon=self.horizon,
            columns=self.columns_,
            size=self.size_,
            curve=self.curve_.reset_index().to_numpy(),
            since=self.since_,
            weights=self.fits_,
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        with unseal("VolatilityForecast", saved):
            self = cls(saved["model"], horizon=saved["horizon"])
            self.columns_, self.size_ = strings(saved, "columns"), saved["size"]
            curve = numbers(saved, "curve", -1, 3)
            self.curve_ = pd.DataFrame(curve, columns=["size", "training", "validation"]).set_index("size")
            self.since_ = numbers(saved, "since", -1).astype(np.int64)
            self.fits_ = numbers(saved, "weights", len(self.since_), len(self.columns_) + 1)
        return self

    def _sized(
        self, inputs: np.ndarray, outcome: np.ndarray, fitting: np.ndarray, checking: np.ndarray
    ) -> Any:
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


def _inputs(bars: pd.DataFrame) -> pd.DataFrame:
    return state_inputs(bars, WINDOW).assign(long_volatility=log_volatility(bars, LONG_WINDOW))


def _instants(bars: pd.DataFrame) -> np.ndarray:
    """Each bar's time, in microseconds."""
    return times_of(bars).to_numpy("M8[us]").astype(np.int64)


def _weights(fit: Any) -> np.ndarray:
    """The intercept and slopes of a linear pipeline, on unscaled inputs."""
    slopes = fit["model"].coef_ / fit["scale"].scale_
    return np.r_[fit["model"].intercept_ - slopes @ fit["scale"].mean_, slopes]
