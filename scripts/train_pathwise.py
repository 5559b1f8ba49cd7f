"""Train `pathwise` to hedge a short call at 1% cost, and score it beside the baselines and the optimum.

    python scripts/train_pathwise.py [--objective cvar] [--device cuda] [--out agent.npz]

It needs torch: pip install '.[pathwise]'.
"""

import argparse

from qdesk.agents import Pathwise, baselines, optimum, tune_baselines
from qdesk.envs import Hedging
from qdesk.envs.rollout import Episodes

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--objective", default="mean-std", help="or cost, mean-variance, entropic or cvar")
parser.add_argument("--timesteps", type=int, help="steps of experience in all; by default, 400 updates")
parser.add_argument("--device", default="cpu")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", help="a file in which to save the agent")
args = parser.parse_args()

# The problem. The agent needs continuous actions, since it follows gradients.
task = Hedging(days=20, steps=20, cost_rate=0.01, objective=args.objective, action_type="continuous")

# The classical rules, tuned on paths of their own. The agent starts from the best of them.
tuned = tune_baselines(Episodes(task, 10_000, seed=1))
agent = Pathwise(seed=args.seed, timesteps=args.timesteps, device=args.device)
agent.tuned = tuned


def show_round(agent: Pathwise) -> None:
    row = agent.log[-1]
    print(f"round {row['round']}: validation {row['validation']:.4f} after {row['seconds']:.1f} s")


agent.learn(task, on_round=show_round)
if args.out:
    agent.save(args.out)

# Everyone plays the same fresh paths. Lower is better.
policies = {"pathwise": agent, **baselines(task, tuned)}
if best := optimum(task):
    policies["optimal"] = best.rule
held_out = Episodes(task, 50_000, seed=2).keep()
print(f"\n{task.config.objective.describe(task.config.risk_aversion)}:")
for name, policy in policies.items():
    print(f"{name:>16} {held_out.score(policy):.4f}")
