"""What the experiments layer knows of the order book."""
