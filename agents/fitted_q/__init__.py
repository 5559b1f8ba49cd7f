"""A deep Q-learner that learns about every action from each path."""
