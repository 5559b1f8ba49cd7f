"""What every task is made of: tapes, rules, objectives and batches of episodes."""
