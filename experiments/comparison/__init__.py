"""`compare`: anyone's policies in the same table and report as a run's agent."""
