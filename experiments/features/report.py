"""`qdesk features`: the feature table, cleaning report and pictures for one price file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from matplotlib.figure import Figure

from ...envs.core.config import Config
from ...preprocessing import indicators
from ...unsupervised import PCA, choose_k, profiles, score_clusters, transitions
from ..data.dataset import DataConfig, Dataset, load_dataset
from . import pictures
from .fitted import FeatureConfig, FittedFeatures, fit_features, training_inputs

SPANS = ("training", "validation", "test")
FORMULA_STARTS = ("=", "+", "-", "@")


class Settings(Config):
    data: DataConfig = DataConfig()
    features: FeatureConfig = FeatureConfig()


def write_features(file: Path, out: Path, settings: dict[str, Any]) -> str:
    """Fit the features of `file`, write them into the folder `out`, and return a summary to print.

    `settings` may hold the tables `data` and `features`, as in a run's TOML.
    """
    config = Settings(**settings)
    data = config.data.model_copy(update={"file": str(file)})
    dataset = load_dataset(data)
    train, validation, _ = dataset.spans
    fitted = fit_features(config.features, dataset, train, validation)
    features = fitted.transform(dataset)
    regimes = _regimes(dataset, features["regime"], config.features.window)
    figures = _figures(dataset, fitted, features["regime"])

    writers = {
        "features.csv": lambda path: _write_table(dataset, features, path),
        "features.json": lambda path: path.write_text(json.dumps(fitted.to_dict()), encoding="utf-8"),
        "cleaning.csv": lambda path: dataset.report.map(as_text).to_csv(path, index=False),
        "regimes.csv": regimes.to_csv,
    } | {f"{name}.png": figure.savefig for name, figure in figures.items()}
    if clash := {(out / name).resolve() for name in writers} & {
        path.resolve() for path in data.paths().values()
    }:
        raise ValueError(f"{clash.pop()} is an input and would be overwritten; choose another folder")
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, write in writers.items():
            write(out / name)
    except OSError as error:
        raise ValueError(f"cannot write into {out}: {error}") from None
    return f"{file}: {_summary(dataset, fitted, regimes)}\n\nWrote into {out}: {', '.join(writers)}"


def _regimes(dataset: Dataset, regime: pd.Series, window: int) -> pd.DataFrame:
    """Each regime's profile and transition chances on the training span."""
    train = dataset.spans[0]
    labels = regime.iloc[train].dropna()
    usual = profiles(indicators(dataset.bars.iloc[train], window=window).loc[labels.index], labels)
    return usual.join(transitions(labels).add_prefix("to_"))


def _figures(dataset: Dataset, fitted: FittedFeatures, regime: pd.Series) -> dict[str, Figure]:
    model, times = fitted.state.model, dataset.bars.index
    scaled = model.scale(training_inputs(fitted.config, dataset, dataset.spans[0]))
    scores = score_clusters(model.pca_.transform(scaled), metric=model.metric)
    picks = {"elbow": choose_k(scores, "elbow"), "silhouette": choose_k(scores, "silhouette")}
    starts = {
        name: times[span][0] for name, span in zip(SPANS, dataset.spans, strict=True) if len(times[span])
    }
    figures = {
        "scree": pictures.scree(PCA().fit(scaled).explained_variance_ratio_, model.pca_.n_components_),
        "loadings": pictures.loadings(model.loadings_),
        "clusters": pictures.clusters(scores, picks, model.kmeans_.n_clusters),
        "regimes": pictures.regimes(dataset.bars["price"], regime, starts),
    }
    if forecast := fitted.extras.get("forecast"):
        figures["forecast"] = pictures.forecast_curve(forecast.model.curve_, forecast.model.size_)
    return figures


def _write_table(dataset: Dataset, features: pd.DataFrame, path: Path) -> None:
    table = pd.concat([dataset.bars[["price", "broken"]], features], axis=1)
    table.insert(0, "date", table.index if dataset.intraday else table.index.astype(str))
    table.insert(
        1, "span", np.repeat(np.array(SPANS, object), [span.stop - span.start for span in dataset.spans])
    )
    # Arrow writes a million rows many times faster than pandas.
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)


def as_text(cell: Any) -> Any:
    """A spreadsheet would run a text such as `=A1` as a formula; an apostrophe before it keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell


def _summary(dataset: Dataset, fitted: FittedFeatures, regimes: pd.DataFrame) -> str:
    times, model = dataset.bars.index, fitted.state.model
    lines = [f"{len(times):,} bars, {dataset.bars['broken'].sum():,} of them broken"]
    for name, span in zip(SPANS, dataset.spans, strict=True):
        if len(part := times[span]):
            lines.append(f"  {name:<11}{len(part):>10,} bars  {part[0]:%Y-%m-%d} to {part[-1]:%Y-%m-%d}")
    counts = dataset.report["problem"].value_counts()
    lines += [
        "",
        "Cleaning: " + (", ".join(f"{name} ({n:,})" for name, n in counts.items()) or "nothing found"),
    ]
    share = model.pca_.explained_variance_ratio_.sum()
    lines += ["", f"Loadings ({share:.0%} of the variance)", model.loadings_.round(2).to_string()]
    lines += ["", "Regimes on the training span", regimes.reset_index().round(4).to_string(index=False)]
    return "\n".join(lines)
