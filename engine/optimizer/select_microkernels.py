"""Gives the heavy layers of a module in Linalg to kernels that are written for their shapes."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Findings, Rewrite
from passbench.engine.compiler.mlir.program import all_ops, as_mlir, functions_of
from passbench.engine.compiler.mlir.splats import is_splat
from passbench.engine.compiler.parameters import Parameters
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.optimizer.call_microkernels import Executables, retile_saved_nodes
from passbench.engine.optimizer.emission import Emitter
from passbench.engine.optimizer.fuse.epilogues import (
    elementwise_kernel,
    fuse_epilogue,
    row_kernel,
    with_init,
)
from passbench.engine.optimizer.graph.lifting import Contraction, Lifter
from passbench.engine.optimizer.graph.regions import Regions
from passbench.engine.optimizer.graph.tensors import (
    Layer,
    Map,
    Tensor,
    as_index,
)
from passbench.engine.optimizer.graph.views import base_of
from passbench.engine.optimizer.match.attention import attention_kernel
from passbench.engine.optimizer.match.convolutions import (
    conv_kernel,
    depthwise_kernel,
    pooling_kernel,
)
from passbench.engine.optimizer.match.language import cached_attention_kernel
from passbench.engine.optimizer.match.products import matmul_kernel
from passbench.engine.optimizer.match.rotary import rotary_kernel
from passbench.engine.optimizer.registry import SELECT_MICROKERNELS
from passbench.engine.optimizer.settings import Settings
from passbench.engine.optimizer.weights.unpacking import remove_unused_unpacking
from passbench.engine.passes.cached_attention import CachedAttention
from passbench.engine.passes.op_sources import OpSources
from passbench.engine.passes.rewriting import Declined
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.steps import Step

# In the order in which they are tried, each with the option that allows it.
_LAYERS = (
    (attention_kernel, "attention"),
    (matmul_kernel, "products"),
    (depthwise_kernel, "convolutions"),
    (conv_kernel, "convolutions"),
    (pooling_kernel, "convolutions"),
)
# Each layer of a deep model takes a few frames.
_DEEPEST = 200_000


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """An option that is named after a microkernel has its tile sizes."""
    tiles = {name: value for name, value in step.options if name.startswith(MICROKERNEL_PREFIX)}
    mlir = as_mlir(program)
    if tiles:
        tiles = retile_saved_nodes(mlir.for_change(), tiles)
    settings = Settings(SELECT_MICROKERNELS.settings(step), tuple(tiles))
    # Reading adds ops for sizes, which a module that gets no kernel should not keep.
    module = mlir.copy().module
    executables = Executables(module, tiles)
    if settings.options["lanes"] and _weight_bytes(module) >= settings.options["min-weights"]:
        with module.context, module.location, _deep_recursion():
            parameters = Parameters(module)
            bodies = [each for op in functions_of(module) for each in op.regions[0]]
            blocks = [_Block(module, each, settings, parameters) for each in bodies]
            fired = [pair for each in blocks for pair in each.rewrite(executables)]
        remove_unused_unpacking(module)
        weights = parameters.save()
        if fired:
            mlir.for_change()
            mlir.module = module
            compiler.findings = Findings(rewrites=_rewrites(fired), weights=weights)
    executables.declare(compiler)
    return program


def _weight_bytes(module: Any) -> int:
    """Those in f16 count as the f32 that they become."""
    holders = (op for op in all_ops(module) if op.name in ("arith.constant", "util.global.load"))
    types = (op.result.type for op in holders if not is_splat(op))
    tensors = (t for t in types if isinstance(t, ir.RankedTensorType) and t.has_static_shape)
    return sum(math.prod(t.shape) * (1 if str(t.element_type) == "i8" else 4) for t in tensors)


class _Block:
    def __init__(self, module: Any, block: Any, settings: Settings, parameters: Parameters) -> None:
        self._module, self._block, self._settings = module, block, settings
        self._parameters = parameters
        self._ops = [op.operation for op in block]
        lifting = self._lifting(Lifter(module, parameters))
        self._lifted = {op: tensor for op, tensor in lifting if tensor}

    def rewrite(self, executables: Executables) -> list[tuple[Callable[..., Tensor], str]]:
        """The rules whose kernels are used, each with the name of its op."""
        regions, lifter = Regions(self._ops, self._lifted), Lifter(self._module, self._parameters)
        replacements, rules = {}, {}
        for op, tensor in self._lifting(lifter):
            # The views behind a layer may cancel those that give it the op's layout.
            if tensor and isinstance(base_of(tensor), Layer):
                replacements[op] = tensor
            for rule, arguments in self._offers(op, tensor, regions, lifter):
                with suppress(Declined):
                    new = rule(*arguments)
                    if isinstance(tensor, Contraction) and rule is not pooling_kernel:
                        new = with_init(new, tensor, self._settings)
                    lifter.tensors[op.results[0]] = replacements[op] = new
                    rules[op] = rule
                    break
        sources = OpSources(self._module)
        # By identity, since an op cannot be compared once it has been erased.
        fired = {id(op): (rule, sources.of(op).name) for op, rule in rules.items()}
        emitter = Emitter(
            self._block, executables, self._parameters, pads=not self._settings.is_basic
        )
        emitter.replace(replacements)
        used = {id(op) for layer in emitter.written for op in layer.ops}
        return [each for number, each in fired.items() if number in used]

    def _lifting(self, lifter: Lifter) -> Iterator[tuple[Any, Tensor | None]]:
        """While an op is offered, new ops go before it."""
        for op in self._ops:
            with op.location, ir.InsertionPoint(op):
                if op.name == "tensor.dim":
                    _resolve_size(op, lifter)
                yield op, lifter.lift(op)

    def _offers(
        self, op: Any, tensor: Tensor | None, regions: Regions, lifter: Lifter
    ) -> Iterator[tuple[Callable[..., Tensor], tuple[Any, ...]]]:
        settings = self._settings
        if isinstance(tensor, Contraction) and tensor.op == op:
            yield from (
                (rule, (tensor, settings)) for rule, name in _LAYERS if settings.options[name]
            )
        elif (attention := CachedAttention.of(op)) and settings.options["attention"]:
            inputs = [lifter.of(each) for each in list(op.operands)[: 3 + attention.decodes]]
            yield cached_attention_kernel, (op, attention, inputs, settings)
        elif isinstance(tensor, Map) and regions.is_root(op):
            tensor.derived["region"] = expression = regions.expression_of(tensor)
            region = expression, tensor.shape, op
            if settings.options["epilogues"]:
                yield (
                    fuse_epilogue,
                    (*region, lambda layer: regions.holds_all_uses(op, layer.ops[-1])),
                )
            if settings.options["rows"]:
                rules = (rotary_kernel, row_kernel, elementwise_kernel)
                yield from ((rule, (*region, settings)) for rule in rules)


def _resolve_size(op: Any, lifter: Lifter) -> None:
    """Asking a tensor for its size would keep it alive."""
    tensor, axis = lifter.tensors.get(op.operands[0]), op.operands[1]
    if tensor and isinstance(axis, ir.OpResult) and axis.owner.name == "arith.constant":
        op.result.replace_all_uses_with(
            as_index(tensor.shape[axis.owner.attributes["value"].value])
        )


def _rewrites(fired: list[tuple[Callable[..., Tensor], str]]) -> tuple[Rewrite, ...]:
    nodes = defaultdict(list)
    for rule, name in fired:
        nodes[rule].append(name)
    return tuple(
        Rewrite(
            rule.__name__.replace("_", "-"), (rule.__doc__ or "").partition("\n")[0], tuple(names)
        )
        for rule, names in nodes.items()
    )


@contextmanager
def _deep_recursion() -> Iterator[None]:
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(_DEEPEST)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
