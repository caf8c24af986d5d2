"""Cuts work into blocks that fit a cache, and spreads it over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from .problem import Case

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
CPU_FLOATS = 2**18
GPU_FLOATS = 2**27

_POOL = ThreadPoolExecutor(CORES)


def in_threads(work: Callable[[int], T], threads: int) -> list[T]:
    """Runs `work(0)` to `work(threads - 1)` at once."""
    others = [_POOL.submit(work, thread) for thread in range(1, threads)]
    return [work(0), *(other.result() for other in others)]


def divisor(number: int, limit: int) -> int:
    """The largest divisor of `number` that is at most `limit`, or else 1."""
    return next((k for k in range(min(number, limit), 1, -1) if number % k == 0), 1)


def sigma2_rows(case: Case, floats: int, threads: int) -> int:
    """The rows in one block of a σ² pass. Stored rows are shared out evenly."""
    rows = max(1, floats // case.dim)
    return divisor(case.examples // threads, rows) if case.stored else rows


@dataclass(frozen=True)
class Block:
    """The rows (or the noise) that are drawn in one go."""

    steps: int
    replicas: int
    rows: int
    """Rows of one batch. If that is not the whole batch, the other two sizes are 1."""

    @staticmethod
    def of(case: Case, floats: int, threads: int = 1, max_steps: int = 4096) -> "Block":
        """The largest block of at most `floats` numbers that divides each thread's share."""
        rows = divisor(case.batch, floats // case.dim)
        if rows < case.batch:
            return Block(1, 1, rows)
        replicas = divisor(max(1, case.replicas // threads), floats // (rows * case.dim))
        steps = floats // (replicas * rows * case.dim)
        return Block(max(1, min(steps, max_steps)), replicas, rows)
