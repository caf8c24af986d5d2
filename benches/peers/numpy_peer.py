"""NumPy: σ² in blocks that stay in cache, with a thread for each core."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from .blocks import CORES, CPU_FLOATS, in_threads
from .problem import LABEL_NOISE, Array, Case, generator, row_scale, stored_rows, variance
from .timing import Form

_POOLS = ThreadpoolController()


def device(_gpu: bool) -> str:
    return "cpu"


def forms(case: Case) -> Iterator[Form]:
    if case.workload == "sigma2":
        yield _sigma2(case, CPU_FLOATS // 2)
        yield _sigma2(case, CPU_FLOATS * 4)


def _sigma2(case: Case, floats: int) -> Form:
    rows = max(1, floats // case.dim)
    scale = row_scale(case.dim)
    data = stored_rows(case.examples, case.dim) if case.stored else ()
    theta = np.zeros(case.dim, np.float32)

    def stored(first: int, _rng: np.random.Generator) -> tuple[float, Array]:
        x, y = (array[first : first + rows] for array in data)
        residual = x @ theta - y
        return float(residual**2 @ np.einsum("ij,ij->i", x, x)), residual @ x

    def generated(_first: int, rng: np.random.Generator) -> tuple[float, Array]:
        z = rng.standard_normal((rows, case.dim), dtype=np.float32)
        noise = LABEL_NOISE * rng.standard_normal(rows, dtype=np.float32)
        residual = z @ (scale * (theta - 1)) - noise
        gradient = residual @ z * scale
        return float(residual**2 @ (np.square(z, out=z) @ scale**2)), gradient

    sums = stored if case.stored else generated

    @_POOLS.wrap(limits=1, user_api="blas")
    def run(count: int, seed: int) -> float:
        def work(thread: int) -> list[tuple[float, Array]]:
            rng = generator(seed, thread)
            return [sums(first, rng) for first in range(thread * rows, count, CORES * rows)]

        parts = [part for share in in_threads(work, CORES) for part in share]
        squares, gradient = map(sum, zip(*parts, strict=True))
        return variance(squares, gradient, count)

    if case.stored:
        return Form(f"rows={rows}", run, case.batch, case.batch)
    return Form(f"rows={rows}", run, rows * CORES)
