"""A folder for each built-in task, with all that the experiments layer knows of it."""
