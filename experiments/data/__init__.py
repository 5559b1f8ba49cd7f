"""From a run's data files to episodes."""
