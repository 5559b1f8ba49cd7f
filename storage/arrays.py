"""Types for a record's fields that are NumPy arrays in memory and nested lists on disk."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import PlainSerializer, PlainValidator


def _finite_array(dimensions: int) -> PlainValidator:
    def check(values: ArrayLike) -> NDArray[np.float64]:
        try:
            array = np.array(values, dtype=float)
        except (TypeError, OverflowError) as error:
            raise ValueError(str(error)) from None
        if array.ndim != dimensions or not array.size or not np.isfinite(array).all():
            raise ValueError(f"expected a {dimensions}-dimensional array of finite numbers")
        return array

    return PlainValidator(check)


_AS_LISTS = PlainSerializer(lambda array: array.tolist())

Vector = Annotated[NDArray[np.float64], _finite_array(1), _AS_LISTS]
"""One or more finite numbers."""
Matrix = Annotated[NDArray[np.float64], _finite_array(2), _AS_LISTS]
"""One or more equally long rows of finite numbers."""
