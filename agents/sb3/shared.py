"""What every agent from Stable-Baselines3 trains with."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.torch_layers import FlattenExtractor

from ...envs.core.tape import Array

MIN_UNIT = 0.1
"""Keeps an observation that hardly moved in the sample from being blown up later."""


class Centred(FlattenExtractor):
    """Observations less their mean over a sample, in units of two standard deviations."""

    centre: torch.Tensor
    unit: torch.Tensor

    def __init__(self, space: Any, sample: Array) -> None:
        super().__init__(space)
        self.register_buffer("centre", torch.as_tensor(sample.mean(axis=0)))
        self.register_buffer("unit", torch.as_tensor(2 * sample.std(axis=0)).clamp(min=MIN_UNIT))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations - self.centre) / self.unit


@contextmanager
def isolated() -> Iterator[None]:
    """SB3 reseeds the global generators; put them back afterwards. One thread keeps runs repeatable."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        torch.set_num_threads(threads)
