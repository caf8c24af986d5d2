"""The problem that every contestant solves.

Rows are x ~ N(0, diag λ) with λj = 1/j, and labels y = x·θ* + sε with θ* = 1. Plain SGD starts
from θ = 0 in f32, so the error δ = θ − θ* starts at −1. The noisy quadratic has the same λ, unit
noise in every direction, and δ starting at 1.

On generated rows x = z√λ with z ~ N(0, I), the residual is r = z·(√λ δ) − sε and the gradient is
√λ rz. Peers use that form where they can, which spares them a pass over the rows.
"""

from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray

LABEL_NOISE = 0.5


@dataclass(frozen=True)
class Case:
    """One workload at one shape, as the engine reported it."""

    workload: str
    source: str
    dim: int
    examples: int
    batch: int
    replicas: int
    lr: tuple[float, ...]
    gpu: bool
    """Whether the engine ran on hardware, so that peers use a GPU if they have one."""

    @property
    def stored(self) -> bool:
        return self.source == "stored"


def spectrum(dim: int) -> Array:
    """λ, in f64."""
    return 1 / np.arange(1, dim + 1)


def row_scale(dim: int) -> Array:
    """√λ, in f32."""
    return np.sqrt(spectrum(dim)).astype(np.float32)


def generator(*seed: int) -> np.random.Generator:
    """NumPy's fastest generator."""
    return np.random.Generator(np.random.SFC64(seed))


def draw_rows(rng: np.random.Generator, count: int, dim: int) -> tuple[Array, Array]:
    """Fresh rows and their labels."""
    x = rng.standard_normal((count, dim), dtype=np.float32)
    x *= row_scale(dim)
    y = x @ np.ones(dim, np.float32)
    y += LABEL_NOISE * rng.standard_normal(count, dtype=np.float32)
    return x, y


@cache
def stored_rows(count: int, dim: int) -> tuple[Array, Array]:
    """The data set that all peers share. Its rows start on a cache line."""
    x, y = draw_rows(generator(count, dim), count, dim)
    memory = np.empty(x.size + 16, np.float32)
    first = -memory.ctypes.data % 64 // 4
    aligned = memory[first : first + x.size].reshape(x.shape)
    aligned[:] = x
    return aligned, y


def excess(errors: Array) -> float:
    """The mean of ½ Σ λj δj² over runs, given δ along the last axis."""
    dim = errors.shape[-1]
    squares = np.square(errors).reshape(-1, dim).mean(axis=0, dtype=np.float64)
    return float(squares @ spectrum(dim) / 2)


def variance(squares: float, gradient: Array, count: int) -> float:
    """σ² from Σ‖gi‖² and Σgi over `count` rows."""
    mean = np.asarray(gradient, np.float64) / count
    return float(squares) / count - float(mean @ mean)
