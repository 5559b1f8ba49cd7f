"""The interface between a task and the experiments layer, with defaults that serve any task."""
