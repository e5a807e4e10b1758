"""Follows a module's host code, once its kernels are translated, for the launches of one call."""

import math
from dataclasses import dataclass, field

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from passbench.engine.compiler.mlir.program import all_ops, top_level_ops
from passbench.engine.memory.control_flow import Interpreter, line_of
from passbench.engine.memory.host_values import Shaped
from passbench.engine.memory.ledger import DISPATCH, Ledger
from passbench.engine.memory.plan import Bound
from passbench.engine.memory.stream_ops import LoadedModule, StreamOps
from tests.benchmarks.gpu_counts.llvm_text import Uncountable

_TRANSLATED = "hal/executable-targets"


@dataclass(frozen=True)
class Launch:
    kernel: str
    grid: tuple[int, ...]
    workgroup_size: tuple[int, ...]
    constants: tuple[int, ...]

    @property
    def workgroups(self):
        return math.prod(self.grid)


@dataclass(frozen=True)
class Arguments:
    """Their shapes. With an `integer`, each that the host or a kernel reads has that value."""

    shapes: tuple[tuple[int, ...], ...]
    integer: int | None = None


@dataclass
class Commands:
    """Those of one call. `transfers` counts the copies and fills that are left to the driver."""

    launches: list[Launch] = field(default_factory=list)
    transfers: int = 0


def commands_of(trace, calls):
    """`calls` has the arguments for each function. The result is by function too."""
    file = next(each.after for each in trace.results if each.step == _TRANSLATED)
    with ir.Context():
        module = ir.Module.parse(file.read_text("utf-8")).operation
        PassManager.parse("builtin.module(lower-affine)").run(module)
        return {function: _Call(module).follow(function, each) for function, each in calls.items()}


class _Call:
    def __init__(self, module):
        self._functions = {_name(op): op for op in top_level_ops(module) if op.name == "util.func"}
        exports = (op for op in all_ops(module) if op.name == "hal.executable.export")
        self._exports = {_name(op): op for op in exports}
        self._commands = Commands()
        self._ledger = Ledger()

    def follow(self, function, arguments):
        interpreter = StreamOps(LoadedModule(self._functions, {}), self._ledger).interpreter
        interpreter.handlers |= {
            "stream.cmd.dispatch": self._dispatch,
            "stream.cmd.copy": self._transfer,
            "stream.cmd.fill": self._transfer,
            "stream.resource.load": lambda op, operands: [arguments.integer],
        }
        interpreter.run(self._functions[function].regions[0], [*map(Shaped, arguments.shapes)])
        plan = self._ledger.plan(function)
        has_endless_loop = any(each.rounds is None for each in plan.commands)
        if has_endless_loop or plan.bound in (Bound.AT_MOST, Bound.WORST_AT_LEAST):
            raise Uncountable(f"The data decides which kernels {function} launches.")
        return self._commands

    def _dispatch(self, op, operands):
        kernel = op.attributes["entry_points"][0].value[-1]
        export = self._exports[kernel]
        if "condition_fallback" in export.attributes:
            raise Uncountable(f"{kernel} has several versions.")
        sizes, constants, *_ = op.attributes["operandSegmentSizes"]
        numbers = operands[: sizes + constants]
        if None in numbers:
            raise Uncountable(f"The sizes of {kernel} depend on the data.")
        device = None
        grid = Interpreter({}, Ledger()).run(export.regions[0], [device, *numbers[:sizes]])
        workgroup_size = tuple(each.value for each in export.attributes["workgroup_size"])
        launch = Launch(kernel, tuple(grid), workgroup_size, tuple(numbers[sizes:]))
        if launch.workgroups:
            self._commands.launches.append(launch)
        self._note(op)
        return []

    def _transfer(self, op, operands):
        self._commands.transfers += 1
        self._note(op)
        return []

    def _note(self, command):
        """The ledger then tells if it stands in a branch or a loop that was not followed."""
        self._ledger.run(DISPATCH, "", (line_of(command),), (), ())


def _name(op):
    return op.attributes["sym_name"].value
