"""Markets that draw prices from a model."""
