"""Runs a command in a fresh folder, and times it from start to exit."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Row = tuple[str, str, str]
"""What was timed, the figure and its target."""

COLD = ("env", "MESA_SHADER_CACHE_DISABLE=true")


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float
    output: str

    @property
    def document(self) -> Any:  # noqa: ANN401
        return json.loads(self.output)


def command(words: str) -> list[str]:
    """The binary under test, with these arguments, printing nothing but JSON."""
    return [os.environ["NOISESCALE"], *words.split(), "--json", "--quiet"]


def once(words: Sequence[str], exit_code: int = 0) -> Run:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        errors = subprocess.DEVNULL if exit_code else None
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, cwd=folder
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) != exit_code:
            raise RuntimeError(f"{' '.join(words)} failed")
        output.seek(0)
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def best(words: Sequence[str]) -> Run:
    """The fastest of three."""
    return min((once(words) for _ in range(3)), key=lambda run: run.seconds)
