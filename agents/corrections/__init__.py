"""Discrete actions for a hedge that takes continuous ones: small corrections to its best classical rule.

bands      the rule as a no-trade band that needs only observations, and the menu of corrections to it
copying    how any classical hedge becomes such a band
"""
