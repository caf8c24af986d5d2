"""scikit-learn: `SGDRegressor`, which has only B = 1, fed blocks of rows with validation off."""

from collections.abc import Iterator

import sklearn
from sklearn.linear_model import SGDRegressor
from threadpoolctl import ThreadpoolController

from .blocks import CPU_FLOATS
from .problem import Array, Case, draw_rows, generator, stored_rows
from .timing import Form

_POOLS = ThreadpoolController()


def device(_gpu: bool) -> str:
    return "cpu"


def forms(case: Case) -> Iterator[Form]:
    if case.workload == "single-1":
        yield _train(case, CPU_FLOATS // case.dim)
        yield _train(case, 8 * CPU_FLOATS // case.dim)


def _train(case: Case, rows: int) -> Form:
    data = stored_rows(case.examples, case.dim) if case.stored else ()

    @_POOLS.wrap(limits=1, user_api="blas")
    def run(steps: int, seed: int) -> Array:
        rng = generator(seed)
        model = SGDRegressor(
            penalty=None,
            fit_intercept=False,
            shuffle=False,
            learning_rate="constant",
            eta0=case.lr[0],
        )
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            for _ in range(steps // rows):
                if data:
                    index = rng.integers(case.examples, size=rows)
                    model.partial_fit(*(array.take(index, axis=0) for array in data))
                else:
                    model.partial_fit(*draw_rows(rng, rows, case.dim))
        return model.coef_ - 1

    return Form(f"rows={rows}", run, rows)
