"""Runs a pass in a guest, and tells the planner which guest can."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from passbench.engine.compiler.diagnostics import NotPortable, StepFailed
from passbench.engine.compiler.guests import JAXLIB, TORCH_MLIR, Guest, guest, guest_with
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir, nested, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.jobs.control import Listener
from passbench.engine.pipeline.options import format_pass, parse_pipeline
from passbench.engine.pipeline.steps import Step

_FROM_VHLO = "builtin.module(vhlo-to-version{{target={}}},vhlo-legalize-to-stablehlo)"


def run_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    host = guest(step.runner, compiler)
    pipeline = nested(format_pass(step.name, step.options), step.nests)
    return in_guest(host, program, lambda module: host.run(pipeline, module))


def in_guest(host: Guest, program: Program, transform: Callable[[Any], None]) -> Program:
    """Apply `transform` to a copy in the guest. If that changes nothing, the original stays."""
    ours = as_mlir(program)
    try:
        theirs = ours.copies.pop(host.name, None) or host.receive(ours.module)
    except StepFailed as failure:
        raise NotPortable(f"{host.name}, which runs this pass, cannot read the IR.") from failure
    before = host.fingerprint(theirs)
    transform(theirs)
    if host.fingerprint(theirs) != before:
        try:
            ours = MlirProgram(host.give_back(theirs))
        except StepFailed as failure:
            raise NotPortable(f"IREE cannot read what this pass gave in {host.name}.") from failure
    ours.copies[host.name] = theirs
    return ours


def find_hosts(emit: Listener, steps: list[Step]) -> list[Step | None]:
    """A worker's task: each step as a guest can run it, or None."""
    compiler = Compiler()
    return [_hosted(step, guest_with(step.name, compiler)) for step in steps]


def _hosted(step: Step, host: Guest | None) -> Step | None:
    if host is None:
        return None
    options = dict(step.options)
    if step.name == "vhlo-to-version":
        from jaxlib.mlir.dialects import stablehlo

        # The next pass needs the newest version that its own build knows.
        options["target"] = stablehlo.get_current_version()
    # An older build of the pass lacks some options.
    for key, value in list(options.items()):
        try:
            host.pass_manager(nested(format_pass(step.name, ((key, value),)), [step.anchors or ()]))
        except ValueError:
            del options[key]
    return replace(step, runner=host.name, options=tuple(options.items()))


def expand_pipelines(emit: Listener, names: tuple[str, ...]) -> list[list[Step]]:
    """A worker's task: the steps of pipelines that torch-mlir registers."""
    host = guest(TORCH_MLIR, Compiler())
    return [parse_pipeline(str(host.pass_manager(f"builtin.module({name})"))) for name in names]


def without_versions(module: Any, compiler: Compiler) -> Any:
    """A portable artifact as plain StableHLO. Any other module stays as it is."""
    if not any(op.name.startswith("vhlo.") for op in top_level_ops(module)):
        return module
    from jaxlib.mlir.dialects import stablehlo

    host = guest(JAXLIB, compiler)
    host.run(_FROM_VHLO.format(stablehlo.get_current_version()), copy := host.receive(module))
    return host.give_back(copy)
