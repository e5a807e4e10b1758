"""Runs the IR after a step, to tell whether it still computes the right numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.blame.prober import Prober
from passbench.engine.checks.references import expected_of_graph
from passbench.engine.compiler.in_worker import plain_loops
from passbench.engine.errors import InputError, ModelError
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import run_iree_tool
from passbench.engine.jobs.worker import call
from passbench.engine.model.arrays import Array, by_position
from passbench.engine.model.model import Source
from passbench.engine.model.saved_ir import SavedIr
from passbench.engine.pipeline.type_flags import CONVERSIONS, conversions_in
from passbench.engine.storage import toolchains
from passbench.engine.targets.registry import HOST
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import StepResult, Trace

# The device that the build has chosen, which the other way to finish must choose anew.
_DEVICE = re.compile(
    r"^ *util\.global private @__device_\d+ = .*\n"
    r"|(?:, )?stream\.affinity\.default = #hal\.device\.affinity<@__device_\d+>(?:, (?=\w))?",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Judge:
    """A verdict of None means that the IR could not be run."""

    prober: Prober
    trace: Trace
    arrays: Sequence[Array]
    expected: Sequence[Array]
    folder: Path

    def graph_is_right(self, result: StepResult) -> bool | None:
        """A front end's own graph, in its framework."""
        frontend = frontend_of(self.trace.model)
        assert frontend.graph
        names = (tensor.name for tensor in self.trace.model.entry().inputs)
        try:
            source = Source(str(self._saved(result)), frontend.graph.text_format.name, "", False)
            given = dict(zip(names, self.arrays, strict=True))
            outputs = expected_of_graph(frontend, source, given, self.prober.control).outputs
        except (InputError, ModelError):
            return None
        return self._match(outputs)

    def is_right_without_iree(self, result: StepResult) -> bool | None:
        """Imported MLIR in its framework, or Linalg as plain loops."""
        interpreter = frontend_of(self.trace.model).interpreter
        is_lowered = "linalg" in result.ops
        if not (run := plain_loops.run if is_lowered else interpreter):
            return None
        arguments = (self._saved(result), self.prober.entry_of(self.trace).name, list(self.arrays))
        control = self.prober.control.within(self.prober.limit)
        try:
            with toolchains.using(self.trace.recipe.compiler):
                return self._match(call(run, *arguments, control=control, yields=True))
        except ModelError:
            return None

    def is_right(self, result: StepResult, flags: tuple[str, ...]) -> bool | None:
        """MLIR, which IREE finishes with these flags."""
        module, control = self.folder / "module.vmfb", self.prober.control.within(self.prober.limit)
        asked = conversions_in(self.trace.pipeline.flags)
        flags += tuple(f"--iree-input-{name}={str(name in asked).lower()}" for name in CONVERSIONS)
        try:
            arguments = (self._saved(result), flags, module)
            with toolchains.using(self.trace.recipe.compiler):
                call(finish, *arguments, control=control, yields=True)
        except ModelError:
            return None
        finished = replace(
            self.trace, recipe=replace(self.trace.recipe, target=HOST.name), module=module
        )
        fault = self.prober.of_module(finished, self.arrays, self.expected).fault
        if fault and fault.kind != self.prober.fault.kind:
            return None
        return fault is None

    def _match(self, outputs: Sequence[Array]) -> bool:
        found = self.prober.compared(self.trace, by_position(outputs), self.expected)
        return all(each.matches for each in found)

    def _saved(self, result: StepResult) -> Path:
        self.prober.count(f"Running the IR after {result.step}")
        file, trace = self.folder / "state.mlir", self.trace
        file.unlink(missing_ok=True)
        control = self.prober.control.within(None)
        execute(trace.model, trace.pipeline, control, result.step, SavedIr(file))
        return file


def finish(emit: Listener, source: Path, flags: tuple[str, ...], module: Path) -> None:
    """A worker's task. IREE's passes leave alone what is lowered already."""
    source.write_text(_DEVICE.sub("", source.read_text("utf-8")), "utf-8")
    if run_iree_tool("iree-compile", str(source), *flags, f"-o={module}").returncode:
        raise ModelError("This IR cannot be finished.")
