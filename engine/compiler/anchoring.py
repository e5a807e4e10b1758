"""Finds the ops that a pass runs on, where the user has put it or has named them.

MLIR does not say which ops a pass takes. It only refuses to schedule the pass on another, so each
kind of op in the IR is tried.
"""

import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.dumps import MODULE
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_FACTS
from passbench.engine.pipeline.steps import FUNCTION_LIKE, Step

# The names of the ops that lead from the module to an op. The module's own is empty.
Nest = tuple[str, ...]

# Many of these would take any function, and wreck one from the other side.
_FOR_THE_HOST = re.compile(r"iree-(abi|dispatch-creation|flow|stream|hal|vm)-.*")
_FOR_KERNELS = re.compile(
    r"iree-(codegen|llvmcpu|llvmgpu|spirv|vmvx|rocdl|rocm|gpu|amdgpu|pcf|convert-to)-.*"
)
# Passes of code generation that work on the whole program.
_ACROSS_KERNELS = re.compile(r".*-(link-executables|host-encoding)")
_WHERE_TO_FIND = {
    "func.func": "Functions are func.func ops in the input phase and in a kernel's passes.",
    "hal.executable": "The HAL phase makes them.",
    "hal.executable.variant": "The HAL phase makes them.",
    "llvm.func": "A kernel's last passes make them.",
    "spirv.module": "A kernel's last passes make them, for Vulkan and Metal.",
    "vm.module": "The VM phase makes them.",
    "vm.func": "The VM phase makes them.",
}


@dataclass(frozen=True)
class Registry:
    """One build of MLIR. `parse` gives a pass manager for a pipeline, or raises ValueError."""

    bindings: Any
    context: Any
    parse: Callable[[str], Any]


def anchored(step: Step, module: Any, registry: Registry, compiler: Compiler) -> Step | None:
    """The step with the anchors that it has in this module, or None and a warning.

    Raises StepFailed if the pass cannot run on an op that the user has chosen.
    """
    traits = _Traits(step.name, registry, compiler)
    present = _nests_in(module)
    nests = _chosen(step, present, traits) if step.runs_on else _found(step, present, traits)
    if not nests:
        compiler.warn(f"The pass did not run: {_what_is_missing(step, traits)}")
        return None
    return replace(step, anchors=tuple(map("/".join, nests)), relocated=False, runs_on=())


@dataclass(frozen=True)
class _Traits:
    """What MLIR lets out about a pass."""

    name: str
    registry: Registry
    compiler: Compiler

    @functools.cached_property
    def kinds(self) -> list[str]:
        """The op that it is restricted to, or else the module, or the functions that it takes."""
        try:
            self.registry.parse(f"{MODULE}({self.name})")
        except ValueError as error:
            restricted = re.search(r"restricted to '([\w.]+)'", str(error))
            # A pass that is unknown says so when it runs.
            return [restricted[1] if restricted else MODULE]
        return [MODULE] if self.takes(MODULE) else list(filter(self.takes, FUNCTION_LIKE))

    def takes(self, op: str) -> bool:
        """Do not ask it of a registered pipeline: MLIR aborts if it builds one for the wrong op."""
        context = self.registry.context
        if not context.is_registered_operation(op):
            return False
        bindings = self.registry.bindings
        empty = bindings.Module.create(bindings.Location.unknown(context))
        earlier = self.compiler.take_diagnostics()
        try:
            # The pass is scheduled, and has nothing to run on.
            self.registry.parse(f"{MODULE}({op}({self.name}))").run(empty.operation)
        except (ValueError, bindings.MLIRError):
            return False
        finally:
            self.compiler.take_diagnostics()
            for diagnostic in earlier:
                self.compiler.report(diagnostic)
        return True

    def reaches(self, nest: Nest) -> bool:
        """A guest does not look into the ops of a dialect that it lacks."""
        is_known = all(map(self.registry.context.is_registered_operation, nest))
        return is_known and self.takes(_op_of(nest))


