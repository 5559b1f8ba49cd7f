"""From a run's `[data]` to the market of each span."""
