"""A run's market-state features: their settings, their fit and their report."""

from .fitted import FittedFeatures
from .settings import FeatureConfig

__all__ = ["FeatureConfig", "FittedFeatures"]
