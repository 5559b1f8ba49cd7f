"""Train a Q-table on the hedging task with `td` or `mc`, and see what it does and what it costs.

    python scripts/train_tabular.py [--agent td|mc] [--timesteps N] [--seed N] [--out FILE]

The update rules themselves are in agents/tabular/updates.py.
"""

import argparse

import gymnasium as gym

from qdesk.agents import TD, MonteCarlo
from qdesk.experiments import compare

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--agent", choices=["td", "mc"], default="td")
parser.add_argument("--timesteps", type=int, help="steps of experience; by default, what suits the env")
parser.add_argument("--episodes", type=int, default=20_000, help="how many fresh ones score the agent")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", help="a file to save the agent in, such as agent.npz")
args = parser.parse_args()

# 1. The problem: a short call, hedged daily for 20 days at a cost of 1% of the value traded.
env = gym.make("qdesk/Hedging-v0", days=20, steps=20, cost_rate=0.01)

# 2. Learn. With no fallback, every decision comes from the table and none from a classical rule.
learner = TD if args.agent == "td" else MonteCarlo
agent = learner(seed=args.seed, timesteps=args.timesteps, fallback=False)
agent.learn(env)
print(agent.curve, end="\n\n")

# 3. Read the table. A state is the time left, delta, and the gap: shares held less delta.
print("Halfway to expiry, near the money:")
policy = agent.policy().query("time_left == 0.5 and 0.5 < delta < 0.6")
print(policy.join(agent.values()), end="\n\n")

# 4. Play one episode, as with any Gymnasium env.
obs, info = env.reset(seed=args.seed)
done = False
while not done:
    action, _ = agent.predict(obs)
    obs, reward, done, _, info = env.step(action)
print(f"One episode cost {info['cost']:.2f}.", end="\n\n")

# 5. Score it beside the classical rules and the optimum, on the same fresh paths. Lower is better.
result = compare(env, {args.agent: agent}, episodes=args.episodes, seed=args.seed)
print(result.table[["objective", "mean"]])

if args.out:
    agent.save(args.out)
