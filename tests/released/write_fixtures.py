"""Write what a release stores, from invented prices, with the answers that it gives for them.

    python tests/released/write_fixtures.py FOLDER

Run it once with each release that brings a new format, and never over an existing folder:
`test_stored_files.py` holds every later version to these files. Runs record their data's
absolute path, so choose a FOLDER whose path says nothing of the machine, and then copy it here.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from qdesk.agents import Agent
from qdesk.experiments import load, read_config, sweep, train
from qdesk.experiments.cli import main
from qdesk.unsupervised import MarketState

EPISODES = 8
SMALL = {"episodes": 500, "env.steps": 4, "agent.rounds": 2}
TABLE = SMALL | {"agent.timesteps": 200_000}
NETWORK = SMALL | {"agent.timesteps": 20_000, "agent.hidden": [8]}
HISTORY = {"agent.rounds": 2, "agent.timesteps": 20_000, "agent.hidden": [8]}
RUNS = {
    "td": ("hedging", TABLE | {"agent.bins": {"gap": 7, "delta": 3}}),
    "mc": ("liquidation", TABLE | {"agent": "mc", "agent.bins": {"inventory": 8}}),
    "dqn": ("hedging", NETWORK | {"agent": "dqn"}),
    "fitted-q": ("hedging-cvar", NETWORK),
    "regimes": ("liquidation-regimes", NETWORK),
    "history": ("hedging-history", HISTORY | {"data.file": "daily.csv", "env.steps": 5}),
    "daily-liquidation": (
        "liquidation-history",
        {"agent": "td", "agent.rounds": 2, "agent.timesteps": 200_000, "data.file": "daily.csv"}
        | {"features": False, "agent.bins": {"inventory": 8}},
    ),
    "sessions": ("liquidation-history", HISTORY | {"data.file": "intraday.csv"}),
}
SWEEP = """preset = "hedging"
seeds = [0]

[set]
episodes = 500
"env.steps" = 3
"agent.timesteps" = 50_000
"agent.rounds" = 1
"agent.bins" = { gap = 5, delta = 2 }

[grid]
"env.action_scheme" = ["gap", "offset"]
"""


def write_prices(name, times, deviation):
    rng = np.random.default_rng(0)
    close = 80 * np.exp(rng.normal(0, deviation, len(times)).cumsum())
    volume = 1e5 * np.exp(rng.normal(0, 0.3, len(times)))
    bars = pd.DataFrame({"close": close.round(2), "volume": volume.round()}, times.rename("date"))
    bars.to_csv(name)
    return bars


def played(run):
    """The observations, actions and final costs of a few seeded episodes."""
    envs = run.make_vec(EPISODES)
    obs, info = envs.reset(seed=0)
    observations = []
    actions = []
    for _ in range(run.task().clock.steps):
        observations.append(obs.tolist())
        action = run.agent.predict(obs)[0]
        actions.append(action.tolist())
        obs, *_, info = envs.step(action)
    return {"observations": observations, "actions": actions, "costs": info["cost"].tolist()}


def interrupted(name, preset, overrides):
    """A run stopped after the first of its two rounds."""
    save = Agent.save

    def save_and_stop(agent, *arguments, **keywords):
        save(agent, *arguments, **keywords)
        if len(agent.log) == 2:
            raise KeyboardInterrupt

    with mock.patch.object(Agent, "save", save_and_stop), suppress(KeyboardInterrupt):
        train(read_config(preset, overrides), name)


def write_all():
    daily = write_prices("daily.csv", pd.bdate_range("2015-01-05", periods=420), 0.012)
    days = pd.bdate_range("2023-04-03", periods=36)
    clock = pd.timedelta_range("09:30:00", "15:30:00", freq="30min")
    write_prices("intraday.csv", pd.DatetimeIndex((days.values[:, None] + clock.values).ravel()), 0.003)

    answers = {}
    for name, (preset, overrides) in RUNS.items():
        train(read_config(preset, overrides), f"runs/{name}")
        answers[name] = played(load(f"runs/{name}"))
    for name in ("td", "fitted-q"):
        interrupted(f"checkpoints/{name}", *RUNS[name])
    Path("answers.json").write_text(json.dumps(answers))

    main(["features", "daily.csv", "--out", "features", "--set", "features.anomaly=distance"])
    for picture in Path("features").glob("*.png"):
        picture.unlink()

    table = np.log(daily).diff().dropna().assign(squared=lambda moves: moves["close"] ** 2)
    state = MarketState(2, 2, anomaly="distance").fit(table)
    state.save("state.json")
    table.join(state.transform(table)).head(20).to_csv("state.csv")

    Path("sweep.toml").write_text(SWEEP)
    sweep("sweep.toml", "sweep", workers=1)

    main(["golden", "record", "golden/env.json", "--env", "qdesk/Hedging-v0", "--set", "env.steps=4"])
    for name in ("history", "daily-liquidation", "sessions"):
        main(["golden", "record", f"golden/{name}.json", "--run", f"runs/{name}"])
    for lock in Path().rglob(".lock"):
        lock.unlink()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    os.chdir(folder)
    write_all()
