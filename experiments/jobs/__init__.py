"""Run jobs on local cores or on Ray, skipping those that have finished before."""
