"""From a table to the finite matrix that an estimator works on, with columns matched by name."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data


def as_matrix(estimator: Any, table: Any, *, fitting: bool = False) -> np.ndarray:
    """`table` as float64. Fitting records its columns; later calls pick those columns, in that order."""
    if not fitting and not hasattr(estimator, "n_features_in_"):
        raise NotFittedError(f"this {type(estimator).__name__} is not fitted; call fit first")
    ready = isinstance(table, np.ndarray) and table.dtype == np.float64 and table.size and not fitting
    if ready and table.shape[1:] == (estimator.n_features_in_,) and np.isfinite(table).all():
        return np.asarray(table)  # the usual case inside an env, where scikit-learn's checks would dominate
    if isinstance(table, pd.DataFrame):
        if not fitting and hasattr(estimator, "feature_names_in_"):
            names = list(estimator.feature_names_in_)
            if absent := [name for name in names if name not in table.columns]:
                raise ValueError(f"the table lacks the fitted columns {absent}")
            table = table[names]
        if other := list(table.select_dtypes(exclude=["number", "bool"]).columns):
            raise ValueError(f"the columns {other} are not numbers; drop or convert them")
        finite: Any = np.isfinite(table.to_numpy(float, na_value=np.nan)).all(axis=0)
        if gaps := list(table.columns[~finite]):
            raise ValueError(f"the columns {gaps} hold NaN or infinity; drop or fill those rows")
    return np.asarray(validate_data(estimator, table, reset=fitting, dtype=np.float64))  # pyright: ignore[reportArgumentType]


def sample_rows(matrix: np.ndarray, limit: int, seed: int | None = 0) -> np.ndarray:
    """At most `limit` rows, drawn without replacement."""
    if len(matrix) <= limit:
        return matrix
    return matrix[np.random.default_rng(seed).choice(len(matrix), limit, replace=False)]
