"""Run configs, training and run folders."""
