"""Gives the heavy layers of a module in Linalg to kernels that are written for their shapes."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Findings, LayerChoice, Rewrite
from passbench.engine.compiler.mlir.dispatches import is_nested
from passbench.engine.compiler.mlir.linalg_loops import is_product
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, functions_of
from passbench.engine.compiler.mlir.splats import is_splat
from passbench.engine.compiler.parameters import Parameters
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.optimizer.backends import backend_for
from passbench.engine.optimizer.dispatches import Executables
from passbench.engine.optimizer.layer_names import LayerNames
from passbench.engine.optimizer.registry import CANDIDATE, IREE, NESTED, SELECT_MICROKERNELS
from passbench.engine.optimizer.schedule.choices import Choice, Scheduling
from passbench.engine.optimizer.sweep import Sweep
from passbench.engine.optimizer.weights.unpacking import remove_unused_unpacking
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.steps import Step

# Each layer of a deep model takes a few frames.
_DEEPEST = 200_000
_FUSION = "Biases, normalizations, residuals and activations are applied before a layer stores."
_FEW_WEIGHTS = "The model has fewer bytes of weights than the option min-weights."


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """An option that is named after an edited microkernel has its tile sizes, if any."""
    options = SELECT_MICROKERNELS.settings(step)
    tiles = {name: value for name, value in step.options if name.startswith(MICROKERNEL_PREFIX)}
    wanted = _wanted_by(step)
    mlir = as_mlir(program)
    # Reading adds ops for sizes, which a module that gets no kernel should not keep.
    module = mlir.copy().module
    executables = Executables(module, tiles)
    names = LayerNames(module, compiler.nodes)
    choices: list[Choice] = []
    is_asked_for = tiles or wanted
    backend = backend_for(options)
    if backend and (is_asked_for or _weight_bytes(module) >= options["min-weights"]):
        scheduling = Scheduling(backend, options, tuple(tiles))
        with module.context, module.location, _deep_recursion():
            parameters = Parameters(module)
            bodies = [each for op in functions_of(module) for each in op.regions[0]]
            sweeps = [Sweep(module, body, parameters, scheduling) for body in bodies]
            choices = [c for sweep in sweeps for c in sweep.rewrite(names, wanted, executables)]
        remove_unused_unpacking(module)
        weights = parameters.save()
        if rewrites := _rewrites(choices):
            mlir.for_change()
            mlir.module = module
        found = tuple(each.finding() for each in choices if not each.is_epilogue)
        found += _left_alone(_nested_ops(bodies), names)
        compiler.findings = Findings(
            rewrites=rewrites, weights=weights if rewrites else None, choices=found
        )
        _warn_of_unapplied(wanted, choices, compiler)
    elif backend:
        compiler.findings = Findings(choices=_left_alone(all_ops(module), names))
    executables.declare(compiler)
    return program


def _nested_ops(bodies: list[Any]) -> list[Any]:
    """Those inside loops and branches, which a sweep does not enter."""
    outer = (op.operation for body in bodies for op in body)
    return [op for each in outer if each.name.startswith("scf.") for op in all_ops(each)]


def _left_alone(ops: list[Any], names: LayerNames) -> tuple[LayerChoice, ...]:
    """A finding for each product among ops that no sweep has read."""
    reasons = dict.fromkeys(
        (names.of(op)[0], NESTED if is_nested(op) else _FEW_WEIGHTS) for op in ops if is_product(op)
    )
    return tuple(LayerChoice(name, "", IREE, (), (reason,)) for name, reason in reasons)


def _wanted_by(step: Step) -> dict[str, str]:
    """The candidates that the recipe names, by their patterns for layers."""
    named = (value.partition(":") for name, value in step.options if name.startswith(CANDIDATE))
    return {pattern: candidate for candidate, _, pattern in named}


def _weight_bytes(module: Any) -> int:
    """Those in f16 count as the f32 that they become."""
    holders = (op for op in all_ops(module) if op.name in ("arith.constant", "util.global.load"))
    types = (op.result.type for op in holders if not is_splat(op))
    tensors = (t for t in types if isinstance(t, ir.RankedTensorType) and t.has_static_shape)
    return sum(math.prod(t.shape) * (1 if str(t.element_type) == "i8" else 4) for t in tensors)


def _warn_of_unapplied(
    wanted: Mapping[str, str], choices: list[Choice], compiler: Compiler
) -> None:
    for pattern, candidate in wanted.items():
        named = [each for each in choices if pattern in each.patterns]
        if any(each.chosen == each.wanted for each in named):
            continue
        own = {estimate.candidate for each in named for estimate in each.estimates}
        reasons = dict.fromkeys(reason for each in named for reason in each.reasons)
        cause = (
            f"it has only {', '.join((*sorted(own), IREE))}" if named else "no layer has that name"
        )
        start = f"The candidate {candidate} of '{pattern}' is kept but not applied: {cause}."
        compiler.warn(" ".join((start, *reasons)))


def _rewrites(choices: list[Choice]) -> tuple[Rewrite, ...]:
    nodes = defaultdict(list)
    for choice in choices:
        if choice.is_epilogue:
            nodes["fuse-epilogue", _FUSION].append(choice.name)
        elif choice.layer and choice.chosen != IREE:
            summary = (choice.layer.__doc__ or "").partition("\n")[0]
            nodes[f"{choice.layer.kind}-kernel", summary].append(choice.name)
    return tuple(Rewrite(name, summary, tuple(own)) for (name, summary), own in nodes.items())


@contextmanager
def _deep_recursion() -> Iterator[None]:
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(_DEEPEST)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
