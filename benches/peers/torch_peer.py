"""PyTorch: in-place batched products on preallocated buffers, replayed as a CUDA graph on a GPU.

PyTorch draws random numbers on one core, so on a CPU the main form gives each core a thread with
its own generator and its own runs, or its own part of a large batch.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from .blocks import CORES, CPU_FLOATS, GPU_FLOATS, Block, divisor, in_threads, sigma2_rows
from .problem import LABEL_NOISE, Array, Case, row_scale, spectrum, stored_rows, variance
from .timing import Form

_BLOCK_STEPS = 128


def device(gpu: bool) -> str:
    place = _device(gpu)
    return torch.cuda.get_device_name() if place == "cuda" else place


def forms(case: Case) -> Iterator[Form]:
    build = _sigma2 if case.workload == "sigma2" else _train
    if _device(case.gpu) != "cpu":
        yield build(case, GPU_FLOATS, 1)
        return
    if case.replicas > 1:
        threads = divisor(case.replicas, CORES)
    else:
        threads = divisor(case.batch, min(CORES, case.batch * case.dim // CPU_FLOATS))
    yield build(case, CPU_FLOATS, threads)
    if case.stored and case.batch > 1:
        yield build(case, 4 * CPU_FLOATS, threads)
        yield build(case, 16 * CPU_FLOATS, 1, CORES)


def _device(gpu: bool) -> str:
    if gpu and torch.cuda.is_available():
        return "cuda"
    return "mps" if gpu and torch.backends.mps.is_available() else "cpu"


def _graphed(work: Callable[[], None], place: str) -> Callable[[], None]:
    """`work` as a CUDA graph, where there are any."""
    if place != "cuda":
        return work
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def _spread(work: Callable[[int], None], threads: int, cores: int) -> None:
    """Runs `work` in several threads, whose operations may each use `cores` cores."""

    def enter(thread: int) -> None:
        if torch.get_num_threads() != cores:
            torch.set_num_threads(cores)
        with torch.inference_mode():
            work(thread)

    in_threads(enter, threads)


class _Rows:
    """One thread's buffers for a block of rows and labels; for generated data, z and sε."""

    def __init__(self, case: Case, shape: tuple[int, ...]) -> None:
        self.place = _device(case.gpu)
        # Graph capture knows the device's default generator.
        self.generator = torch.Generator() if self.place == "cpu" else None
        self.x = torch.empty(*shape, case.dim, device=self.place)
        self.y = torch.empty(*shape, device=self.place)
        self.index = torch.empty(self.y.numel(), dtype=torch.int32, device=self.place)
        data = stored_rows(case.examples, case.dim) if case.stored else ()
        self.data = [self.tensor(array) for array in data]
        self.labelled = case.workload != "quadratic"

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.place)

    def seed(self, seed: int) -> None:
        (self.generator or torch).manual_seed(seed)

    def draw(self) -> None:
        if self.data:
            x, y = self.data
            self.index.random_(len(y), generator=self.generator)
            torch.index_select(x, 0, self.index, out=self.x.view(-1, x.shape[1]))
            torch.index_select(y, 0, self.index, out=self.y.view(-1))
            return
        self.x.normal_(generator=self.generator)
        if self.labelled:
            self.y.normal_(std=LABEL_NOISE, generator=self.generator)


class _Trainer:
    """A group of runs. The state is θ on stored rows, √λ δ on generated rows, and otherwise δ."""

    def __init__(self, case: Case, block: Block) -> None:
        self.case = case
        self.rows = rows = _Rows(case, (block.steps, block.replicas, block.rows))
        lam, lr = spectrum(case.dim), np.array(case.lr)[:, None]
        self.scale = rows.tensor(row_scale(case.dim) if case.source == "generated" else 1)
        self.start = {"stored": 0, "generated": -self.scale, "injected": 1}[case.source]
        self.rate = rows.tensor(-lr / case.batch) * self.scale**2
        self.decay = rows.tensor(1 - lr * lam)
        self.state = torch.zeros(block.replicas, len(lr), case.dim, device=rows.place)
        self.gradient = torch.zeros_like(self.state)
        self.residual = torch.empty(block.replicas, len(lr), block.rows, device=rows.place)
        self.batches = [(x, x.mT, y[:, None]) for x, y in zip(rows.x, rows.y, strict=True)]
        self.parts = case.batch // block.rows
        self.advance = _graphed(self._advance, rows.place)

    def restart(self) -> None:
        self.state.zero_().add_(self.start)

    def errors(self) -> Array:
        return (self.state / self.scale - int(self.case.stored)).cpu().numpy()

    def accumulate(self, parts: int) -> None:
        """Sums the gradient over `parts` blocks of one batch."""
        ((x, xt, y),) = self.batches
        for part in range(parts):
            self.rows.draw()
            torch.baddbmm(y, self.state, xt, beta=-1, out=self.residual)
            self.gradient.baddbmm_(self.residual, x, beta=min(part, 1))

    def _advance(self) -> None:
        """Takes one block of steps."""
        state, residual, gradient = self.state, self.residual, self.gradient
        if self.parts > 1:
            self.accumulate(self.parts)
            state.addcmul_(self.rate, gradient)
            return
        self.rows.draw()
        if self.case.workload == "quadratic":
            for noise, _, _ in self.batches:
                state.mul_(self.decay).addcmul_(self.rate, noise)
        elif self.case.stored and len(self.case.lr) == 1:
            rate = -self.case.lr[0] / self.case.batch
            for x, xt, y in self.batches:
                torch.baddbmm(y, state, xt, beta=-1, out=residual)
                state.baddbmm_(residual, x, alpha=rate)
        else:
            for x, xt, y in self.batches:
                torch.baddbmm(y, state, xt, beta=-1, out=residual)
                state.addcmul_(self.rate, torch.bmm(residual, x, out=gradient))


