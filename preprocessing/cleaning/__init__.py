"""Cleaners for prices and for any table."""
