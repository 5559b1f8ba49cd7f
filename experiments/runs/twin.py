"""A run's twin: the same recipe and episodes, with the features hidden."""

import copy
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, cast

from ...agents import Agent
from ...envs.core.tape import Array
from ...envs.markets import Featured, Market, Replay, observed_columns
from ...storage.envelope import Document
from ..rows import TWIN


def hiding(market: Market | Replay, hidden: Collection[str]) -> Market | Replay:
    """A market with the same episodes, whose agents do not see some columns."""
    if isinstance(market, Featured):
        return market.model_copy(update={"outputs": ()})
    blind = copy.copy(market)
    cast(Any, blind).observed = tuple(name for name in observed_columns(market) if name not in hidden)
    return blind


def settings_without(settings: Document, hidden: Collection[str]) -> Document:
    """An agent's settings, less what they say of observations that it will not have."""
    settings = dict(settings)
    if hidden and settings.get("tensorboard"):  # or two curves would be drawn as one
        settings["tensorboard"] = str(Path(settings["tensorboard"]) / TWIN)
    if "bins" in settings:
        settings["bins"] = {name: bins for name, bins in settings["bins"].items() if name not in hidden}
    for key in settings.keys() & {"ignore", "trust"}:
        settings[key] = [name for name in settings[key] if name not in hidden]
    return settings


class Blinkered:
    """An agent in an env whose observations, called `names`, are more than it learned on."""

    def __init__(self, agent: Agent, names: Sequence[str]) -> None:
        self.agent = agent
        self.columns = [list(names).index(name) for name in agent.observation_names]

    def predict(self, obs: Array) -> tuple[Array, None]:
        return self.agent.predict(obs[:, self.columns])
