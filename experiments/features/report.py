"""`qdesk features`: the feature table, cleaning report and pictures for one price file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from matplotlib.figure import Figure

from ...envs.core.config import Config
from ...preprocessing import VolatilityForecast, indicators
from ...preprocessing.cleaning.report import describe
from ...storage.atomic import atomic, write_bytes
from ...storage.envelope import digest, read_document
from ...storage.output import Output, read_manifest
from ...storage.spreadsheet import as_text, write_csv
from ...unsupervised import PCA, choose_k, profiles, score_clusters, transitions
from ..data.dataset import DataConfig, Dataset, load_dataset
from . import pictures
from .fitted import FeatureConfig, FittedFeatures, fit_features, training_inputs
from .news import NewsTopics

SPANS = ("training", "validation", "test")
TABLE = "features.csv"
FIT = "features.json"
CLEANING = "cleaning.csv"
REGIMES = "regimes.csv"
FORECAST = "forecast.png"
PICTURES = ("scree.png", "loadings.png", "clusters.png", "regimes.png")
FILES = (TABLE, FIT, CLEANING, REGIMES, *PICTURES, FORECAST)
RELEASED_STARTS = {TABLE: b'"date","span"', CLEANING: b"row,column,problem", REGIMES: b"regime,share"}
"""How each table began in 0.1.0, which kept no manifest."""


class Request(Config):
    data: DataConfig = DataConfig()
    features: FeatureConfig = FeatureConfig()


def write_features(file: Path, out: Path, settings: Mapping[str, Any], *, overwrite: bool = False) -> str:
    """Fit the features of a price file, write them into a folder, and return a summary to print.

    Args:
        file: the prices.
        out: the folder. Its files are replaced all together or not at all, and only if qdesk wrote them.
        settings: the tables `data` and `features`, as in a run's TOML.
        overwrite: replace the features of another file or of other settings. The same request may repeat.
    """
    request = Request(**settings)
    data = request.data.model_copy(update={"file": str(file)})
    output = Output(out, list(data.paths().values()), recognise=_written_without_manifest)
    recipe = digest([str(file.resolve()), request.model_dump(mode="json", exclude_defaults=True)])
    names = [name for name in FILES if name != FORECAST or request.features.forecast]
    output.check(names)
    if not overwrite and (out / FIT).exists() and not _repeats(out, request, recipe):
        raise ValueError(
            f"{out} holds the features of another file or other settings; pass --overwrite or another --out"
        )

    dataset = load_dataset(data)
    train, validation, _ = dataset.spans
    fitted = fit_features(request.features, dataset, train, validation)
    features = fitted.transform(dataset)
    regimes = _regimes(dataset, features["regime"], request.features.window)
    figures = _figures(dataset, fitted, features["regime"])
    try:
        with output.writing(names) as writer, writer.replacing(FILES, recipe=recipe) as staged:
            _write_table(dataset, features, staged / TABLE)
            write_bytes(staged / FIT, json.dumps(fitted.to_dict()).encode())
            for name, table in ((CLEANING, dataset.report), (REGIMES, regimes.reset_index())):
                write_csv(staged / name, table.columns, table.itertuples(index=False))
            for name, figure in figures.items():
                with atomic(staged / f"{name}.png") as picture:
                    figure.savefig(picture, format="png")
    except OSError as error:
        raise ValueError(f"cannot write into {out}: {error}") from None
    return f"{file}: {_summary(dataset, fitted, regimes)}\n\nWrote into {out}: {', '.join(names)}"


def _repeats(out: Path, request: Request, recipe: str) -> bool:
    """Whether the features in a folder came from this same request, as far as can be told."""
    if earlier := read_manifest(out).recipe:
        return earlier == recipe
    return FittedFeatures.from_dict(read_document(out / FIT)).config == request.features


def _written_without_manifest(path: Path) -> bool:
    if FIT in read_manifest(path.parent).sha256:
        return False
    try:
        FittedFeatures.from_dict(read_document(path.with_name(FIT)))
    except ValueError:
        return False
    start = RELEASED_STARTS.get(path.name, b"")
    with path.open("rb") as file:
        return file.read(len(start)) == start


def _regimes(dataset: Dataset, regime: pd.Series, window: int) -> pd.DataFrame:
    """Each regime's profile and transition chances on the training span."""
    train = dataset.spans[0]
    labels = regime.iloc[train].dropna()
    usual = profiles(indicators(dataset.bars.iloc[train], window=window).loc[labels.index], labels)
    return usual.join(transitions(labels).add_prefix("to_"))


def _figures(dataset: Dataset, fitted: FittedFeatures, regime: pd.Series) -> dict[str, Figure]:
    assert fitted.config and fitted.state
    model = fitted.state.model
    times = dataset.bars.index
    scaled = model.scale(training_inputs(fitted.config, dataset, dataset.spans[0], fitted.own))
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
    forecast = fitted.extras.get("forecast")
    if forecast and isinstance(forecast.model, VolatilityForecast):
        chosen = np.asarray(forecast.model.size_).item()
        figures["forecast"] = pictures.forecast_curve(forecast.model.curve_, chosen)
    return figures


def _write_table(dataset: Dataset, features: pd.DataFrame, path: Path) -> None:
    table = pd.concat([dataset.bars[["price", "broken"]], features], axis=1)
    table.insert(0, "date", table.index if dataset.intraday else table.index.astype(str))
    lengths = [span.stop - span.start for span in dataset.spans]
    table.insert(1, "span", np.repeat(np.array(SPANS, object), lengths))
    # Arrow writes a million rows many times faster than pandas. Only the header can hold a user's text.
    columns = pa.Table.from_pandas(table.rename(columns=as_text), preserve_index=False)
    with atomic(path) as file:
        pyarrow.csv.write_csv(columns, file)


def _summary(dataset: Dataset, fitted: FittedFeatures, regimes: pd.DataFrame) -> str:
    assert fitted.state
    model = fitted.state.model
    times = dataset.bars.index
    lines = [f"{len(times):,} bars, {dataset.bars['broken'].sum():,} of them broken"]
    for name, span in zip(SPANS, dataset.spans, strict=True):
        if len(part := times[span]):
            lines.append(f"  {name:<11}{len(part):>10,} bars  {part[0]:%Y-%m-%d} to {part[-1]:%Y-%m-%d}")
    findings = describe(dataset.report) or ["nothing found"]
    lines += ["", "Cleaning", *(f"  {finding}" for finding in findings)]
    share = model.pca_.explained_variance_ratio_.sum()
    lines += ["", f"Loadings ({share:.0%} of the variance)", model.loadings_.round(2).to_string()]
    lines += ["", "Regimes on the training span", regimes.reset_index().round(4).to_string(index=False)]
    if isinstance(topics := fitted.extras.get("topics"), NewsTopics):
        lines += ["", "Topics"]
        for name, words in zip(topics.names, topics.model.words(), strict=True):
            lines.append(f"  {name}: {', '.join(words)}")
    for column in fitted.own:
        if column.leak:
            lines += ["", f"Warning: {column.leak}."]
    return "\n".join(lines)
