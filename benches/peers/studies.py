"""Times whole studies of files and of wide problems, and says where their CPU time went."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .commands import COLD, Row, Run, best, command
from .problem import draw_rows, generator

SHAPES = (
    (500, 30, 0.5),
    (2_000, 8, 0.1),
    (5_000, 60, 0.3),
    (20_000, 32, 0.5),
    (40_000, 12, 0.01),
    (100_000, 20, 0.5),
    (100_000, 20, 0.02),
)
"""Rows, features, and the share of rows with the rarer label."""

LARGE = (200_000, 256, 0.5)
SAMPLING_SECONDS = 0.01


def write_pair(folder: str, count: int, dim: int, share: float) -> None:
    """The same correlated features with a number to predict, and with a label."""
    rng = generator(count, dim)
    x, y = draw_rows(rng, count, dim)
    y += y.std() / 2 * rng.standard_normal(count, dtype=np.float32)
    x = x @ np.linalg.qr(rng.standard_normal((dim, dim)))[0].astype(np.float32)
    np.save(Path(folder, "squared.npy"), np.column_stack([x, y]))
    np.save(Path(folder, "logistic.npy"), np.column_stack([x, y > np.quantile(y, 1 - share)]))


def _pair(folder: Path, shape: tuple[int, int, float]) -> list[str]:
    """The two studies' words. Another process writes, since a child's memory starts as ours."""
    call = f"from peers.studies import write_pair; write_pair({str(folder)!r}, *{shape})"
    subprocess.run([sys.executable, "-c", call], check=True)
    return [f"study --data {folder / loss}.npy --loss {loss}" for loss in ("squared", "logistic")]


def _thread_seconds(pid: int) -> dict[int, float]:
    """The CPU time so far of the program's own threads: the first, and its pool's."""
    seconds = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        if int(task.name) == pid or (task / "comm").read_text().startswith("host"):
            seconds[int(task.name)] = int((task / "schedstat").read_text().split()[0]) / 1e9
    return seconds


def _host_share(words: Sequence[str]) -> float:
    """Those threads' share of the CPU time, both without reading and solving."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        start, samples, threads = time.perf_counter(), [], {}
        process = subprocess.Popen(words, stdout=output, cwd=folder)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            try:
                threads.update(_thread_seconds(process.pid))
            except OSError:  # A thread has just ended.
                continue
            samples.append((time.perf_counter() - start, sum(threads.values())))
            time.sleep(SAMPLING_SECONDS)
        output.seek(0)
        setup = json.load(output)["timing"]["setup_seconds"]
    before = max((host for when, host in samples if when <= setup), default=0)
    return (samples[-1][1] - before) / (ended[2].ru_utime + ended[2].ru_stime - before)


def _timed(words: str) -> tuple[Run, str]:
    """The best run of a study, which must recommend something, and its host's share."""
    run = best(command(words))
    if not run.document["sweep"]["recommended"]:
        raise RuntimeError(f"`{words}` recommends nothing")
    return run, f"{_host_share(command(words)):.0%}"


def _target(run: Run) -> str:
    document = run.document
    return f"{document['sweep']['target_excess'] / document['problem']['min_loss']:.0%}"


def _default() -> Iterator[Row]:
    run, host = _timed("study")
    timing = run.document["timing"]
    counts = f"{timing['pipelines']} pipelines, {timing['idle_waits']} idle waits, "
    counts += f"{timing['bytes_read'] / 1e6:.1f} MB read; host {host}"
    yield "`study`", counts, "10, 300, 25 MB; 20%"
    if earlier := os.environ.get("EARLIER"):
        for name, launcher, target in ("cached", (), "2.5×"), ("compiling", COLD, "1.7×"):
            old = best([*launcher, earlier, *command("study")[1:]]).seconds
            new = best([*launcher, *command("study")]).seconds
            figure = f"{new:.2f} s against {old:.2f} s: {old / new:.1f}×"
            yield f"`study` against `$EARLIER`, shaders {name}", figure, target


def studies(folder: Path) -> Iterator[Row]:
    yield from _default()
    for shape in *SHAPES, LARGE:
        (squared, first), (logistic, second) = map(_timed, _pair(folder, shape))
        figure = f"{squared.seconds:.1f} s squared, {logistic.seconds:.1f} s logistic: "
        figure += f"{logistic.seconds / squared.seconds:.1f}×; host {first}, {second}; "
        figure += f"targets {_target(squared)}, {_target(logistic)}"
        what = f"`study` of {shape[0]:,} × {shape[1]}, {shape[2]:.0%} positive"
        yield what, figure, "60 s; 20%" if shape == LARGE else "3×; 20%"
    run, host = _timed("study --dim 1000")
    figure = f"{run.seconds:.1f} s; host {host}; target {_target(run)}"
    yield "`study --dim 1000`", figure, "60 s; 20%"
