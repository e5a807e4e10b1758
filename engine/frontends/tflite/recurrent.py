"""Writes recurrent layers as loops. For workers.

As in LiteRT, their state starts as zeros and lasts from one call of a loaded model to the next.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation, LSTMKernelType
from iree.compiler import ir
from iree.compiler.dialects import arith, tensor

from passbench.engine.compiler.mlir.building import made, module_of
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.terms import Term, concatenate, elementwise, index, repeat
from passbench.engine.frontends.tflite.withheld import Withheld, rule_for
from passbench.engine.passes import tosa_ops
from passbench.engine.passes.rewriting import Rules, require
from passbench.engine.pipeline.steps import Step

RULES = Rules("tosa.")

_ACTIVATIONS: dict[int, Callable[[Term], Term]] = {
    Activation.NONE: lambda x: x,
    Activation.RELU: lambda x: elementwise("maximum", x, 0),
    Activation.RELU_N1_TO_1: lambda x: x.clip(-1, 1),
    Activation.RELU6: lambda x: x.clip(0, 6),
    Activation.TANH: lambda x: elementwise("tanh", x),
}
_INPUT, _FORGET, _CANDIDATE, _OUTPUT = range(4)
# Where an LSTM's operands of each kind start, counted from its first weights.
_RECURRENT, _BIASES, _PROJECTION, _PROJECTION_BIAS, _NORMS = 4, 11, 15, 16, 19
_PEEPHOLES = {_INPUT: 8, _FORGET: 9, _OUTPUT: 10}
_NORM_EPSILON = 1e-8


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


class _Layer:
    """A withheld operator, whose variables become globals of the module."""

    def __init__(self, op: Any) -> None:
        withheld = Withheld.of(op)
        self._operands = withheld.operands
        self._op = op
        self.variables = withheld.variables
        self.options = withheld.options
        require(all(tosa_ops.element_of(x) == "f32" for x in op.operands))
        require(self.options["fusedActivationFunction"] in _ACTIVATIONS)
        self.activation = _ACTIVATIONS[self.options["fusedActivationFunction"]]
        self.is_time_major = self.options.get("timeMajor", True)

    def __getitem__(self, position: int) -> Term:
        return Term(self._operands[position])

    def __contains__(self, position: int) -> bool:
        """An operand that is left out may also be an empty tensor."""
        return position in self._operands and 0 not in self._operands[position].type.shape

    def steps(self, position: int, state: int, width: int) -> Term:
        """A sequence with time first. A dynamic batch is that of a state, which has that width."""
        x = tosa_ops.with_rank(self._operands[position], 3)
        x = x if self.is_time_major else tosa_ops.transpose(x, [1, 0, 2])
        length, batch, features = x.type.shape
        if batch < 0:
            batch = math.prod(self.variables[state]) // width
            x = made("tensor.cast", tosa_ops.like(x, [length, batch, features]), x)
        return Term(x)

    def in_own_layout(self, steps: Term) -> Any:
        if self._op.results[0].type.rank == 2:
            return steps.reshape(*steps.shape[1:]).value
        return steps.value if self.is_time_major else tosa_ops.transpose(steps.value, [1, 0, 2])

    def load_state(self, shape: Sequence[int]) -> Term:
        module = module_of(self._op)
        symbols = ir.SymbolTable(module)
        name = next(name for n in count() if (name := f"state{n}") not in symbols)
        type = ir.RankedTensorType.get(list(shape), ir.F32Type.get())
        attributes = {
            "sym_name": ir.StringAttr.get(name),
            "sym_visibility": ir.StringAttr.get("private"),
            "type": ir.TypeAttr.get(type),
            "is_mutable": ir.UnitAttr.get(),
            "value": ir.Attribute.parse(f"dense<0.0> : {type}"),
        }
        start = ir.InsertionPoint.at_block_begin(module.regions[0].blocks[0])
        ir.Operation.create("ml_program.global", attributes=attributes, ip=start)
        symbol = {"global": ir.FlatSymbolRefAttr.get(name)}
        return Term(made("ml_program.global_load", type, **symbol))


def _store_state(loaded: Term, value: Any) -> None:
    symbol = {"global": loaded.value.owner.attributes["global"]}
    ir.Operation.create("ml_program.global_store", operands=[value], attributes=symbol)


@dataclass(frozen=True)
class _Cell:
    """`advance` takes a step's product with `weights` and the states, and gives the next states.

    Those have `widths`, and the first of them is the output.
    """

    weights: Term
    widths: list[int]
    advance: Callable[..., list[Term]]


def _stacked(layer: _Layer, first: int, count: int) -> Term:
    return concatenate([layer[n] for n in range(first, first + count) if n in layer], 0)


def _rnn_cell(layer: _Layer, first: int) -> _Cell:
    def advance(product: Term, hidden: Term) -> list[Term]:
        return [layer.activation(product + hidden.linear(layer[first + 1]) + layer[first + 2])]

    return _Cell(layer[first], layer[first].shape[:1], advance)


def _lstm_cell(layer: _Layer, first: int, may_have_norms: bool = False) -> _Cell:
    gates = [gate for gate in range(4) if first + gate in layer]
    units = layer[first + _OUTPUT].shape[0]
    recurrent = _stacked(layer, first + _RECURRENT, 4)
    is_diagonal = len(recurrent.shape) == 1

    def before_activation(gate: int, products: Term, memory: Term) -> Term:
        x = products.columns(gates.index(gate) * units, units)
        if gate in _PEEPHOLES and first + _PEEPHOLES[gate] in layer:
            x = x + memory * layer[first + _PEEPHOLES[gate]]
        if may_have_norms and first + _NORMS + gate in layer:
            x = _normalized(x) * layer[first + _NORMS + gate]
        return x + layer[first + _BIASES + gate]

    def advance(products: Term, hidden: Term, memory: Term) -> list[Term]:
        def opening(gate: int, memory: Term) -> Term:
            return elementwise("sigmoid", before_activation(gate, products, memory))

        if is_diagonal:
            products = products + concatenate([hidden] * len(gates), 1) * recurrent
        else:
            products = products + hidden.linear(recurrent)
        kept = opening(_FORGET, memory)
        taken = opening(_INPUT, memory) if _INPUT in gates else 1 - kept
        candidate = layer.activation(before_activation(_CANDIDATE, products, memory))
        memory = _clipped(kept * memory + taken * candidate, layer.options["cellClip"])
        hidden = opening(_OUTPUT, memory) * layer.activation(memory)
        if first + _PROJECTION in layer:
            hidden = hidden.linear(layer[first + _PROJECTION])
            if first + _PROJECTION_BIAS in layer:
                hidden = hidden + layer[first + _PROJECTION_BIAS]
            hidden = _clipped(hidden, layer.options["projClip"])
        return [hidden, memory]

    width = units if is_diagonal else recurrent.shape[1]
    return _Cell(_stacked(layer, first, 4), [width, units], advance)


def _normalized(x: Term) -> Term:
    share = 1 / x.shape[-1]
    centred = x - x.reduce("sum") * share
    variance = (centred * centred).reduce("sum") * share
    return centred * elementwise("rsqrt", variance + _NORM_EPSILON)


def _clipped(x: Term, limit: float) -> Term:
    return x.clip(-limit, limit) if limit > 0 else x


def _products(steps: Term, weights: Term) -> Term:
    """For all steps at once, which is far faster than one by one."""
    length, batch, features = steps.shape
    rows = steps.reshape(length * batch if length >= 0 else length, features)
    return rows.linear(weights).reshape(length, batch, weights.shape[0])


def _scan(layer: _Layer, cell: _Cell, products: Term, backwards: bool = False) -> Term:
    length, batch, columns = products.shape
    states = [layer.load_state([batch, width]) for width in cell.widths]
    steps = tensor.dim(products.value, index(0))
    sizes = [steps if length < 0 else length, batch, cell.widths[0]]
    offsets = [ir.ShapedType.get_dynamic_size(), 0, 0]

    def body(counter: Any, outputs: Any, *values: Any) -> list[Any]:
        time = arith.subi(arith.subi(steps, index(1)), counter) if backwards else counter
        type = tosa_ops.like(outputs, [batch, columns])
        shape = [1, batch, columns]
        step = tensor.extract_slice(type, products.value, [time], [], [], offsets, shape, [1] * 3)
        values = tuple(each.value for each in cell.advance(Term(step), *map(Term, values)))
        shape = [1, batch, cell.widths[0]]
        outputs = tensor.insert_slice(values[0], outputs, [time], [], [], offsets, shape, [1] * 3)
        return [outputs, *values]

    empty = tensor.empty(sizes, ir.F32Type.get())
    outputs, *last = repeat(steps, body, empty, *(state.value for state in states))
    for state, value in zip(states, last, strict=True):
        _store_state(state, value)
    return Term(outputs)


def _forwards(layer: _Layer, cell: _Cell) -> list[Any]:
    steps = layer.steps(0, min(layer.variables), cell.widths[0])
    return [layer.in_own_layout(_scan(layer, cell, _products(steps, cell.weights)))]


def _both_ways(layer: _Layer, cells: list[_Cell], auxiliary: int, gates: int) -> list[Any]:
    """Each direction's weights for the auxiliary input follow it. Without, it is read backwards."""
    state = min(layer.variables)
    results = []
    for backwards, cell in enumerate(cells):
        first = auxiliary + 1 + backwards * gates
        has_weights = first + gates - 1 in layer
        source = auxiliary if backwards and auxiliary in layer and not has_weights else 0
        products = _products(layer.steps(source, state, cells[0].widths[0]), cell.weights)
        if has_weights:
            others = layer.steps(auxiliary, state, cells[0].widths[0])
            products = products + _products(others, _stacked(layer, first, gates))
        results.append(_scan(layer, cell, products, bool(backwards)))
    if layer.options["mergeOutputs"]:
        results = [concatenate(results, 2)]
    return [layer.in_own_layout(each) for each in results]


