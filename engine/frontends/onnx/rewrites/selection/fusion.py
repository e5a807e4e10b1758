"""Moves elementwise ops into the epilogue of the kernel whose result they work on."""

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.selection.nodes import agree, kernel
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Term, require
from passbench.engine.frontends.onnx.rewrites.values import kind_of
from passbench.engine.microkernels.epilogue import OPS
from passbench.engine.microkernels.names import MATMUL_NODE, MICROKERNELS

_WITH_EPILOGUE = [f"{MICROKERNELS}.{kind}" for kind in (MATMUL_NODE, "Depthwise", "WinogradOutput")]
# As far back as the longest spelling of an activation reaches.
_DEPTH = 8
_MOST_OPERANDS = 12
_NUMBERS = {"HardSigmoid": {"alpha": 0.2, "beta": 0.5}, "LeakyRelu": {"alpha": 0.01}}
_ALIASES = {"Sum": "Add"}


@rule(*OPS, *_ALIASES)
def fuse_epilogue(op: Builder, *operands: Term | None, **attributes: object) -> Results:
    """A bias, a residual or an activation is applied before the kernel stores its result."""
    require(_is_elementwise(op.node))
    for source in dict.fromkeys(_kernels_behind(op.node, _DEPTH)):
        try:
            return _Fusion(op, source).fused()
        except Declined:
            continue
    raise Declined


def _is_elementwise(node: ir.Node) -> bool:
    kind = _ALIASES.get(kind_of(node), kind_of(node))
    if kind not in OPS or node.attributes.get_string("approximate", "none") != "none":
        return False
    types = {value.dtype for value in node.inputs if value}
    if kind == "Cast":
        return (*types, node.outputs[0].dtype) == (ir.DataType.INT32, ir.DataType.FLOAT)
    if kind in ("Add", "Sub", "Mul") and types == {ir.DataType.INT32}:
        return len(node.inputs) == 2
    binary = len(node.inputs) == 2 or kind not in ("Add", "Max", "Min")
    return binary and types == {ir.DataType.FLOAT}


def _kernels_behind(node: ir.Node, depth: int) -> list[ir.Node]:
    if kind_of(node) in _WITH_EPILOGUE:
        return [node]
    if not depth or not _is_elementwise(node):
        return []
    producers = filter(None, (value.producer() for value in node.inputs if value))
    return [found for each in producers for found in _kernels_behind(each, depth - 1)]


class _Fusion:
    def __init__(self, op: Builder, source: ir.Node) -> None:
        self._op, self._source, self._result = op, source, Term(op, source.outputs[0])
        self._operands = [Term(op, value) for value in source.inputs if value]
        self._lines = list(source.attributes.get_strings("epilogue", ()))
        self._words = {self._result.value: f"t{len(self._lines) - 1}" if self._lines else "y"}

    def fused(self) -> Term:
        op, source = self._op, self._source
        self._write(op.node)
        inside = {value.producer() for value in self._words}
        for value in self._words.keys() - op.node.outputs:
            require(not value.is_graph_output() and inside.issuperset(value.consumers()))
        require(len(self._operands) <= _MOST_OPERANDS)
        attributes = {**source.attributes, "epilogue": self._lines}
        shape = self._result.shape
        return kernel(op, source.op_type, self._operands, shape, op.result().type, **attributes)

    def _write(self, node: ir.Node) -> str:
        kind = _ALIASES.get(node.op_type, node.op_type)
        words = [self._word_for(Term(self._op, x)) if x else "" for x in node.inputs]
        if kind == "Clip":
            low, high = [*words, "", ""][1:3]
            words = [words[0], low or "-inf", high or "inf"]
        words += [str(node.attributes.get_float(*each)) for each in _NUMBERS.get(kind, {}).items()]
        self._words[node.outputs[0]] = word = f"t{len(self._lines)}"
        self._lines.append(" ".join((kind, *words)))
        return word

    def _word_for(self, x: Term) -> str:
        if x.value in self._words:
            return self._words[x.value]
        shape, node = self._result.shape, x.value.producer()
        require(x.rank <= len(shape))
        if x.is_constant and x.array.size == 1 and x.dtype == np.float32:
            return str(x.array.ravel()[0])
        small = all(size == 1 for size in x.shape[:-1]) and x.shape[-1:] in ((), (1,), shape[-1:])
        # A small op would otherwise be a kernel of its own.
        inline = node and ((small and x.used_once) or self._source in _kernels_behind(node, _DEPTH))
        if node and inline and _is_elementwise(node):
            return self._write(node)
        require(small or (x.rank == len(shape) and all(map(agree, x.shape, shape))))
        self._operands.append(x)
        return f"in{len(self._operands) - 1}"