def _found(step: Step, present: list[Nest], traits: _Traits) -> list[Nest]:
    if MODULE not in traits.kinds:
        return _on_its_side(step, list(filter(traits.reaches, present)))
    if step.name.endswith("-pipeline"):
        return [()]
    if any(step.nests):
        return _as_before_the_move(step, list(filter(traits.reaches, present))) or [()]
    is_for_kernels = _FOR_KERNELS.fullmatch(step.name) and not _ACROSS_KERNELS.fullmatch(step.name)
    # A pass that takes any op does its work from the outermost, on all that is inside.
    if (is_for_kernels or scope_of(step.id)) and not traits.takes("func.func"):
        inner = [nest for nest in present if _is_in_kernel(nest) and nest[-1] == MODULE]
        return inner or [()]
    return [()]


def _as_before_the_move(step: Step, possible: list[Nest]) -> list[Nest]:
    """A pass that takes the module may still expect the kind of op that IREE gives it."""
    before = [nest for nest in step.nests if nest]
    kinds = {_kind_of(nest) for nest in before}
    alike = [nest for nest in possible if nest and _kind_of(nest) in kinds]
    if step.name.startswith("iree-"):
        return _on_its_side(step, alike)
    parents = {nest[:-1] for nest in before}
    return [nest for nest in alike if nest[:-1] in parents] or alike


def _on_its_side(step: Step, nests: list[Nest]) -> list[Nest]:
    if _FOR_THE_HOST.fullmatch(step.name):
        return [nest for nest in nests if not _is_in_kernel(nest)] or nests
    if _FOR_KERNELS.fullmatch(step.name):
        return [nest for nest in nests if _is_in_kernel(nest)] or nests
    return nests


def _chosen(step: Step, present: list[Nest], traits: _Traits) -> list[Nest]:
    nests: list[Nest] = []
    for choice in step.runs_on:
        names = tuple(choice.split("/"))
        for name in names:
            if not traits.compiler.context.is_registered_operation(name):
                raise StepFailed(f"The pass is to run on {choice}, and no op is called {name}.")
        if not traits.takes(names[-1]):
            raise StepFailed(
                f"The pass cannot run on {names[-1]}. It works on {_listed(traits.kinds)} ops."
            )
        if names[0] == MODULE:
            nests += [nest for nest in present if nest == names[1:]]
        else:
            nests += [nest for nest in present if nest[-len(names) :] == names]
    return [nest for nest in dict.fromkeys(nests) if traits.reaches(nest)]


def _what_is_missing(step: Step, traits: _Traits) -> str:
    if step.runs_on:
        return f"it is set to run on {_listed(step.runs_on)}, and there is none to run on here."
    where = _WHERE_TO_FIND.get(traits.kinds[0], "") if len(traits.kinds) == 1 else ""
    return f"it works on {_listed(traits.kinds)} ops, and there are none here. {where}".strip()


def _listed(names: Iterable[str]) -> str:
    return " or ".join(names) or "other"


def _nests_in(module: Any) -> list[Nest]:
    """Those of the ops that a pass can be scheduled on, and that have something in them."""
    nests: set[Nest] = set()

    def visit(op: Any, nest: Nest) -> None:
        nests.add(nest)
        for inner in _ops_directly_in(op):
            if _can_be_anchor(inner):
                visit(inner, (*nest, inner.name))

    visit(module, ())
    return sorted(nests)


def _ops_directly_in(op: Any) -> list[Any]:
    return [view.operation for region in op.regions for block in region for view in block]


def _can_be_anchor(op: Any) -> bool:
    if _is_declaration(op) or not op.has_trait(ir.IsIsolatedFromAboveTrait):
        return False
    # A microkernel has no code until the HAL phase.
    inside = all_ops(op) if op.name == "stream.executable" else ()
    return not any(MICROKERNEL_FACTS in e.attributes and _is_declaration(e) for e in inside)


def _is_declaration(op: Any) -> bool:
    return not any(len(region.blocks) for region in op.regions)


def _op_of(nest: Nest) -> str:
    return nest[-1] if nest else MODULE


def _kind_of(nest: Nest) -> str:
    op = _op_of(nest)
    return "function" if op.endswith((".func", ".initializer")) else op


def _is_in_kernel(nest: Nest) -> bool:
    return any(op.endswith(".executable") for op in nest[:-1])
