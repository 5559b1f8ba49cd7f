"""`qdesk features`: the feature table, cleaning report and pictures for some price files."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from matplotlib.figure import Figure

from ...preprocessing import VolatilityForecast, indicators
from ...storage.atomic import atomic, write_bytes
from ...storage.config import Config
from ...storage.envelope import digest, read_document
from ...storage.output import Output, read_manifest
from ...storage.spreadsheet import as_text, write_csv
from ...unsupervised import PCA, choose_k, profiles, score_clusters, transitions
from ..data.dataset import DataConfig, Dataset, load_stocks
from ..data.settings import GivenFiles, as_files, each_path
from ..features import pictures
from ..features.fitted import FeatureConfig, FittedFeatures, training_inputs
from ..features.news import NewsTopics
from ..sources.bars.cast import Cast
from ..sources.bars.clock import NOMINAL_SPOT
from ..sources.bars.episodes import BARS, BarEpisodes, tabulate
from ..sources.bars.facts import Facts
from ..sources.bars.measuring import Yardstick
from ..sources.bars.notes import data_notes
from ..sources.bars.stacking import SYMBOL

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


def write_features(
    files: GivenFiles, out: Path, settings: Mapping[str, Any], *, overwrite: bool = False
) -> str:
    """Fit the features of some prices, write them into a folder, and return a summary to print.

    Args:
        files: price files or folders. The pictures of many stocks are those of the typical one.
        out: the folder. Its files are replaced all together or not at all, and only if qdesk wrote them.
        settings: the tables `data` and `features`, as in a run's TOML.
        overwrite: replace the features of another file or of other settings. The same request may repeat.
    """
    request = Request(**settings)
    paths = each_path(as_files(files))
    data = request.data.model_copy(update={"file": tuple(map(str, paths))})
    output = Output(out, list(data.paths().values()), recognise=_written_without_manifest)
    recipe = digest(
        [*(str(path.resolve()) for path in paths), request.model_dump(mode="json", exclude_defaults=True)]
    )
    names = [name for name in FILES if name != FORECAST or request.features.forecast]
    output.check(names)
    if not overwrite and (out / FIT).exists() and not _repeats(out, request, recipe):
        raise ValueError(
            f"{out} holds the features of another file or other settings; pass --overwrite or another --out"
        )

    stocks = load_stocks(data)
    cast = Cast(stocks)
    dataset = cast.typical
    fitted = cast.fit_features(request.features)
    features = fitted.transform(dataset)
    facts = Facts(dataset.intraday, dataset.calendar.hours, NOMINAL_SPOT, dataset.calendar)
    yardstick = Yardstick(BarEpisodes(), {}, facts, cast.volatility, cast.recent(None, 1, data))
    bars, scales = cast.tabulate(yardstick, fitted, tabulate(dataset, features))
    spans = stocks.timeline.rows_in(stocks.spans, bars)
    regimes = _regimes(dataset, features["regime"], request.features.window)
    figures = _figures(dataset, fitted, features["regime"])
    try:
        with output.writing(names) as writer, writer.replacing(FILES, recipe=recipe) as staged:
            _write_table(bars, spans, dataset.intraday, staged / TABLE)
            write_bytes(staged / FIT, json.dumps(fitted.to_dict()).encode())
            for name, table in ((CLEANING, stocks.report), (REGIMES, regimes.reset_index())):
                write_csv(staged / name, table.columns, table.itertuples(index=False))
            for name, figure in figures.items():
                with atomic(staged / f"{name}.png") as picture:
                    figure.savefig(picture, format="png")
    except OSError as error:
        raise ValueError(f"cannot write into {out}: {error}") from None
    lines = _data_summary(bars, spans, data_notes(stocks, scales.stocks))
    if cast.is_many:
        lines += ["", f"The regimes and pictures are those of {dataset.symbol}, the typical stock"]
    summary = "\n".join([*lines, *_fit_summary(fitted, regimes)])
    return f"{', '.join(map(str, paths))}: {summary}\n\nWrote into {out}: {', '.join(names)}"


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


def _write_table(bars: pd.DataFrame, spans: Sequence[slice], intraday: bool, path: Path) -> None:
    table = bars.drop(columns=[name for name in BARS if name not in ("price", "broken")], errors="ignore")
    if SYMBOL in table:
        table[SYMBOL] = table[SYMBOL].map(as_text)
    table.insert(0, "date", table.index if intraday else table.index.astype(str))
    lengths = [span.stop - span.start for span in spans]
    table.insert(1, "span", np.repeat(np.array(SPANS, object), lengths))
    # Arrow writes a million rows many times faster than pandas. The header and symbols are a user's text.
    columns = pa.Table.from_pandas(table.rename(columns=as_text), preserve_index=False)
    with atomic(path) as file:
        pyarrow.csv.write_csv(columns, file)


def _data_summary(bars: pd.DataFrame, spans: Sequence[slice], notes: list[str]) -> list[str]:
    times = bars.index
    whose = f" of {bars[SYMBOL].nunique():,} stocks" if SYMBOL in bars else ""
    lines = [f"{len(times):,} bars{whose}, {bars['broken'].sum():,} of them broken"]
    for name, span in zip(SPANS, spans, strict=True):
        if len(part := times[span]):
            lines.append(f"  {name:<11}{len(part):>10,} bars  {part[0]:%Y-%m-%d} to {part[-1]:%Y-%m-%d}")
    return [*lines, "", "Cleaning", *(f"  {note}" for note in notes or ["nothing found"])]


def _fit_summary(fitted: FittedFeatures, regimes: pd.DataFrame) -> list[str]:
    assert fitted.state
    model = fitted.state.model
    share = model.pca_.explained_variance_ratio_.sum()
    lines = ["", f"Loadings ({share:.0%} of the variance)", model.loadings_.round(2).to_string()]
    lines += ["", "Regimes on the training span", regimes.reset_index().round(4).to_string(index=False)]
    if isinstance(topics := fitted.extras.get("topics"), NewsTopics):
        lines += ["", "Topics"]
        for name, words in zip(topics.names, topics.model.words(), strict=True):
            lines.append(f"  {name}: {', '.join(words)}")
    for column in fitted.own:
        if column.leak:
            lines += ["", f"Warning: {column.leak}."]
    return lines
