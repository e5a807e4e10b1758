"""Which source nodes the lines and the kernels of the IR come from. For workers."""

import functools
from collections import defaultdict
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.compiler.mlir.kernels import executables_in
from passbench.engine.compiler.mlir.locations import MARK, NodeTable, marked_lines
from passbench.engine.compiler.mlir.nodes import computes
from passbench.engine.compiler.mlir.program import ELIDED, MlirProgram, all_ops, top_level_ops

_Names = tuple[str, ...]


def origins_of(program: MlirProgram, table: NodeTable) -> Origins:
    """Constants and lists are left out: equal ones are merged, and keep one user's location."""
    module = program.copy().module
    names_at = functools.cache(lambda location: table.names_at(str(location)))
    names = {op: names_at(op.location) for op in all_ops(module) if computes(op)}
    _add_callees(module, names)
    kernels: dict[str, dict[str, None]] = defaultdict(dict)
    for kernel, executable in executables_in(module).items():
        kernels[kernel] = dict.fromkeys(n for op in all_ops(executable) for n in names.get(op, ()))
    located = [(op, found) for op, found in names.items() if found]
    for index, (op, found) in enumerate(located):
        # Equal kernels are merged, and only their dispatches still tell them apart.
        for symbol in op.attributes["entry_points"] if op.name == "stream.cmd.dispatch" else ():
            kernels[symbol.value[-1]] |= dict.fromkeys(found)
        op.location = ir.Location.name(f"{MARK}{index}", context=module.context)
    lines = marked_lines(module.get_asm(enable_debug_info=True, **ELIDED))
    by_line = {line - 1: located[int(index)][1] for index, line in lines.items()}
    return Origins(by_line, {name: tuple(found) for name, found in kernels.items()})


def _add_callees(module: Any, names: dict[Any, _Names]) -> None:
    """Until it is inlined, a function's body belongs to each node that calls it."""
    functions = {
        op.attributes["sym_name"].value: op
        for op in top_level_ops(module)
        if op.name in ("func.func", "util.func")
    }
    calls = ("func.call", "util.call")
    pending = [op for op, found in names.items() if found and op.name in calls]
    while pending:
        call = pending.pop()
        callee = functions.get(call.attributes["callee"].value)
        for op in all_ops(callee)[1:] if callee is not None else ():
            if op in names and not set(names[call]) <= set(names[op]):
                names[op] = tuple(dict.fromkeys((*names[op], *names[call])))
                if op.name in calls:
                    pending.append(op)
