"""Uncertain amounts. A span is an array of three: low, central and high."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Span = NDArray[np.float64]
LOW, CENTRAL, HIGH = range(3)

_DEVIATES = np.array([NormalDist().inv_cdf((step + 0.5) / 100) for step in range(100)])


def span(low: float, central: float, high: float) -> Span:
    return np.array([low, central, high], dtype=np.float64)


def exactly(amount: float = 0.0) -> Span:
    return span(amount, amount, amount)


def within(factor: float) -> Span:
    return span(1 / factor, 1, factor)


def capped_mean(mean: float, log_sd: float, cap: float) -> float:
    """The mean of a log-normal length that is cut short at `cap`."""
    lengths = mean * np.exp(log_sd * _DEVIATES) / math.exp(log_sd**2 / 2)
    return float(np.minimum(lengths, cap).mean())


@dataclass(frozen=True, slots=True)
class Load:
    """Work for models. `seconds` is its length if nothing ran at once."""

    calls: Span = field(default_factory=exactly)
    input_tokens: Span = field(default_factory=exactly)
    output_tokens: Span = field(default_factory=exactly)
    usd: Span = field(default_factory=exactly)
    seconds: Span = field(default_factory=exactly)

    def __add__(self, other: "Load") -> "Load":
        return Load(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))

    def __mul__(self, times: Span | float) -> "Load":
        return Load(*(getattr(self, name) * times for name in self.__slots__))
