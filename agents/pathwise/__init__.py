"""`pathwise`: deep hedging. A small network learns by gradients of the objective through whole episodes.

| File | Job | Needs torch |
|---|---|---|
| `heads.py` | turns the network's outputs into a trade; the only part that knows a task | |
| `policy.py` | the network and its head, from observations to actions | |
| `trace.py` | plays episodes in the real env, and keeps what happened at each step | |
| `slopes.py` | how the objective changes with each episode's cost | |
| `gradient.py` | differentiates the task's own `step` along a trace | yes |
| `screening.py` | on real data, keeps columns of noise from the network | |
| `copying.py` | fits a policy to a baseline's positions | yes |
| `start.py` | round 0: a copy of the best baseline | yes |
| `tail.py` | under a CVaR, picks the few episodes that are worth differentiating | |
| `lots.py` | whole lots: a hedge practises without them, and an order moves them between steps | |
| `training.py` | a round of updates | yes |
| `learner.py` | the agent | only to learn |
"""
