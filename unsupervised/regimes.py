"""Describing regimes: what each looks like, and how the market moves between them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def profiles(table: pd.DataFrame, regimes: ArrayLike) -> pd.DataFrame:
    """One row per regime: its `share` of the rows, and the mean of each column in the table's own units.

    Args:
        table: indicators, (rows, columns).
        regimes: each row's regime.
    """
    groups = table.groupby(np.asarray(regimes, dtype=int))
    share = (groups.size() / len(table)).rename("share")
    return pd.concat([share, groups.mean()], axis=1).rename_axis("regime")


def transitions(regimes: ArrayLike) -> pd.DataFrame:
    """The chance of going from the row's regime to the column's in one step, from labels in time order.

    A regime that is never left, because it comes only last, has a row of NaN.
    """
    labels, codes = np.unique(np.asarray(regimes, dtype=int), return_inverse=True)
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (codes[:-1], codes[1:]), 1)
    table = pd.DataFrame(counts, index=labels, columns=labels).rename_axis(index="from", columns="to")
    return table.div(table.sum(axis=1), axis=0)
