"""An MLIR module as a flat list of ops for `dataflow`. The module may be of any build of MLIR."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from passbench.engine.compiler.dataflow import DIVISORS, FlowOp, Value, annotated
from passbench.engine.compiler.mlir.program import terminator_of, top_level_ops
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.compiler.op_roles import Role, role_of
from passbench.engine.model.model import Entry, TensorSpec
from passbench.engine.model.values import Domain

_DIVISIONS = frozenset(
    "divide remainder intdiv div floor_divide fmod divsi divui remsi remui floordivsi".split()
)
# Torch ops that take a tensor, an axis and then indices along it.
_ALONG_AN_AXIS = frozenset(
    "gather index_select scatter scatter_add scatter_reduce index_add index_copy".split()
)
_AXES = re.compile(
    r"(?:start_index_map|scatter_dims_to_operand_dims) = (?:.*?dense<)??\[?([\d, ]+)"
)
_OPTION_AXIS = re.compile(r'"options": {"axis": (-?\d+)')
_VERSION = re.compile(r"_v\d+\b")


def with_dataflow(entries: Sequence[Entry], module: Any) -> tuple[Entry, ...]:
    functions = {
        _quoted(op.attributes["sym_name"]): op
        for op in top_level_ops(module)
        if _kind(op) == "func" and len(op.regions[0].blocks)
    }
    return tuple(_entry_with_dataflow(entry, functions) for entry in entries)


def _entry_with_dataflow(entry: Entry, functions: dict[str, Any]) -> Entry:
    if entry.name not in functions:
        return entry
    blocks = list(functions[entry.name].regions[0].blocks)
    inputs = [((), value) for value in blocks[0].arguments]
    outputs = [((), value) for value in terminator_of(blocks[-1]).operands]
    # The signature has the members of a tuple in its place.
    if (len(inputs), len(outputs)) != (len(entry.inputs), len(entry.outputs)):
        return entry
    flattener = _Flattener(functions, dict(zip(blocks[0].arguments, entry.inputs, strict=True)))
    return annotated(entry, list(flattener.function(blocks, ())), inputs, outputs)


class _Flattener:
    """A value is MLIR's, with the calls that it is inside of."""

    def __init__(self, functions: dict[str, Any], inputs: dict[Any, TensorSpec]) -> None:
        self._functions, self._inputs = functions, inputs

    def function(self, blocks: list[Any], scope: tuple[Any, ...]) -> Iterator[FlowOp]:
        passed: tuple[Value, ...] = ()
        for number, block in enumerate(blocks):
            if number:
                yield FlowOp(Role.COMPUTE, passed, _scoped(block.arguments, scope))
            yield from self._block(block, scope)
            passed += _scoped(terminator_of(block).operands, scope)

    def _block(self, block: Any, scope: tuple[Any, ...]) -> Iterator[FlowOp]:
        for op in (view.operation for view in block):
            kind = _kind(op)
            operands, results = _scoped(op.operands, scope), _scoped(op.results, scope)
            callee = kind == "call" and self._functions.get(_quoted(op.attributes["callee"]))
            if callee and op not in scope:
                blocks, inner = list(callee.regions[0].blocks), (*scope, op)
                yield from _moves(operands, _scoped(blocks[0].arguments, inner))
                yield from self.function(blocks, inner)
                yield from _moves(_scoped(terminator_of(blocks[-1]).operands, inner), results)
                continue
            for body in (body for region in op.regions for body in region.blocks):
                arguments = _scoped(body.arguments, scope)
                if len(arguments) == len(op.operands):
                    yield from _moves(operands, arguments)
                else:
                    yield FlowOp(Role.COMPUTE, operands, arguments)
                yield from self._block(body, scope)
                if len(body.operations):
                    operands += _scoped(terminator_of(body).operands, scope)
            if results:
                dtypes = tuple(self._tensor(value).dtype for value in op.results)
                yield FlowOp(_role(op, kind), operands, results, dtypes, self._domains(op, kind))

    def _domains(self, op: Any, kind: str) -> dict[int, Domain]:
        def size(axis: int | None) -> int | str:
            shape = self._tensor(op.operands[0]).shape or ()
            # Where the size is not known, only the first index is sure to be there.
            return shape[axis] if axis is not None and -len(shape) <= axis < len(shape) else 1

        dialect, count = op.name.partition(".")[0], len(op.operands)
        if kind in _DIVISIONS and count > 1:
            return {1: DIVISORS}
        if dialect in ("stablehlo", "vhlo"):
            if kind in ("gather", "scatter"):
                stops = tuple(size(axis) for axis in _indexed_axes(op)) or (1,)
                return {len(op.results): Domain(stops, wraps=True, clamps=True)}
            if kind in ("dynamic_slice", "dynamic_update_slice"):
                starts = enumerate(range(1 if kind == "dynamic_slice" else 2, count))
                return {n: Domain((size(axis),), wraps=True, clamps=True) for axis, n in starts}
        elif op.name in ("tosa.gather", "tosa.scatter"):
            return {1: Domain((size(1),))}
        elif op.name == "tosa.custom" and kind == "gather":
            axis = _OPTION_AXIS.search(_quoted(op.attributes["implementation_attrs"]))
            return {1: Domain((size(int(axis[1]) if axis else 0),))}
        elif op.name == "tosa.custom" and kind == "gather_nd":
            depth = (self._tensor(op.operands[1]).shape or (1,))[-1]
            return {1: Domain(tuple(map(size, range(depth if isinstance(depth, int) else 1))))}
        elif kind == "embedding_lookup":
            return {0: Domain(((self._tensor(op.operands[1]).shape or (1,))[0],))}
        elif op.name == "tensor.extract":
            return {n: Domain((size(n - 1),)) for n in range(1, count)}
        elif dialect == "torch":
            if kind in _ALONG_AN_AXIS:
                return {2: Domain((size(_constant(op.operands[1])),))}
            if kind.lstrip("_").startswith("embedding"):
                return {1: Domain((size(0),))}
            if kind.startswith("nll_loss"):
                return {1: Domain((size(1),))}
            if kind == "one_hot":
                return {0: Domain((max(_constant(op.operands[1]) or 1, 1),))}
            if kind in ("index", "index_put", "_index_put_impl"):
                lists = _listed(op.operands[1])
                axes = [n for n, x in enumerate(lists) if str(x.type) != "!torch.none"]
                return {1: Domain(tuple(size(axis) for axis in axes) or (1,), wraps=True)}
        return {}

    def _tensor(self, value: Any) -> TensorSpec:
        """Only an input's dynamic dimensions have the names that a run's sizes go by."""
        if value in self._inputs:
            return self._inputs[value]
        return tensor_of("", _VERSION.sub("", str(value.type)).replace("!vhlo.", ""))


