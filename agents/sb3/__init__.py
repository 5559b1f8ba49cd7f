"""`ppo` and `sac`, from Stable-Baselines3, and what they share with `dqn`."""
