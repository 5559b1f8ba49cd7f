"""A run's market-state features: their settings, their fit and their report."""

from .fitted import FeatureConfig, FittedFeatures

__all__ = ["FeatureConfig", "FittedFeatures"]