@rule_for(RULES, "LSTM")
def basic_lstm_as_gates(op: Any) -> list[Any]:
    """A basic LSTM has one matrix for its four gates, and gives its states as results."""
    layer = _Layer(op)
    require(layer.options["kernelType"] == LSTMKernelType.BASIC)
    before = [
        layer.load_state(layer.variables[n]) if n in layer.variables else layer[n] for n in (1, 4)
    ]
    hidden, memory = before
    units = memory.shape[1]
    joined = concatenate([layer[0], hidden], 1)
    products = joined.linear(layer[2]) + layer[3]
    taken, candidate, kept, shown = (products.columns(n * units, units) for n in range(4))
    news = elementwise("sigmoid", taken) * elementwise("tanh", candidate)
    memory = news + elementwise("sigmoid", kept) * memory
    hidden = elementwise("sigmoid", shown) * elementwise("tanh", memory)
    for position, state, after in zip((1, 4), before, (hidden, memory), strict=True):
        if position in layer.variables:
            _store_state(state, after.value)
    return [each.value for each in (hidden, memory, joined, products)]


@rule_for(RULES, "LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm_as_loop(op: Any) -> list[Any]:
    """An LSTM becomes a loop over its steps."""
    layer = _Layer(op)
    require(layer.options.get("kernelType") != LSTMKernelType.BASIC)
    return _forwards(layer, _lstm_cell(layer, 1, may_have_norms=True))


@rule_for(RULES, "BIDIRECTIONAL_SEQUENCE_LSTM")
def lstm_as_two_loops(op: Any) -> list[Any]:
    """A bidirectional LSTM becomes a loop each way."""
    layer = _Layer(op)
    return _both_ways(layer, [_lstm_cell(layer, 1), _lstm_cell(layer, 18)], auxiliary=39, gates=4)


@rule_for(RULES, "RNN", "UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn_as_loop(op: Any) -> list[Any]:
    """An RNN becomes a loop over its steps."""
    layer = _Layer(op)
    return _forwards(layer, _rnn_cell(layer, 1))


@rule_for(RULES, "BIDIRECTIONAL_SEQUENCE_RNN")
def rnn_as_two_loops(op: Any) -> list[Any]:
    """A bidirectional RNN becomes a loop each way."""
    layer = _Layer(op)
    return _both_ways(layer, [_rnn_cell(layer, 1), _rnn_cell(layer, 5)], auxiliary=9, gates=1)


@rule_for(RULES, "SVDF")
def svdf_as_filter(op: Any) -> list[Any]:
    """An SVDF becomes a product, and a filter over the latest of those."""
    layer = _Layer(op)
    filters, memory = layer[2].shape
    x = layer.steps(0, min(layer.variables), filters * memory)
    batch = x.shape[1]
    state = layer.load_state([batch, filters, memory])
    latest = _products(x, layer[1]).reshape(batch, filters, 1)
    window = concatenate([state, latest], 2).columns(1, memory)
    _store_state(state, window.value)
    units = filters // layer.options["rank"]
    terms = (window * layer[2]).reshape(batch, units, layer.options["rank"] * memory)
    sums = terms.reduce("sum").reshape(batch, units)
    return [layer.activation(sums + layer[3] if 3 in layer else sums).value]
