"""The default `sweep` from start to exit, against JAX replaying its cells once they are known.

At each batch size JAX trains 16 rates × 16 seeds on shared batches, for 1.1 times the best rate's
steps. Its compiling is left out, and it evaluates no loss on the way.
"""

import math
import time
from typing import Any

import numpy as np

from . import commands, jax_peer
from .problem import Case, excess
from .timing import TIMINGS, Form, wait_until_idle

RATES = 16
TARGET = 2


def compare() -> list[str]:
    """A sentence for each JAX. It fails if JAX's best rate does not end near the target."""
    ours = commands.best(commands.command("sweep"))
    document = ours.document
    times = zip(*(_replay(document, best) for best in document["best"]), strict=True)
    lines = []
    for name, seconds in zip(("plain", "tuned"), map(sum, times), strict=True):
        ratio = seconds / ours.seconds
        lines.append(
            f"The default `sweep` takes {ours.seconds:.2f} s, and {name} JAX's replay "
            f"{seconds:.2f} s: {ratio:.2f}×. Target ≥ {TARGET}×: "
            f"{'met' if ratio >= TARGET else 'missed'}"
        )
    return lines


def _replay(document: Any, best: Any) -> tuple[float, float]:  # noqa: ANN401
    """The seconds of the plain form at one batch size, and of the fastest."""
    config, batch = document["config"], best["batch"]
    case = Case(
        workload="rates",
        source="generated",
        dim=config["dim"],
        examples=config["examples"],
        batch=batch,
        replicas=config["replicas"],
        lr=_about(best["lr"]),
        gpu=not document["adapter"]["software"],
    )
    steps = math.ceil(1.1 * best["steps"])
    forms = jax_peer.plain_form(case), *jax_peer.replay_forms(case)
    seconds = [_seconds(form, steps, document["target_excess"]) for form in forms]
    return seconds[0], min(seconds)


def _about(best: float) -> tuple[float, ...]:
    """The best rate, and then its neighbours on the sweep's scale."""
    notches = sorted(range(-RATES // 2, RATES // 2), key=abs)
    return tuple(best * 2 ** (notch / 12) for notch in notches)


def _seconds(form: Form, steps: int, target: float) -> float:
    """A form takes its steps in blocks, and is not charged for those that it takes too many."""
    taken = form.stride * math.ceil(steps / form.stride)
    times = []
    for seed in range(TIMINGS):
        wait_until_idle()
        start = time.perf_counter()
        errors = np.asarray(form.run(taken, seed))
        times.append(time.perf_counter() - start)
        end = excess(errors[..., 0, :])
        if not target / 10 < end < 1.5 * target:
            raise RuntimeError(f"JAX ends at {end:.3g}, and the target is {target:.3g}")
    return min(times) * steps / taken
