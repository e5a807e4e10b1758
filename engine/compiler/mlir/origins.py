"""Which source nodes the lines and the kernels of the IR come from. For workers."""

from collections import defaultdict

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.compiler.mlir.kernels import executables_in
from passbench.engine.compiler.mlir.locations import MARK, NodeTable, marked_lines
from passbench.engine.compiler.mlir.program import ELIDED, MlirProgram, all_ops


def origins_of(program: MlirProgram, table: NodeTable) -> Origins:
    module = program.copy().module
    kernels: dict[str, dict[str, None]] = defaultdict(dict)
    for name, executable in executables_in(module).items():
        for op in all_ops(executable):
            kernels[name] |= dict.fromkeys(table.names_at(str(op.location)))
    names = {}
    for index, op in enumerate(all_ops(module)):
        if found := table.names_at(str(op.location)):
            names[str(index)] = found
            # Equal kernels are merged, and only their dispatches still tell them apart.
            for symbol in op.attributes["entry_points"] if op.name == "stream.cmd.dispatch" else ():
                kernels[symbol.value[-1]] |= dict.fromkeys(found)
            op.location = ir.Location.name(f"{MARK}{index}", context=module.context)
    lines = marked_lines(module.get_asm(enable_debug_info=True, **ELIDED))
    by_line = {line - 1: names[index] for index, line in lines.items()}
    return Origins(by_line, {name: tuple(found) for name, found in kernels.items()})
