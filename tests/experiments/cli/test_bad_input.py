"""Bad commands and configs are refused by name."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qdesk.experiments import read_config
from qdesk.experiments.runs.problem import Fitted, Problem
from qdesk.experiments.runs.run import Run


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("train hedgin", "did you mean 'hedging'"),
        ("train nowhere.toml", "nowhere.toml"),
        ("train hedging --set env.stepz=3", "did you mean 'steps'"),
        ("train hedging --set env.steps=0", "steps"),
        ("train hedging --set td.memory=nan", "td: memory"),
        ("train hedging --set sed=1", "did you mean 'seed'"),
        ("train hedging --agent a2c", "unknown agent 'a2c'"),
        ("train hedging --set features=true", "features needs data"),
        ("train hedging-history --set features.regime=3", "did you mean 'regimes'"),
        ("train hedging-history --data nowhere.csv", "nowhere.csv"),
        ("train hedging-history --data short.csv", "shorter than an episode"),
        ("train hedging-history --data flat.csv", "never changes"),
        ("train hedging-sabr --data short.csv", "env.market"),
        ("train liquidation --data short.csv --set env.days=5 --set env.steps=20", "whole number of days"),
        ("train hedging --out short.csv", "is a file"),
        ("evaluate .", "not a run folder"),
        ("evaluate RUN --episodes 0", "episodes"),
        ("evaluate RUN --episodes 1000000000", "episodes"),
        ("evaluate RUN --walk-forward 3", "history"),
        ("evaluate RUN --policy twap", "no policy 'twap'"),
        ("act RUN --position 2 --prices 100", "limits"),
        ("act RUN --position 0.5 --prices 100 nan", "prices"),
        ("act RUN --position 0.5 --prices 1 2 3 4 5 6", "from 0 to 4"),
        ("features short.csv --set env.steps=3", "only data.KEY and features.KEY"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(
    arguments, message, hedging, tmp_path, monkeypatch, qdesk, write_prices
):
    monkeypatch.chdir(tmp_path)
    pd.read_csv(write_prices(tmp_path / "short.csv", 100)).assign(Close=5, High=5, Low=5, Volume=5).to_csv(
        "flat.csv", index=False
    )
    status, printed = qdesk(*arguments.replace("RUN", str(hedging)).split())
    assert status == 2 and message in printed and len(printed) < 500 and not (tmp_path / "runs").exists()


KEYS = [
    "env",
    "env.id",
    "env.market",
    "env.market.kind",
    "env.market.base",
    "env.book",
    "env.objective",
    "env.days",
    "env.spot",
    "env.strike",
    "env.position_limits",
    "env.action_levels",
    "env.hedge_option",
    "env.volatility",
    "td",
    "td.bins",
    "agent",
    "features",
    "history",
    "preset",
]


LEAVES = st.sampled_from(
    [0, -1, 1, 2.5, 1e-300, 1e300, float("nan"), True, "", "gbm", "paths", "volume", "cvar", "put"]
)


VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["kind", "days", "x", "prices"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=400)
@given(
    st.sampled_from(["hedging", "liquidation"]),
    st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2),
)
def test_a_fuzzed_config_is_refused_or_gives_finite_rewards(preset, overrides):
    try:
        config = read_config(preset, overrides)
        env = Run(Problem(config, Fitted(env=config.env)), None).make()
        env.reset(seed=0)
    except ValueError:
        return
    assert np.isfinite([env.step(0)[1] for _ in range(20)]).all()
