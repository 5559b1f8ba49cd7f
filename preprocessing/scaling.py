"""Scalers by name."""

from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "robust": RobustScaler}


def make_scaler(name: str = "standard") -> StandardScaler | MinMaxScaler | RobustScaler:
    """An unfitted scikit-learn scaler: by mean and s.d., by range, or by median and interquartile range."""
    if name not in SCALERS:
        raise ValueError(f"scaler must be one of {', '.join(SCALERS)}, not {name!r}")
    return SCALERS[name]()
