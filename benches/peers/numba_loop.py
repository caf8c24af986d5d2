"""A hand-written Numba loop. It shows what the CPU can do, and does not count as a peer.

Kernels are compiled for each d. Normals come from SplitMix64 and a Box–Muller transform written
with polynomials, since calls to log and cos would keep the loop from being vectorised.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from .blocks import CORES, CPU_FLOATS, divisor, in_threads
from .problem import LABEL_NOISE, Array, Case, row_scale, spectrum, stored_rows, variance
from .simd import prefetch, vectors
from .timing import Form

_BLOCK_FLOATS = 2**13
_jit = numba.njit(nogil=True, fastmath=True, error_model="numpy")


def device(_gpu: bool) -> str:
    return "cpu"


def forms(case: Case) -> Iterator[Form]:
    build = {"sigma2": _sigma2, "quadratic": _quadratic}.get(case.workload, _train)
    yield build(case)


def _stream(seed: int, thread: int) -> Array:
    """A counter that no other seed or thread reaches."""
    return np.array([(seed * CORES + thread) << 40], u64)


def _data(case: Case) -> tuple[Array, Array]:
    """The stored rows, or none."""
    return stored_rows(case.examples if case.stored else 0, case.dim)


@_jit
def _bits(counter: int) -> int:
    z = counter * u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@_jit
def _fill_normal(out: Array, stream: Array) -> None:
    """Fills a vector of even length."""
    pairs, counter = len(out) // 2, stream[0]
    stream[0] += u64(pairs)
    first, second = out[:pairs], out[pairs:]
    for i in range(pairs):
        bits = _bits(counter + u64(i))
        # log u, with u = m·2^e in (0, 1] and m in [√½, √2), by the series of atanh.
        word = f32(np.int32(bits >> u64(33)) | np.int32(1)).view(np.int32)
        e = np.int32(word - 0x3F3504F3) >> 23
        m = np.int32(word - (e << 23)).view(np.float32)
        t = (m - f32(1)) / (m + f32(1))
        tt = t * t
        log_m = t * (f32(2) + tt * (f32(2 / 3) + tt * (f32(2 / 5) + tt * f32(2 / 7))))
        radius = np.sqrt(abs(f32(2) * (log_m + f32(np.int32(e - 31)) * f32(0.69314718))))
        # Half the angle lies in [−π/2, π/2], where short Taylor series suffice.
        h = f32(np.int32(bits)) * f32(np.pi / 2**32)
        hh = h * h
        sin = f32(1 / 120) + hh * (f32(-1 / 5040) + hh * (f32(1 / 362880) - hh * f32(1 / 39916800)))
        sin = h * (f32(1) + hh * (f32(-1 / 6) + hh * sin))
        cos = f32(1 / 24) + hh * (f32(-1 / 720) + hh * (f32(1 / 40320) - hh * f32(1 / 3628800)))
        cos = f32(1) + hh * (f32(-1 / 2) + hh * cos)
        first[i] = radius * (cos * cos - sin * sin)
        second[i] = radius * f32(2) * sin * cos


class _Kernels(NamedTuple):
    train: Callable[..., None]
    sums: Callable[..., float]


@cache
def _kernels(dim: int) -> _Kernels:
    rows = 2 * max(16, _BLOCK_FLOATS // dim // 2)
    width = divisor(dim, 256)
    dot, add = vectors(width)
    ahead = max(2, min(48, 2048 // dim))

    @_jit
    def pick(index: Array, count: int, stream: Array) -> None:
        """Draws a block of row numbers. The last few are kept for the next, to prefetch them."""
        counter = stream[0]
        stream[0] += u64(rows)
        for i in range(ahead):
            index[i] = index[rows + i]
        for i in range(rows):
            index[ahead + i] = ((_bits(counter + u64(i)) >> u64(32)) * u64(count)) >> u64(32)

    @_jit
    def train(
        data: tuple[Array, Array], states: Array, rate: Array, batch: int, steps: int, stream: Array
    ) -> None:
        x, y = data
        stored, index = len(y) > 0, np.arange(rows + ahead)
        if stored:
            pick(index, len(y), stream)
        else:
            x, y = np.empty((rows, dim), np.float32), np.empty(rows, np.float32)
        gradient, label_scale = np.zeros_like(rate), f32(1 if stored else LABEL_NOISE)
        i = rows
        for run in range(len(states)):
            state = states[run]
            for _ in range(steps):
                for _ in range(batch):
                    if i == rows:
                        i = 0
                        if stored:
                            pick(index, len(y), stream)
                        else:
                            _fill_normal(x.reshape(-1), stream)
                            _fill_normal(y, stream)
                    if stored:
                        prefetch(y, index[i + ahead])
                        for j in range(0, min(dim, 256), 16):
                            prefetch(x, index[i + ahead] * dim + j)
                    row = index[i]
                    label = label_scale * y[u64(row)]
                    i += 1
                    for k in range(len(rate)):
                        residual = -label
                        for j in range(0, dim, width):
                            residual += dot(x, row * dim + j, state, k * dim + j)
                        for j in range(0, dim, width):
                            add(gradient, k * dim + j, x, row * dim + j, residual)
                for k in range(len(rate)):
                    for j in range(dim):
                        state[k, j] -= rate[k, j] * gradient[k, j]
                        gradient[k, j] = 0

    @_jit
    def sums(x: Array, y: Array, state: Array, gradient: Array) -> float:
        squares = 0.0
        for i in range(len(y)):
            residual, norm = -y[i], f32(0)
            for j in range(0, dim, width):
                residual += dot(x, i * dim + j, state, j)
                norm += dot(x, i * dim + j, x, i * dim + j)
            squares += residual * residual * norm
            for j in range(0, dim, width):
                add(gradient, j, x, i * dim + j, residual)
        return squares

    return _Kernels(train, sums)


def _train(case: Case) -> Form:
    """The state is θ on stored rows, and √λ δ on generated rows."""
    train, data = _kernels(case.dim).train, _data(case)
    scale = np.ones(case.dim, f32) if case.stored else row_scale(case.dim)
    rate = f32(case.lr)[:, None] / case.batch * scale**2
    threads = divisor(case.replicas, CORES)
    parts = divisor(case.batch, min(CORES // threads, case.batch * case.dim // CPU_FLOATS))

    def run(steps: int, seed: int) -> Array:
        states = np.empty((threads, case.replicas // threads, *rate.shape), f32)
        states[:] = 0 if case.stored else -scale
        streams = [_stream(seed, thread) for thread in range(CORES)]

        def whole(thread: int) -> None:
            train(data, states[thread], rate, case.batch, steps, streams[thread])

        def part(thread: int) -> Array:
            moved = states[0].copy()
            train(data, moved, rate, case.batch // parts, 1, streams[thread])
            return moved - states[0]

        if threads > 1 or parts == 1:
            in_threads(whole, threads)
        else:
            for _ in range(steps):
                states += sum(in_threads(part, parts))
        return states / scale - int(case.stored)

    train(data, np.empty((0, *rate.shape), f32), rate, 0, 0, _stream(0, 0))
    return Form(f"threads={max(threads, parts)}", run)


def _sigma2(case: Case) -> Form:
    sums, (x, y) = _kernels(case.dim).sums, _data(case)
    state = np.full(case.dim, 0 if case.stored else -1, f32)
    rows = 2 * max(1, CPU_FLOATS // (1 if case.stored else 4) // case.dim // 2)
    scale = np.tile(row_scale(case.dim), (rows, 1))

    def run(count: int, seed: int) -> float:
        def work(thread: int) -> tuple[float, Array]:
            squares, gradient, stream = 0.0, np.zeros(case.dim), _stream(seed, thread)
            z, noise = np.empty((rows, case.dim), f32), np.empty(rows, f32)
            for first in range(thread * rows, count, CORES * rows):
                if case.stored:
                    block = x[first : first + rows], y[first : first + rows]
                else:
                    _fill_normal(z.reshape(-1), stream)
                    _fill_normal(noise, stream)
                    block = np.multiply(z, scale, out=z), LABEL_NOISE * noise
                part = np.zeros(case.dim, f32)
                squares += sums(*block, state, part)
                gradient += part
            return squares, gradient

        squares, gradient = map(sum, zip(*in_threads(work, CORES), strict=True))
        return variance(squares, gradient, count)

    run(rows, 0)
    if case.stored:
        return Form(f"threads={CORES}", run, case.batch, case.batch)
    return Form(f"threads={CORES}", run, rows * CORES)


@_jit
def _descend(states: Array, decay: Array, lr: float, steps: int, stream: Array) -> None:
    noise = np.empty(len(decay) + len(decay) % 2, np.float32)
    for state in states:
        for _ in range(steps):
            _fill_normal(noise, stream)
            for j in range(len(decay)):
                state[j] = decay[j] * state[j] - lr * noise[j]


def _quadratic(case: Case) -> Form:
    (lr,) = case.lr
    threads = divisor(case.replicas, CORES)
    group = divisor(case.replicas // threads, _BLOCK_FLOATS // 4 // case.dim)
    decay = np.tile(1 - lr * spectrum(case.dim), group).astype(f32)

    def run(steps: int, seed: int) -> Array:
        states = np.ones((threads, case.replicas // threads // group, len(decay)), f32)
        in_threads(lambda i: _descend(states[i], decay, f32(lr), steps, _stream(seed, i)), threads)
        return states.reshape(-1, case.dim)

    run(0, 0)
    return Form(f"threads={threads}", run)
