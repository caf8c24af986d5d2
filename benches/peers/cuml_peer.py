"""cuML: its mini-batch `SGD` solver, which trains one run at a time.

The solver takes consecutive rows and cannot resume, so all of a run's rows are drawn first.
"""

from collections.abc import Iterator

import cupy
from cuml.solvers import SGD

from .problem import LABEL_NOISE, Array, Case, row_scale, stored_rows
from .timing import Form

_MAX_FLOATS = 2**29


def device(_gpu: bool) -> str:
    return cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()


def forms(case: Case) -> Iterator[Form]:
    if not (case.gpu and case.workload.startswith("single-")):
        return
    # The solver wants column-major rows, so they are built transposed.
    data = stored_rows(case.examples, case.dim) if case.stored else ()
    columns = [cupy.asarray(array.T, order="C") for array in data]
    scale = cupy.asarray(row_scale(case.dim))[:, None]

    def run(steps: int, seed: int) -> Array:
        rng, count = cupy.random.default_rng(seed), steps * case.batch
        if columns:
            index = rng.integers(0, case.examples, count)
            x, y = (array.take(index, axis=-1) for array in columns)
        else:
            x = rng.standard_normal((case.dim, count), dtype=cupy.float32)
            x *= scale
            y = x.sum(axis=0) + LABEL_NOISE * rng.standard_normal(count, dtype=cupy.float32)
        solver = SGD(
            loss="squared_loss",
            alpha=0.0,
            fit_intercept=False,
            epochs=1,
            tol=0.0,
            shuffle=False,
            learning_rate="constant",
            eta0=case.lr[0] / 2,  # Its loss lacks the factor ½.
            batch_size=case.batch,
            output_type="numpy",
        )
        return solver.fit(x.T, y).coef_ - 1

    run(2, 0)
    yield Form("SGD", run, 2, _MAX_FLOATS // (case.batch * case.dim))
