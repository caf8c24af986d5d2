"""The Markdown table, and the verdict on the targets."""

import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from .blocks import CORES
from .problem import Case
from .timing import Result

ENGINE = "noisescale"
CEILING = "Numba"


@dataclass(frozen=True)
class Row:
    case: Case
    results: dict[str, Result]
    """By contestant. One that has no form of this workload is absent."""

    def ratio(self, name: str = ENGINE) -> float | None:
        """A contestant's rate over that of the fastest correct peer, if its own is correct."""
        rates = {name: result.rate for name, result in self.results.items() if result.correct}
        peers = [rate for peer, rate in rates.items() if peer not in (ENGINE, CEILING)]
        return rates[name] / max(peers) if name in rates and peers else None


def label(workload: str, source: str, dim: int) -> str:
    return f"{workload}, {source}, d = {dim}"


def header(names: Sequence[str]) -> str:
    titles = [f"{name} (ceiling)" if name == CEILING else name for name in names]
    return "\n".join(
        [
            f"Millions of examples a second. The ratio is to the fastest peer, {CEILING} aside.",
            "",
            _line(["workload", "source", "d", *titles, "ratio"]),
            _line(["---", "---", *["---:"] * (len(names) + 2)]),
        ]
    )


def line(row: Row, names: Sequence[str]) -> str:
    case = row.case
    cells = [_cell(row.results.get(name)) for name in names]
    ratio = row.ratio()
    cells.append("" if ratio is None else f"{ratio:.2f}×")
    return _line([case.workload, case.source, str(case.dim), *cells])


def describe(result: Result) -> str:
    return (
        f"{result.value:.5g} after {result.steps:,} steps, where theory allows "
        f"{result.expected.low:.5g} to {result.expected.high:.5g} ({result.form})"
    )


def summary(rows: Sequence[Row]) -> list[str]:
    """The headline ratios, then each target that these rows bear on."""
    ratios = {row.case: ratio for row in rows if (ratio := row.ratio())}
    if not ratios:
        return []
    mean = geometric_mean(ratios.values())
    stored = [case for case in ratios if case.stored]
    generated = [case for case in ratios if not case.stored]
    lines = [f"Geometric mean of {len(ratios)} ratios: {mean:.2f}×"]
    if ceilings := [ratio for row in rows if (ratio := row.ratio(CEILING))]:
        lines.append(f"The same for {CEILING}: {geometric_mean(ceilings):.2f}×")
    for kind, cases in ("generated or injected", generated), ("stored", stored):
        if cases:
            worst = min(cases, key=ratios.__getitem__)
            where = label(worst.workload, worst.source, worst.dim)
            lines.append(f"Worst {kind}: {ratios[worst]:.2f}× ({where})")

    gpu = rows[0].case.gpu
    if gpu:
        small = [case for case in ratios if case.workload.startswith("single-")]
        small = [case for case in small if case.batch <= 1024]
        many = [case for case in ratios if case.workload in ("ensemble", "rates")]
        rest = [case for case in ratios if case not in small + many]
        targets = [
            ("single runs with B ≤ 1,024", small, 10),
            ("ensembles and sweeps", many, 4),
            ("the rest", rest, 2),
        ]
    else:
        lines.append(f"Target, geometric mean ≥ 3×: {'met' if mean >= 3 else 'missed'}")
        targets = [
            ("every generated or injected workload", generated, 3),
            ("every stored workload (the aim)", stored, 2),
            ("every stored workload (the minimum)", stored, 1),
        ]
    for name, cases, target in targets:
        if cases:
            misses = sum(ratios[case] < target for case in cases)
            verdict = f"missed by {misses} of {len(cases)}" if misses else "met"
            lines.append(f"Target, {name} ≥ {target}×: {verdict}")
    if gpu:
        lines += _hardware_sigma2(rows)
    return lines


def processor() -> str:
    info = Path("/proc/cpuinfo")
    fields = info.read_text().splitlines() if info.exists() else []
    names = (field.partition(":")[2].strip() for field in fields if field.startswith("model name"))
    return f"{next(names, platform.processor() or platform.machine())}, {CORES} cores"


def _hardware_sigma2(rows: Sequence[Row]) -> list[str]:
    lines = ["Target, stored σ² ≥ 80% of copy bandwidth: see `noisescale bench`"]
    for row in rows:
        if (row.case.workload, row.case.source, row.case.dim) == ("sigma2", "generated", 32):
            seconds = 1e9 / row.results[ENGINE].rate
            lines.append(
                f"Target, σ² of 10⁹ generated rows at d = 32 in under 0.2 s on an H100: "
                f"{seconds:.3g} s at this adapter's rate"
            )
    return lines


def _cell(result: Result | None) -> str:
    if result is None:
        return ""
    millions = f"{float(f'{result.rate / 1e6:.3g}'):,g}"
    return millions if result.correct else f"{millions} **wrong**"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
