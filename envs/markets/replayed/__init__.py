"""Markets that serve stored prices."""
