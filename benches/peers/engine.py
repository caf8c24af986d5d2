"""Runs `noisescale bench` on one workload."""

import json
import math
import subprocess

from .problem import Case
from .theory import expected
from .timing import Result, wait_until_idle


def measure(binary: str, workload: str, source: str, dim: int) -> tuple[str, Case, Result]:
    """The adapter's description, the shape that the engine ran, and its checked result."""
    command = [binary, "bench", "--json", "--chosen-only"]
    command += ["--workload", workload, "--source", source, "--dim", str(dim)]
    wait_until_idle()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"exit status {done.returncode}: {done.stderr.strip()}")
    document = json.loads(done.stdout)
    adapter, (row,) = document["adapter"], document["rows"]
    case = Case(
        workload=row["workload"],
        source=row["source"],
        dim=row["dim"],
        examples=row["examples"] or 0,
        batch=row["batch"],
        replicas=row["replicas"],
        lr=tuple(row["lr"]),
        gpu=not adapter["software"],
    )
    if (case.workload, case.source, case.dim) != (workload, source, dim):
        raise RuntimeError(f"the engine ran another workload: {case}")
    steps, value = row["steps"], row["excess"]
    if workload == "sigma2":
        steps, value = case.batch, row["sigma2"]
    result = Result(
        form=json.dumps(row["layout"]),
        steps=steps,
        rate=row["examples_per_second"],
        value=math.nan if value is None else value,
        expected=expected(case, steps),
    )
    return f"{adapter['name']} ({adapter['backend']})", case, result
