"""A deep Q-network on Stable-Baselines3."""
