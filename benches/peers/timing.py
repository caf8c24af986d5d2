"""Chooses a peer's fastest form of a workload, times it and checks its result."""

import math
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from .problem import Array, Case, excess
from .theory import Interval, expected

PROBE_SECONDS = 0.015
TIMING_SECONDS = 0.15
TIMINGS = 3


@dataclass(frozen=True)
class Form:
    """One way to write a workload. For σ², a step is one row."""

    name: str
    run: Callable[[int, int], Array | float]
    """Takes steps and a seed, and returns σ² or every run's δ in host memory."""
    stride: int = 1
    """The steps are a multiple of this."""
    max_steps: int = sys.maxsize


@dataclass(frozen=True)
class Result:
    form: str
    steps: int
    rate: float
    """Examples a second."""
    value: float
    """The mean excess loss, or σ²."""
    expected: Interval

    @property
    def correct(self) -> bool:
        return self.value in self.expected


@dataclass(frozen=True)
class _Trial:
    form: Form
    steps: int
    seconds: float
    value: float

    def steps_for(self, seconds: float) -> int:
        stride = self.form.stride
        strides = round(self.steps * seconds / self.seconds / stride)
        return stride * max(1, min(strides, self.form.max_steps // stride))


def wait_until_idle() -> None:
    """Returns once this process's thread pools have stopped spinning."""
    pause = 0.02
    for _ in range(250):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 20:
            return
    raise RuntimeError("a peer's threads are still busy: unset OMP_WAIT_POLICY and KMP_BLOCKTIME")


def measure(case: Case, forms: Iterable[Form]) -> Result | None:
    """The best timing of the fastest form, or None where there are no forms."""
    probes = [_probe(form) for form in forms]
    if not probes:
        return None
    best = max(probes, key=lambda probe: probe.steps / probe.seconds)
    steps = best.steps_for(TIMING_SECONDS)
    trials = [best] if steps == best.steps else []
    wait_until_idle()
    trials += [_time(best.form, steps, seed + 1) for seed in range(len(trials), TIMINGS)]
    per_step = 1 if case.workload == "sigma2" else case.replicas * len(case.lr) * case.batch
    return Result(
        form=best.form.name,
        steps=steps,
        rate=per_step * steps / min(trial.seconds for trial in trials),
        value=fmean(trial.value for trial in trials),
        expected=expected(case, steps, TIMINGS),
    )


def _time(form: Form, steps: int, seed: int) -> _Trial:
    start = time.perf_counter()
    output = form.run(steps, seed)
    seconds = time.perf_counter() - start
    return _Trial(form, steps, seconds, output if isinstance(output, float) else excess(output))


def _probe(form: Form) -> _Trial:
    """A short warm timing. Forms arrive compiled, so a slow first call is not repeated."""
    wait_until_idle()
    trial = _time(form, form.stride, 0)
    if trial.seconds < TIMING_SECONDS:
        trial = _time(form, trial.steps_for(PROBE_SECONDS), 0)
    while trial.seconds < PROBE_SECONDS:
        steps = trial.steps_for(math.sqrt(2) * PROBE_SECONDS)
        if steps <= trial.steps:
            break
        trial = _time(form, steps, 0)
    return trial
