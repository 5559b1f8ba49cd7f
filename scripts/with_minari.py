"""Record delta hedging as a Minari data set, then rebuild the env from it and replay an episode.

    python scripts/with_minari.py [FOLDER]

With no folder the data set is thrown away at the end.
"""

import argparse
import os
import tempfile

import gymnasium as gym
import minari

import qdesk.envs  # noqa: F401 (registers the ids)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?")
folder = parser.parse_args().folder

with tempfile.TemporaryDirectory() as scratch:
    os.environ["MINARI_DATASETS_PATH"] = folder or scratch
    # Plain dicts for settings, because Minari stores the env's spec as JSON.
    env = minari.DataCollector(gym.make("qdesk/Hedging-v0", market={"kind": "heston"}), record_infos=True)
    for seed in range(50):
        (obs, _), done = env.reset(seed=seed), False
        while not done:
            obs, _, done, _, _ = env.step(env.unwrapped.task.classical_action(obs[None])[0])
    env.create_dataset("qdesk/delta-v0", algorithm_name="delta", description="Daily delta hedging of a call")
    env.close()

    dataset = minari.load_dataset("qdesk/delta-v0")
    episode, again = dataset[7], dataset.recover_environment()
    again.reset(seed=7)
    assert [again.step(action)[1] for action in episode.actions] == episode.rewards.tolist()
    print(f"{dataset.total_episodes} episodes, {dataset.total_steps} steps; the last cost is", end=" ")
    print(f"{dataset[49].infos['cost'][-1]:.2f}")