def _kind(op: Any) -> str:
    """The op's name without its dialect, version and overload."""
    if op.name == "tosa.custom":
        # A TFLite operator that was kept from the converter, as in "withheld.CAST".
        return _quoted(op.attributes["operator_name"]).rpartition(".")[2].lower()
    name = _quoted(op.attributes["name"]) if op.name == "torch.operator" else op.name
    parts = _VERSION.sub("", name).split(".")
    return parts[2] if parts[0] == "torch" and len(parts) > 2 else parts[-1]


def _role(op: Any, kind: str) -> Role:
    if kind in ("dropout", "native_dropout") and len(op.operands) == 3:
        chance, training = (_constant(value) for value in list(op.operands)[1:])
        return Role.RANDOM if training and chance != 0 else Role.MOVE
    return role_of(kind)


def _indexed_axes(op: Any) -> list[int]:
    text = " ".join(f"{name} = {op.attributes[name]}" for name in op.attributes)
    found = _AXES.search(_VERSION.sub("", text))
    return [int(axis) for axis in re.findall(r"\d+", found[1])] if found else []


def _constant(value: Any) -> Any:
    """The number that a constant of the Torch dialect holds, or None."""
    is_constant = getattr(value.owner, "name", "").startswith("torch.constant.")
    has_value = is_constant and "value" in value.owner.attributes
    return value.owner.attributes["value"].value if has_value else None


def _listed(value: Any) -> list[Any]:
    is_list = getattr(value.owner, "name", "") == "torch.prim.ListConstruct"
    return list(value.owner.operands) if is_list else []


def _quoted(attribute: Any) -> str:
    """The text of a string or a symbol, in VHLO's form too."""
    text = getattr(attribute, "value", None)
    return text if isinstance(text, str) else str(attribute).partition('"')[2].rpartition('"')[0]


def _scoped(values: Iterable[Any], scope: tuple[Any, ...]) -> tuple[Value, ...]:
    return tuple((scope, value) for value in values)


def _moves(sources: Iterable[Value], targets: Iterable[Value]) -> Iterator[FlowOp]:
    for source, target in zip(sources, targets, strict=False):
        yield FlowOp(Role.MOVE, (source,), (target,))
