"""The interval in which a correct result lies, from closed forms in f64.

Intervals span six standard errors. That is a few percent or less for σ² and for the mean of many
runs. The loss of one run at its noise floor is known only to a factor of several, however it is
computed, so there the check catches gross errors alone.
"""

import math
from dataclasses import dataclass

import numpy as np

from .problem import LABEL_NOISE, Array, Case, spectrum

STANDARD_ERRORS = 6
ROUNDING = 1e-3
"""Relative allowance for f32."""


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high


def expected(case: Case, steps: int, trials: int = 1) -> Interval:
    """Where the mean of `trials` results lies after `steps` (for σ², after that many rows)."""
    if case.workload == "sigma2":
        return _sigma2(case.dim, steps if case.stored else steps * trials)
    runs = case.replicas * trials
    if case.workload == "quadratic":
        return _quadratic(case, steps, runs)
    return _least_squares(case, steps, runs)


def _around(mean: float, error: float, slack: float = 0) -> Interval:
    """Quantiles of the gamma law with this mean and standard error, by Wilson and Hilferty."""
    c = error / mean / 3
    low, high = (max(0, 1 - c * c + z * c) ** 3 for z in (-STANDARD_ERRORS, STANDARD_ERRORS))
    margin = 1 + ROUNDING + slack
    return Interval(mean * low / margin, mean * high * margin)


def _spread(lam: Array, offset2: Array, var: Array) -> float:
    """The deviation of ½ Σ λj δj² for normal δj, with the rates taken as fully correlated."""
    return float(np.sqrt((var * var / 2 + offset2 * var) @ lam**2).mean())


def _sigma2(dim: int, rows: int) -> Interval:
    """σ² = ‖Hδ‖² + (S + s²) tr H, with its error from the fourth moment of a gradient."""
    lam = spectrum(dim)
    residual2 = lam.sum() + LABEL_NOISE**2
    gradient2 = lam @ lam
    # Write x = zu + w, where z is the standardised residual and w ~ N(0, C) is independent of it.
    uu = gradient2 / residual2
    uhu = (lam**3).sum() / residual2
    trace, trace2 = lam.sum() - uu, gradient2 - 2 * uhu + uu**2
    fourth = 105 * uu**2 + 60 * (uhu - uu**2) + 30 * uu * trace + 3 * trace**2 + 6 * trace2
    second = 3 * uu + trace
    error = residual2 * math.sqrt((fourth - second**2) / rows)
    return _around(residual2 * second - gradient2, error)


def _quadratic(case: Case, steps: int, runs: int) -> Interval:
    lam, lr = spectrum(case.dim), np.array(case.lr)[:, None]
    a2 = (1 - lr * lam) ** 2
    mean2 = a2**steps
    var = lr**2 / case.batch * (1 - mean2) / (1 - a2)
    loss = ((mean2 + var) @ lam).mean() / 2
    return _around(loss, _spread(lam, mean2, var) / math.sqrt(runs))


def _least_squares(case: Case, steps: int, runs: int) -> Interval:
    lam, lr = spectrum(case.dim), np.array(case.lr)[:, None]
    mean = (1 - lr * lam) ** steps
    frozen, slack = np.zeros_like(mean), 0.0
    if case.stored:
        frozen = np.array([_data_set_variance(lam, rate, steps) for rate in case.lr])
        frozen /= case.examples
        # The next order in 1/N grows with the number of directions that have been fitted.
        slack = 3 * (1 - mean).sum(axis=1).max() / case.examples

    def interval(noise: float) -> Interval:
        squares = _second_moments(lam, lr, noise, steps)
        own = _spread(lam, mean**2 + frozen, np.maximum(squares - mean**2, 0)) / math.sqrt(runs)
        shared = _spread(lam, mean**2, frozen)
        return _around(((squares + frozen) @ lam).mean() / 2, math.hypot(own, shared), slack)

    fresh = interval(1 / case.batch)
    if not case.stored or not 0.01 < case.batch / case.examples <= 1:
        return fresh
    # A large batch is less noisy if drawn without replacement. Either sampler is accepted.
    subset = interval((case.examples - case.batch) / (case.examples - 1) / case.batch)
    return Interval(min(subset.low, fresh.low), fresh.high)


def _second_moments(lam: Array, lr: Array, noise: float, steps: int) -> Array:
    """m = E[δ²] under m ← (1 − ηλ)²m + η²(λ²m + λ(S + s²))·noise, where S = Σλm.

    Millions of steps take a moment because S is held over strides of 1/256 of the steps so far.
    """
    decay = (1 - lr * lam) ** 2 + (lr * lam) ** 2 * noise
    m, done = np.ones_like(decay), 0
    while done < steps:
        stride = min(max(1, done // 256), steps - done)
        kept = decay**stride
        fed = lr**2 * lam * ((m @ lam)[:, None] + LABEL_NOISE**2) * noise
        m = kept * m + fed * (1 - kept) / (1 - decay)
        done += stride
    return m


def _data_set_variance(lam: Array, lr: float, steps: int) -> Array:
    """N times the variance of each δj that comes from reusing N rows, to first order in 1/N.

    Label noise moves the optimum, and sampling error in H leaks direction k into direction j with
    weight (aj^t − ak^t)/(λk − λj), where a = 1 − ηλ.
    """
    a = 1 - lr * lam
    mean = a**steps
    gaps = lam - lam[:, None]
    np.fill_diagonal(gaps, 1)
    leak = (mean[:, None] - mean) / gaps
    np.fill_diagonal(leak, math.sqrt(2) * lr * steps * a ** (steps - 1))
    return lam * (leak**2 @ lam) + LABEL_NOISE**2 * (1 - mean) ** 2 / lam
