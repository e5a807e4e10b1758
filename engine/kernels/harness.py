"""Compiles a module that runs one kernel as its model does, on buffers of zeros. For workers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.dispatches import Buffer, Dispatch, dispatches_in
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir, top_level_ops
from passbench.engine.compiler.session import Compiler
from passbench.engine.jobs.control import Listener
from passbench.engine.kernels.harnesses import NOT_IN_A_CALL, Harness, HarnessOrder, function_for
from passbench.engine.pipeline.kernel_scopes import edits_in, kind_of, scope_in_force
from passbench.engine.pipeline.named_files import named_by_edits, named_by_flags
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.storage.snapshots import Snapshot
from passbench.engine.trace.runners import run_step

# One submission repeats the kernel, so that the cost of submitting is shared among many runs.
_REPEATS = (1, 8, 64)
_MOST_DISPATCHES = 128
_UNKNOWN_SIZES = "Its sizes depend on the data, or on the round of a loop."


def compile_harnesses(
    emit: Listener, flags: tuple[str, ...], orders: Sequence[HarnessOrder]
) -> list[dict[str, Harness | str]]:
    """For each order and kernel, its harness or the reason why it has none."""
    compiler = Compiler(flags)
    return [_fill(order, compiler) for order in orders]


def _fill(order: HarnessOrder, compiler: Compiler) -> dict[str, Harness | str]:
    module = compiler.parse_file(order.ir)
    dispatches, devices = dispatches_in(module, order.function, order.shapes), _devices_of(module)
    made: dict[str, Harness | str] = {}
    for name, executable in order.kernels.items():
        if not (runs := dispatches.get(name)):
            made[name] = _UNKNOWN_SIZES if name in dispatches else NOT_IN_A_CALL
            continue
        repeats = tuple(n for n in _REPEATS if n == 1 or n * len(runs) <= _MOST_DISPATCHES)
        text = _module_text(module, devices, executable, runs, repeats)
        edits = order.translation.kernel_edits
        edits = edits_in(edits, scope_in_force(edits, name, kind_of(executable)))
        try:
            file = _compiled(text, replace(order.translation, kernel_edits=edits), compiler)
            made[name] = Harness(
                name, file, len(runs), repeats, any(run.is_in_loop for run in runs)
            )
        except StepFailed as failure:
            errors = (d.message for d in compiler.take_diagnostics() if d.severity == "error")
            made[name] = f"It does not compile alone: {str(failure) or next(errors, '')}"
    return made


def _compiled(text: str, translation: Step, compiler: Compiler) -> Path:
    read = (*named_by_flags(compiler.flags).read, *named_by_edits(translation.kernel_edits).read)
    key = key_of("harness", text, compiler.flags, translation, Snapshot.of(read).digests)
    cache = Cache.default()
    if not (file := cache.file(key)):
        program = MlirProgram(compiler.parse(text.encode(), "harness"))
        module = as_mlir(run_step(translation, program, compiler)).for_change()
        compiler.run_phases(module, "executable-targets", "vm")
        file = cache.put_bytes(".vmfb", compiler.serialize(module))
        cache.put_value(key, file)
    return file


def _devices_of(module: Any) -> list[str]:
    globals_ = (op for op in top_level_ops(module) if op.name == "util.global")
    devices = (op for op in globals_ if str(op.attributes["type"]) == "!hal.device")
    return [op.get_asm(use_local_scope=True) for op in devices]


def _module_text(
    module: Any,
    devices: list[str],
    executable: str,
    dispatches: Sequence[Dispatch],
    repeats: Iterable[int],
) -> str:
    affinity = module.attributes["stream.affinity.default"]
    used = dict.fromkeys(binding.buffer for each in dispatches for binding in each.bindings)
    # Numbered anew, so that an edit of another kernel leaves this text as it is.
    buffers = {buffer: f"buffer{n}" for n, buffer in enumerate(used)}
    return "\n".join(
        (
            f"module attributes {{stream.affinity.default = {affinity}}} {{",
            *devices,
            executable,
            *(_zeros(buffer, name, affinity) for buffer, name in buffers.items()),
            *(_function(dispatches, count, buffers, affinity) for count in repeats),
            "}",
        )
    )


def _zeros(buffer: Buffer, name: str, affinity: str) -> str:
    sized = f"{buffer.type}{{%size}}"
    return f"""
util.global private mutable @{name} : {buffer.type}
util.initializer {{
  %start = arith.constant 0 : index
  %size = arith.constant {buffer.size} : index
  %zero = arith.constant 0 : i8
  %buffer = stream.resource.alloc uninitialized on({affinity}) : {sized}
  %done = stream.cmd.execute once on({affinity}) with(%buffer as %inside: {sized}) {{
    stream.cmd.fill %zero, %inside[%start for %size] : i8 -> {sized}
  }} => !stream.timepoint
  %filled = stream.timepoint.await %done => %buffer : {sized}
  util.global.store %filled, @{name} : {buffer.type}
  util.return
}}"""


def _function(
    dispatches: Sequence[Dispatch], repeats: int, buffers: Mapping[Buffer, str], affinity: str
) -> str:
    constants: dict[str, str] = {}

    def value(constant: str | int) -> str:
        written = f"{constant} : index" if isinstance(constant, int) else constant
        return constants.setdefault(written, f"%constant{len(constants)}")

    def sized(buffer: Buffer) -> str:
        return f"{buffer.type}{{{value(buffer.size)}}}"

    def command(dispatch: Dispatch) -> str:
        workload = f"[{', '.join(map(value, dispatch.workload))}]" if dispatch.workload else ""
        types = ", ".join(each.rpartition(" : ")[2] for each in dispatch.uniforms)
        uniforms = f"({', '.join(map(value, dispatch.uniforms))} : {types})" if types else ""
        bindings = ", ".join(
            f"{b.access} %in_{buffers[b.buffer]}[{value(b.offset)} for {value(b.length)}]"
            f" : {sized(b.buffer)}"
            for b in dispatch.bindings
        )
        entry_points = ", ".join(dispatch.entry_points)
        return f"stream.cmd.dispatch {{{entry_points}}}{workload}{uniforms} {{ {bindings} }}"

    commands = [command(each) for each in dispatches] * repeats
    captures = ", ".join(f"%{name} as %in_{name}: {sized(b)}" for b, name in buffers.items())
    last, last_name = list(buffers.items())[-1]
    return "\n".join(
        (
            f"util.func public @{function_for(repeats)}() {{",
            *(f"{name} = arith.constant {written}" for written, name in constants.items()),
            *(f"%{name} = util.global.load @{name} : {b.type}" for b, name in buffers.items()),
            f"%done = stream.cmd.execute on({affinity}) with({captures}) {{",
            *commands,
            "} => !stream.timepoint",
            f"%ready = stream.timepoint.await %done => %{last_name} : {sized(last)}",
            f"util.global.store %ready, @{last_name} : {last.type}",
            "util.return",
            "}",
        )
    )
