"""Which source nodes the lines and the kernels of the IR come from. For workers."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.compiler.mlir.binding_nodes import nodes_of_bindings
from passbench.engine.compiler.mlir.locations import MARK, NodeTable, marked_lines
from passbench.engine.compiler.mlir.nodes import computes
from passbench.engine.compiler.mlir.program import ELIDED, MlirProgram, all_ops, top_level_ops

_Names = tuple[str, ...]
_EXECUTABLES = ("flow.executable", "stream.executable", "hal.executable")
# Besides dispatching kernels, these allocate, wait and branch.
_HOST_DIALECTS = ("stream", "hal", "vm", "util", "cf", "scf")
# torch-mlir's functions that work out shapes and types. They are no node's.
_SHAPE_LIBRARY = "__torch"
_ON_INTEGERS = re.compile(r"arith\.(extui|shli|ori|index_castui)|util\.assume\.int")
_REDUCING = re.compile(r"reduc|conv(?!er)|matmul|pool|softmax|attention|\.dot")
_BLANK = re.compile(r"tensor\.empty|linalg\.fill|(flow|stream)\.(tensor|async)\.splat")


def origins_of(program: MlirProgram, table: NodeTable) -> Origins:
    """Constants and lists are left out: equal ones are merged, and keep one user's location."""
    module = program.copy().module
    names_at = functools.cache(lambda location: table.names_at(str(location)))
    names = {op: names_at(op.location) for op in all_ops(module) if computes(op)}
    names = {op: found for op, found in names.items() if len(found) < 2 or not _serves_all(op)}
    _give_blanks_to_users(names)
    _add_callees(module, names)
    bodies: dict[str, _Names] = {}
    bindings: dict[str, tuple[_Names, ...]] = {}
    inside: dict[Any, str] = {}
    for kernel, ops in _kernels_in(module):
        names |= dict.fromkeys(filter(_unpacks_operand, ops), ())
        own = (name for op in _without_packing(ops) for name in names.get(op, ()))
        bodies[kernel] = tuple(dict.fromkeys(own))
        bindings[kernel] = nodes_of_bindings(ops, names)
        inside |= dict.fromkeys(ops, kernel)
    # An op's hash changes with its location, so all look-ups come first.
    located = [(op, found, inside.get(op)) for op, found in names.items() if found]
    for index, (op, _, _) in enumerate(located):
        op.location = ir.Location.name(f"{MARK}{index}", context=module.context)
    origins = Origins({}, bodies)
    for mark, number in marked_lines(module.get_asm(enable_debug_info=True, **ELIDED)).items():
        (op, found, owner), line = located[int(mark)], number - 1
        origins.lines[line], origins.rank[line] = found, _rank_of(op)
        if owner:
            origins.inside[line] = owner
        elif callee := _dispatched(op):
            origins.dispatching[line] = callee
            origins.bindings[line] = bindings.get(callee, ())
    return origins


def _unpacks_operand(op: Any) -> bool:
    """Such an op of a kernel has the location of whatever made the operand."""
    is_on_integers = bool(_ON_INTEGERS.fullmatch(op.name)) and op.parent.name == "func.func"
    return is_on_integers or bool(op.name.endswith(".binding.subspan"))


def _without_packing(ops: list[Any]) -> list[Any]:
    """A kernel that packs its result for the next layer computes nothing of that layer."""
    if not any(op.name.startswith(("linalg.", "iree_linalg_ext.")) for op in ops):
        return ops
    return [op for op in ops if op.name != "iree_encoding.set_encoding"]


def _kernels_in(module: Any) -> Iterator[tuple[str, list[Any]]]:
    for executable in (op for op in top_level_ops(module) if op.name in _EXECUTABLES):
        ops = all_ops(executable)
        if export := next((op for op in ops if op.name == f"{executable.name}.export"), None):
            yield export.attributes["sym_name"].value, ops


def _dispatched(op: Any) -> str:
    if not op.name.endswith(".dispatch") or "entry_points" not in op.attributes:
        return ""
    return str(op.attributes["entry_points"][0].value[-1])


def _rank_of(op: Any) -> int:
    """A convolution or another reduction comes first, then any other loop nest or dispatch."""
    kind = str(op.attributes["iterator_types"]) if op.name == "linalg.generic" else op.name
    if _REDUCING.search(kind):
        return 2
    is_loop_nest = op.name.startswith("linalg") and len(op.regions) and op.name != "linalg.fill"
    return 1 if is_loop_nest or _dispatched(op) else 0


def _serves_all(op: Any) -> bool:
    """Such an op has the locations of all the work that it schedules, or holds memory for."""
    what = str(op.attributes["callee"]) if op.name.startswith("vm.call") else op.name
    return op.name.partition(".")[0] in _HOST_DIALECTS and "dispatch" not in what


def _give_blanks_to_users(names: dict[Any, _Names]) -> None:
    """Layers of one shape share the zeros that they start from, at the location of the first."""
    blanks = dict.fromkeys(op for op in names if _BLANK.fullmatch(op.name))
    # A node such as `zeros` is nothing but its blank, and keeps it.
    working = {name for op, found in names.items() if op not in blanks for name in found}
    for op in reversed(blanks):
        if working.issuperset(names[op]):
            users = [use.owner.operation for use in op.result.uses][::-1]
            names[op] = tuple(dict.fromkeys(n for user in users for n in names.get(user, ())))


def _add_callees(module: Any, names: dict[Any, _Names]) -> None:
    """Until it is inlined, a function's body belongs to each node that calls it."""
    functions = {
        op.attributes["sym_name"].value: op
        for op in top_level_ops(module)
        if op.name in ("func.func", "util.func")
    }
    functions = {name: op for name, op in functions.items() if not name.startswith(_SHAPE_LIBRARY)}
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
