"""Train a deep Q-network to sell a block while a signal predicts the price. Needs the extra `dqn`.

    python scripts/train_dqn.py [--timesteps N] [--seed N] [--out FILE]

The update itself is in agents/dqn/squared.py.
"""

import argparse

import gymnasium as gym
import numpy as np

from qdesk.agents import DQN
from qdesk.experiments import compare

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--timesteps", type=int, help="steps of experience; by default, what suits the env")
parser.add_argument("--rounds", type=int, default=10, help="each ends with a score on validation paths")
parser.add_argument("--episodes", type=int, default=20_000, help="how many fresh ones score the agent")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", help="a file to save the agent in, such as agent.npz")
args = parser.parse_args()

# 1. The problem: sell 1,000,000 shares in 20 steps. A positive signal means that the price tends to rise.
signal = {"kind": "signal", "strength": 0.01, "half_life": 2}
env = gym.make("qdesk/Liquidation-v0", market=signal, risk_aversion=1e-7)

# 2. Learn. The agent ends as the round that did best on validation.
agent = DQN(seed=args.seed, timesteps=args.timesteps, rounds=args.rounds)
agent.learn(env)
print(agent.curve, end="\n\n")

# 3. Ask it what it would do halfway through, with half the order left. Acting needs no torch.
labels = agent.action_labels
assert labels is not None
for strength in (-2, -1, 0, 1, 2):
    seen = {"time_left": 0.5, "inventory": 0.5, "price_move": 0, "signal": strength}
    action, _ = agent.predict(np.array([seen[name] for name in agent.observation_names]))
    print(f"signal {strength:+d}: {labels[action]}")
print()

# 4. Score it beside the classical rules and the optimum, on the same fresh paths. Lower is better.
result = compare(env, {"dqn": agent}, episodes=args.episodes, seed=args.seed)
print(result.table[["objective", "mean"]])

if args.out:
    agent.save(args.out)
