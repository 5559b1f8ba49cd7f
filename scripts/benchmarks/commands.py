"""Wall time and peak memory of new processes: the command line, first use, and long files."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from markdown_table import Row

from qdesk.experiments import read_config, train

from .cases import HEDGE
from .envs import POLE
from .timing import command

qdesk = partial(command, sys.executable, "-m", "qdesk.experiments")
python = partial(command, sys.executable, "-c", runs=3)

FIRST_STEP = "import {modules}; env = gymnasium.make('{env}'); env.reset(); env.step(0)"
OUR_STATE = """
import sys
from qdesk.experiments.data.dataset import DataConfig, load_dataset
from qdesk.experiments.features import FeatureConfig
from qdesk.experiments.features.fitted import fit_features
dataset = load_dataset(DataConfig(file=sys.argv[1]))
fit_features(FeatureConfig(), dataset, *dataset.spans[:2]).transform(dataset)
"""
BARE_STATE = """
import sys, numpy as np, pandas as pd
from sklearn import cluster, decomposition, pipeline, preprocessing
bars = pd.read_csv(sys.argv[1], index_col=0)
bars.index = pd.to_datetime(bars.index, utc=True)
change, usual = np.log(bars.close).diff(), bars.volume.rolling(20).mean()
columns = change, change.rolling(20).std(), bars.high / bars.low, bars.volume / usual
table = pd.concat(columns, axis=1).dropna()
steps = preprocessing.StandardScaler(), decomposition.PCA(3), cluster.KMeans(2, n_init=10, random_state=0)
pipeline.make_pipeline(*steps).fit(table.to_numpy()[: len(table) * 2 // 3]).predict(table.to_numpy())
"""
SESSION = pd.timedelta_range("09:30:00", "15:59:00", freq="min")
PRESETS = {
    "liquidation": None,
    "hedging": None,
    "hedging-history": "SPY.csv",
    "liquidation-history": "SPY_1min_2024.csv",
    "hedging-any": None,
    "hedging-surface": "options/spx_iv_surface_1996_2020.csv",
    "hedging-variance-swap": None,
    "hedging-client-flow": None,
    "book-noise": None,
    "book-history": "books/lean/bac",
    "liquidation-any": "stocks_5min",
}
"""Each with its file in QDESK_DATA."""


def commands() -> Iterator[Row]:
    yield "New process", "qdesk", "Yardstick"
    yield "`qdesk --help`", qdesk("--help"), f"Python alone {python('pass')}"
    first_step = FIRST_STEP.format(modules="gymnasium, qdesk.envs", env=HEDGE)
    pole = python(FIRST_STEP.format(modules="gymnasium", env=POLE))
    with TemporaryDirectory() as scratch:
        cache = str(Path(scratch, "cache"))
        yield "import to first step, compiling", python(first_step, runs=1, NUMBA_CACHE_DIR=cache), ""
        yield "import to first step, later", python(first_step, NUMBA_CACHE_DIR=cache), f"CartPole {pole}"
        for agent in ("td", "dqn", "fitted-q", "pathwise"):
            run = Path(scratch, agent)
            train(read_config("hedging", {"agent": agent, "episodes": 2}), run)
            million = partial(qdesk, "evaluate", run, "--episodes", 10**6, runs=3)
            delta = f"delta {million('--policy', 'delta')}" if agent == "td" else ""
            yield f"`qdesk evaluate`, a million episodes of `{agent}`", million("--policy", "agent"), delta


def files() -> Iterator[Row]:
    yield "Minute bars to market state", "qdesk", "Bare pandas script", "Ratios", "`qdesk features`"
    for rows in (100_000, 1_000_000):
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "bars.csv")
            _minute_bars(rows).to_csv(path)
            ours = python(OUR_STATE, path)
            bare = python(BARE_STATE, path)
            ratios = f"{ours.seconds / bare.seconds:.2f}x, {ours.megabytes / bare.megabytes:.2f}x"
            yield f"{rows:,}", ours, bare, ratios, qdesk("features", path, "--out", Path(scratch, "features"))


def presets() -> Iterator[Row]:
    """Training includes tuning the baselines and the evaluation. Those with a file need QDESK_DATA."""
    yield "Preset", "`qdesk train`", "`qdesk evaluate`", "`qdesk report`"
    folder = os.environ.get("QDESK_DATA")
    for name, file in PRESETS.items():
        if file and not folder:
            continue
        data = ["--data", Path(folder, file)] if file and folder else []
        with TemporaryDirectory() as scratch:
            run = Path(scratch, "run")
            trained = qdesk("train", name, *data, "--out", run)
            yield f"`{name}`", trained, qdesk("evaluate", run), qdesk("report", run)


def _minute_bars(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    days = pd.bdate_range("2010-01-04", periods=rows // len(SESSION) + 1)
    times = (days.repeat(len(SESSION)) + np.tile(SESSION, len(days)))[:rows]
    close = 100 * np.exp(rng.normal(0, 5e-4, rows).cumsum())
    prices = {
        "open": close,
        "high": close * rng.uniform(1, 1.001, rows),
        "low": close * 0.9995,
        "close": close,
    }
    table = pd.DataFrame(prices, times.tz_localize("America/New_York").rename("datetime")).round(3)
    return table.assign(volume=rng.integers(1000, 90_000, rows))
