"""A kernel's facts as text, for the window, the command line and the report."""

from collections.abc import Iterable

from passbench.engine.kernels.facts import KernelFacts
from passbench.engine.kernels.notes import amount
from passbench.engine.measuring.reports import rounded

UNKNOWN = "–"
_OF_A_CPU = ("FLOP", "Bytes", "FLOP/byte", "Workgroups", "Spills")
_OF_A_GPU = ("FLOP", "Bytes", "Workgroups", "Threads", "Shared", "Registers", "Spills", "Matrix")


def cells_of(kernel: KernelFacts) -> dict[str, str]:
    """By the title of the column. Each is for one dispatch, and what is not known is left out."""
    code = kernel.code
    size = kernel.anatomy.bytes
    cells = {
        "FLOP": kernel.flop and amount(kernel.flop, "").strip(),
        "Bytes": size and amount(size, "B"),
        "FLOP/byte": kernel.intensity and rounded(kernel.intensity),
        "Workgroups": code.workgroups and f"{code.workgroups:,}",
        "Threads": code.workgroup_size and "x".join(map(str, code.workgroup_size)),
        "Shared": code.shared_bytes is not None and amount(code.shared_bytes, "B"),
        "Registers": code.registers and str(code.registers),
        "Spills": code.spills is not None and str(code.spills),
        "Matrix": code.matrix_units is not None and ("yes" if code.matrix_units else "no"),
    }
    return {title: str(text) for title, text in cells.items() if text}


def fact_table(
    kernels: Iterable[KernelFacts], *, is_gpu: bool
) -> tuple[list[str], list[list[str]]]:
    """Its titles, and a row for each kernel that starts with its name."""
    titles = _OF_A_GPU if is_gpu else _OF_A_CPU
    rows = []
    for kernel in kernels:
        cells = cells_of(kernel)
        rows.append([kernel.name, *(cells.get(title, UNKNOWN) for title in titles)])
    return ["Kernel", *titles], rows
