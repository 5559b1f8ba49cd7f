"""From a table to the finite matrix that an estimator works on, with columns matched by name."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

Table = pd.DataFrame | ArrayLike
"""Numbers with one row for each observation, (rows, columns)."""


class Estimator(Protocol):
    """As scikit-learn has it: fitting sets this, and `feature_names_in_` too if the columns have names."""

    n_features_in_: int


def as_matrix(estimator: Estimator, table: Table, *, fitting: bool = False) -> np.ndarray:
    """`table` as float64. Fitting records its columns; later calls pick those columns, in that order."""
    if not fitting:
        _require_fitted(estimator)
        if isinstance(table, np.ndarray) and _is_ready(table, estimator.n_features_in_):
            return np.asarray(
                table
            )  # the usual case inside an env, where scikit-learn's checks would dominate
    if isinstance(table, pd.DataFrame):
        table = _numeric_columns(table, None if fitting else fitted_columns(estimator))
    return np.asarray(validate_data(estimator, table, reset=fitting, dtype=np.float64))  # pyright: ignore[reportArgumentType]


def fitted_columns(estimator: Estimator) -> list[str] | None:
    """The names of the columns that were fitted on, or None if they had none."""
    names = vars(estimator).get("feature_names_in_")
    return None if names is None else list(names)


def check_input_features(estimator: Estimator, input_features: ArrayLike | None) -> None:
    """Refuse an unfitted estimator, and names that are not those of the fitted columns."""
    _require_fitted(estimator)
    OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)  # pyright: ignore[reportArgumentType]


def as_names(names: Sequence[str]) -> np.ndarray:
    """Column names in the form that scikit-learn passes them."""
    return np.array(names, dtype=object)


def sample_rows(matrix: np.ndarray, limit: int, seed: int | None = 0) -> np.ndarray:
    """At most `limit` rows, drawn without replacement."""
    if len(matrix) <= limit:
        return matrix
    return matrix[np.random.default_rng(seed).choice(len(matrix), limit, replace=False)]


def _require_fitted(estimator: Estimator) -> None:
    if "n_features_in_" not in vars(estimator):
        raise NotFittedError(f"this {type(estimator).__name__} is not fitted; call fit first")


def _is_ready(array: np.ndarray, width: int) -> bool:
    shaped = array.dtype == np.float64 and array.size > 0 and array.shape[1:] == (width,)
    return shaped and bool(np.isfinite(array).all())


def _numeric_columns(table: pd.DataFrame, names: list[str] | None) -> pd.DataFrame:
    """The named columns, or all, with errors that say which column is at fault."""
    if names is not None:
        if absent := [name for name in names if name not in table.columns]:
            raise ValueError(f"the table lacks the fitted columns {absent}")
        table = table[names]
    if other := list(table.select_dtypes(exclude=["number", "bool"]).columns):
        raise ValueError(f"the columns {other} are not numbers; drop or convert them")
    finite = np.asarray(np.isfinite(table.to_numpy(float, na_value=np.nan)).all(axis=0))
    if gaps := list(table.columns[~finite]):
        raise ValueError(f"the columns {gaps} hold NaN or infinity; drop or fill those rows")
    return table