def _train(case: Case, floats: int, threads: int, cores: int = 1) -> Form:
    split_batch = case.replicas == 1 and threads > 1
    if split_batch:
        block = Block(1, 1, divisor(case.batch // threads, floats // case.dim))
    else:
        block = Block.of(case, floats, threads, _BLOCK_STEPS)
    trainers = [_Trainer(case, block) for _ in range(threads)]

    def run_replicas(steps: int, seed: int) -> Array:
        errors = []

        def work(thread: int) -> None:
            trainer = trainers[thread]
            trainer.rows.seed(seed * threads + thread)
            for _ in range(case.replicas // threads // block.replicas):
                trainer.restart()
                for _ in range(steps // block.steps):
                    trainer.advance()
                errors.append(trainer.errors())

        _spread(work, threads, cores)
        return np.concatenate(errors)

    def run_split_batch(steps: int, seed: int) -> Array:
        first = trainers[0]
        parts = first.parts // threads
        first.restart()
        for thread, trainer in enumerate(trainers):
            trainer.rows.seed(seed * threads + thread)
            trainer.state = first.state
        for _ in range(steps):
            _spread(lambda thread: trainers[thread].accumulate(parts), threads, cores)
            for trainer in trainers:
                first.state.addcmul_(first.rate, trainer.gradient)
        return first.errors()

    run = run_split_batch if split_batch else run_replicas
    return Form(f"{block}, threads={threads}, cores={cores}", run, block.steps)


class _Summer:
    """Σ‖gi‖² and Σgi at θ = 0, a block of rows at a time."""

    def __init__(self, case: Case, count: int) -> None:
        self.rows = rows = _Rows(case, (count,))
        self.scale = rows.tensor(np.ones(case.dim) if case.stored else row_scale(case.dim))
        self.state = self.scale * (0 if case.stored else -1)
        self.squares = torch.zeros((), device=rows.place)
        self.gradient = torch.zeros(case.dim, device=rows.place)
        work: list[Callable[[], None]]
        if case.stored:
            blocks = zip(*(array.split(count) for array in rows.data), strict=True)
            work = [partial(self._add_stored, x, y) for x, y in blocks]
        else:
            work = [self._add_generated]
        self.blocks = [_graphed(add, rows.place) for add in work]

    def _add_stored(self, x: torch.Tensor, y: torch.Tensor) -> None:
        residual = torch.addmv(y, x, self.state, beta=-1)
        self.gradient.addmv_(x.T, residual)
        norms = torch.linalg.vector_norm(x, dim=1).mul_(residual)
        self.squares += norms @ norms

    def _add_generated(self) -> None:
        self.rows.draw()
        z, residual = self.rows.x, self.rows.y
        residual.addmv_(z, self.state, beta=-1)
        self.gradient.addmv_(z.T, residual)
        self.squares += residual.square_() @ (z.square_() @ self.scale**2)


def _sigma2(case: Case, floats: int, threads: int, cores: int = 1) -> Form:
    rows = sigma2_rows(case, floats, threads)
    summers = [_Summer(case, rows) for _ in range(threads)]

    def run(count: int, seed: int) -> float:
        def work(thread: int) -> None:
            summer = summers[thread]
            summer.rows.seed(seed * threads + thread)
            summer.squares.zero_()
            summer.gradient.zero_()
            for block in range(thread, count // rows, threads):
                summer.blocks[block % len(summer.blocks)]()

        _spread(work, threads, cores)
        squares = sum(summer.squares.item() for summer in summers)
        gradient = sum((summer.gradient * summer.scale).cpu().numpy() for summer in summers)
        return variance(squares, gradient, count)

    name = f"rows={rows}, threads={threads}, cores={cores}"
    if case.stored:
        return Form(name, run, case.batch, case.batch)
    return Form(name, run, rows * threads)
