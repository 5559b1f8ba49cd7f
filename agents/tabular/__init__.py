"""Q-tables, learned by Monte Carlo control or by temporal differences."""
