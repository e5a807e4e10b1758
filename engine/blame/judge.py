"""Runs the IR after a step, to tell whether it still computes the right numbers."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from passbench.engine.blame.nodes import notable_excess
from passbench.engine.blame.prober import Prober
from passbench.engine.checks.difference import Difference
from passbench.engine.checks.references import expected_in_framework, expected_of_graph
from passbench.engine.compiler.in_worker import plain_form, plain_loops
from passbench.engine.errors import InputError, ModelError
from passbench.engine.extras import installed
from passbench.engine.frontends.opening import open_model
from passbench.engine.frontends.registry import FRONTENDS, frontend_of
from passbench.engine.jobs.control import Control, Listener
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
# A compile that resumes needs that device. So it stays, and only its definition changes.
_DEVICE_DEFINITION = re.compile(r"(?<=util\.global private @__device_0 = ).*")
_ANY_LOCAL_DEVICE = '#hal.device.alias<"local"> : !hal.device'

_LOOP_DIALECTS = set("builtin func linalg tensor arith math complex scf cf affine index".split())
# Plain loops take Linalg that is still mixed with these.
_WRAPPING_DIALECTS = {"torch", "torch_c", "util", "hal", "flow", "iree_tensor_ext"}


@dataclass(frozen=True)
class Judge:
    """A verdict of None means that the IR could not be run."""

    prober: Prober
    trace: Trace
    arrays: Sequence[Array]
    expected: Sequence[Array]
    folder: Path

    def can_run_without_iree(self, result: StepResult) -> bool:
        """Whether it is worth a try, by the IR's dialects."""
        return self._runner_of(result) is not None

    def is_right_without_iree(self, result: StepResult) -> bool | None:
        """A front end's graph or dialect in its framework, or Linalg as plain loops."""
        run = self._runner_of(result)
        assert run
        try:
            with toolchains.using(self.trace.recipe.compiler):
                outputs = run(self._saved(result))
        except (InputError, ModelError):
            return None
        pairs = zip(outputs, self.expected, strict=False)
        signed = by_position([_with_sign_of(*pair) for pair in pairs])
        if not self._shows_fault(self.prober.compared(self.trace, signed, self.expected)):
            return True
        # Wrong numbers do not explain a crash or a hang.
        return False if self.prober.fault.kind == "mismatch" else None

    def is_right(self, result: StepResult, flags: tuple[str, ...], after: str) -> bool | None:
        """MLIR, which IREE finishes with these flags, from the start or `after` a phase."""
        module = self.folder / "module.vmfb"
        asked = conversions_in(self.trace.pipeline.flags)
        flags += tuple(f"--iree-input-{name}={str(name in asked).lower()}" for name in CONVERSIONS)
        try:
            arguments = (self._saved(result), flags, after, module)
            with toolchains.using(self.trace.recipe.compiler):
                call(finish, *arguments, control=self._limited(), yields=True)
        except ModelError:
            return None
        finished = replace(
            self.trace, recipe=replace(self.trace.recipe, target=HOST.name), module=module
        )
        seen = self.prober.of_module(finished, self.arrays, self.expected)
        if seen.fault and seen.fault.kind != self.prober.fault.kind:
            return None
        return not self._shows_fault(seen.differences) if seen.differences else seen.fault is None

    def _shows_fault(self, found: Sequence[Difference]) -> bool:
        """Another way to run the IR rounds otherwise, which must not pass for the build's fault."""
        return not all(each.matches or each.excess <= self._notable_excess for each in found)

    @cached_property
    def _notable_excess(self) -> float:
        if self.prober.fault.kind != "mismatch":
            return 1
        built = self.prober.of_module(self.trace, self.arrays, self.expected)
        return notable_excess(max((each.excess for each in built.differences), default=0))

    def _runner_of(self, result: StepResult) -> Callable[[Path], Sequence[Array]] | None:
        dialects = set(result.ops)
        if not result.is_mlir:
            # A graph that was saved with nodes for microkernels cannot be run as it is.
            return None if "passbench" in dialects else self._run_graph
        is_lowered = bool(dialects & {"linalg", "torch_c", "util"})
        if "torch" in dialects and not is_lowered:
            return self._interpret
        if dialects & {"stablehlo", "chlo", "vhlo"} and not is_lowered:
            return self._run_in_framework
        if not dialects <= _LOOP_DIALECTS | _WRAPPING_DIALECTS:
            return None
        return self._run_unwrapped if "util" in dialects else self._run_as_loops

    def _run_graph(self, file: Path) -> Sequence[Array]:
        frontend = frontend_of(self.trace.model)
        assert frontend.graph
        names = (tensor.name for tensor in self.trace.model.entry().inputs)
        source = Source(str(file), frontend.graph.text_format.name, "", False)
        given = dict(zip(names, self.arrays, strict=True))
        return expected_of_graph(frontend, source, given, self._limited()).outputs

    def _run_in_framework(self, file: Path) -> Sequence[Array]:
        """StableHLO is a model in its own right, which has references."""
        model = open_model(file, self._limited(), trust=self.trace.model.source.trusted)
        entry = model.entry(self._function)
        return expected_in_framework(model, entry, self.arrays, self._limited()).outputs

    def _interpret(self, file: Path) -> Sequence[Array]:
        """The Torch dialect spells the ops of ONNX too, and a conversion turns those into its own.

        So any front end's interpreter may be the one that knows them.
        """
        frontends = (frontend_of(self.trace.model), *FRONTENDS)
        usable = (each for each in frontends if each.baseline and installed(each.baseline.library))
        for interpreter in dict.fromkeys(each.interpreter for each in usable if each.interpreter):
            with suppress(ModelError):
                return self._call(interpreter, file)
        raise ModelError("No framework runs this IR.")

    def _run_as_loops(self, file: Path) -> Sequence[Array]:
        return self._call(plain_loops.run, file)

    def _run_unwrapped(self, file: Path) -> Sequence[Array]:
        arguments = (file, self._function, list(self.arrays))
        call(plain_form.write, *arguments, control=self._limited(), yields=True)
        return self._run_as_loops(file)

    def _call(
        self, run: Callable[[Listener, Path, str, list[Array]], list[Array]], file: Path
    ) -> list[Array]:
        arguments = (file, self._function, list(self.arrays))
        return call(run, *arguments, control=self._limited(), yields=True)

    @property
    def _function(self) -> str:
        return self.prober.entry_of(self.trace).name

    def _limited(self) -> Control:
        return self.prober.control.within(self.prober.limit)

    def _saved(self, result: StepResult) -> Path:
        self.prober.count(f"Running the IR after {result.step}")
        file = self.folder / "state.mlir"
        file.unlink(missing_ok=True)
        trace = self.trace
        control = self.prober.control.within(None)
        round = result.round or 1
        execute(trace.model, trace.pipeline, control, result.step, SavedIr(file), round=round)
        if not file.exists():
            raise ModelError(f"The IR after {result.step} could not be saved.")
        return file


def _with_sign_of(output: Array, expected: Array) -> Array:
    """Linalg's integers have none."""
    are_integers = {output.dtype.kind, expected.dtype.kind} <= {"i", "u"}
    if are_integers and output.itemsize == expected.itemsize:
        return output.view(expected.dtype)
    return output


def finish(emit: Listener, source: Path, flags: tuple[str, ...], after: str, module: Path) -> None:
    """A worker's task. IREE's passes leave alone what is lowered already."""
    text = source.read_text("utf-8")
    if after:
        flags += (f"--compile-from={after}",)
        text = _DEVICE_DEFINITION.sub(_ANY_LOCAL_DEVICE, text)
    else:
        text = _DEVICE.sub("", text)
    source.write_text(text, "utf-8")
    if run_iree_tool("iree-compile", str(source), *flags, f"-o={module}").returncode:
        raise ModelError("This IR cannot be finished.")
