"""A task behind Gymnasium's interfaces."""
