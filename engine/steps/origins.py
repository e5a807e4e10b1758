"""Which source nodes the lines and the kernels of the IR come from. For workers."""

import json
import re
from collections import defaultdict

from iree.compiler import ir

from passbench.engine.model.onnx_conventions import SOURCES
from passbench.engine.steps.diagnostics import Origins
from passbench.engine.steps.kernel_reading import executables_in
from passbench.engine.steps.locating import MARK, NodeTable, marked_lines
from passbench.engine.steps.mlir_program import ELIDED, MlirProgram, all_ops
from passbench.engine.steps.onnx_program import as_onnx, nodes_in
from passbench.engine.steps.program import Program

# A node in ONNX's text: its name, if any, and its first output.
_ONNX_NODE = re.compile(r'\s*(?:\[(?:"[^"]*"|[^\]]*)\] )?(?:"([^"]*)"|([^\s,"]+))(?:,[^=]*)? = ')


def origins_of(program: Program, table: NodeTable) -> Origins:
    return _of_mlir(program, table) if isinstance(program, MlirProgram) else _of_onnx(program)


def _of_onnx(program: Program) -> Origins:
    names = {}
    for node in nodes_in(as_onnx(program).model):
        recorded = next((entry.value for entry in node.metadata_props if entry.key == SOURCES), "")
        first = next(filter(None, node.output), "")
        names[first] = tuple(json.loads(recorded)) if recorded else (node.name or first,)
    found = enumerate(map(_ONNX_NODE.match, program.text().split("\n")))
    outputs = ((number, match[1] or match[2]) for number, match in found if match)
    return Origins({number: names[name] for number, name in outputs if name in names}, {})


def _of_mlir(program: MlirProgram, table: NodeTable) -> Origins:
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
