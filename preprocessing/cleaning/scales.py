"""Factors that turn robust measures of spread into a normal variable's standard deviation."""

SD_PER_MAD = 1.4826
"""For the median absolute deviation."""
SD_PER_MEAN_SIZE = 1.2533
"""For the mean absolute deviation: the square root of pi / 2."""
