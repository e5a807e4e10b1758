"""Writes the tensors that have replaced a block's values, and removes the unused ops."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made, parsed_here, splice_here
from passbench.engine.compiler.mlir.program import functions_of
from passbench.engine.compiler.parameters import Parameters, load_of_global
from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.dispatches import Executables, dispatch
from passbench.engine.optimizer.emit.code import bits_of
from passbench.engine.optimizer.fuse.siblings import ready_to_write
from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.tensors import (
    Constant,
    Join,
    Operand,
    Pad,
    Reshape,
    Scalar,
    Shape,
    Slice,
    State,
    Tensor,
    View,
    is_static,
)
from passbench.engine.optimizer.graph.views import keeps_order, stored
from passbench.engine.optimizer.schedule.calls import KernelCall, executable_for
from passbench.engine.optimizer.schedule.candidates import Backend
from passbench.engine.passes.assert_sizes import dynamic_sizes_of
from passbench.engine.passes.cached_attention import store_in_global

# Ops of these dialects do nothing but give their results.
_PURE = ("arith.", "linalg.", "tensor.", "flow.tensor.reshape", "util.global.load")


class Emitter:
    """Each new op goes right after the last of its operands."""

    def __init__(
        self,
        block: Any,
        executables: Executables,
        parameters: Parameters,
        backend: Backend,
        siblings: Mapping[KernelCall, Sequence[KernelCall]],
    ) -> None:
        """A call that has `siblings` shares one dispatch with them."""
        self._backend = backend
        self._siblings = siblings
        self._with_kernels: set[Any] = set()
        self._ops = [op.operation for op in block]
        self._places = {result: n + 1 for n, op in enumerate(self._ops) for result in op.results}
        # Packed weights are let go as soon as they are written.
        self._values: WeakKeyDictionary[Tensor, Any] = WeakKeyDictionary()
        self._executables, self._parameters = executables, parameters

    def replace(self, tensors: Mapping[Any, Tensor], drop: Callable[[Any], object]) -> None:
        """`tensors` are by op. From the last on, so that only what is still used gets written.

        `drop` is told of each op that goes with no kernel of its own.
        """
        for op in reversed(self._ops):
            if op in tensors and _is_used(op):
                with op.location:
                    value = self._as_type(self._value(tensors[op]), op.results[0].type)
                op.results[0].replace_all_uses_with(value)
            if op in tensors or _is_dead(op):
                if op not in self._with_kernels:
                    drop(op)
                op.erase()

    def _as_type(self, value: Any, type: Any) -> Any:
        if value.type == type:
            return value
        return self._placed([value], lambda: made("tensor.cast", type, value))

    def _value(self, tensor: Tensor) -> Any:
        if tensor not in self._values:
            self._values[tensor] = self._written(tensor)
        return self._values[tensor]

    def _written(self, tensor: Tensor) -> Any:
        if tensor.value is not None and (isinstance(tensor, Constant) or not _is_folded(tensor)):
            if tuple(tensor.value.type.shape) == _static(tensor.shape):
                return tensor.value
            # A reduction keeps its axis here, and a size may be known that the type lacks.
            return self._reshape(tensor.value, tensor)
        if _is_folded(tensor):
            return self._constant(np.ascontiguousarray(whole_array_of(tensor)), _type_of(tensor))
        if isinstance(tensor, State):
            return self._placed([], lambda: load_of_global(tensor.name, _type_of(tensor)))
        if isinstance(tensor, KernelCall):
            calls = self._siblings.get(tensor, [tensor])
            with ir.Location.fused([op.location for call in calls for op in call.ops]):
                self._values.update(zip(calls, self._dispatch(calls), strict=True))
            return self._values[tensor]
        if isinstance(tensor, Scalar):
            return self._placed(
                [tensor.scalar],
                lambda: made("tensor.from_elements", _type_of(tensor), tensor.scalar),
            )
        if isinstance(tensor, Join):
            parts = [self._value(part) for part in tensor.parts]
            axis = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), tensor.axis)
            return self._placed(
                parts, lambda: made("tensor.concat", _type_of(tensor), *parts, dim=axis)
            )
        assert isinstance(tensor, View | Reshape | Pad | Slice)
        if isinstance(tensor, Pad) and (call := self._backend.padding_call(tensor)):
            return self._dispatch([call])[0]
        if keeps_order(tensor):
            source = stored(tensor)
            return self._reshape(self._value(source), tensor)
        return self._from_text(tensor, self._value(tensor.source))

    def _constant(self, array: Array, type: Any) -> Any:
        if self._parameters.takes(array) and array.dtype != bool:
            name = self._parameters.declare("packed", array, type)
            return self._placed([], lambda: load_of_global(name, type))
        value = ir.DenseElementsAttr.get(array, type=type)
        return self._placed([], lambda: made("arith.constant", type, value=value))

    def _reshape(self, value: Any, tensor: Tensor) -> Any:
        def make() -> Any:
            sizes = dynamic_sizes_of(value)
            new = _dynamic(tensor.shape)
            segments = ir.DenseI32ArrayAttr.get([1, len(sizes), len(new)])
            return made(
                "flow.tensor.reshape",
                _type_of(tensor),
                value,
                *sizes,
                *new,
                operandSegmentSizes=segments,
            )

        return self._placed([value, *_dynamic(tensor.shape)], make)

    def _dispatch(self, calls: Sequence[KernelCall]) -> list[Any]:
        """The result of each. All have the dynamic sizes of the first, which are known soonest."""
        kernel, operands = ready_to_write(calls)
        values = [self._value(stored(each.tensor)) for each in operands]
        *others, last = calls
        tensors = [*operands, *(Operand(each, each.shape) for each in others)]
        name = self._executables.name_for(executable_for(kernel, tensors, last))
        of_results = _dynamic(calls[0].shape) * len(calls)
        sizes = [*(size for each in operands for size in _dynamic(each.shape)), *of_results]
        for call in calls:
            self._with_kernels.update(
                call.ops[len(call.layer.ops) - 1 :] if call.layer else call.ops
            )
        numbered = enumerate(each.tensor for each in operands)
        updated = {number: each.name for number, each in numbered if isinstance(each, State)}
        place = self._place_after([*values, *sizes])
        with ir.InsertionPoint(self._ops[place]):
            types = [*map(_type_of, calls)]
            results = dispatch(name, values, sizes, types, of_results, [*updated])
            for global_, state in zip(updated.values(), results[len(calls) :], strict=True):
                store_in_global(global_, state)
        self._places.update(dict.fromkeys(results, place))
        return results[: len(calls)]

    def _from_text(self, tensor: View | Pad | Slice | Reshape, source: Any) -> Any:
        sizes = _dynamic(tensor.shape)
        declared = "".join(f", %size{n}: index" for n in range(len(sizes)))
        body = _text_of(tensor, str(source.type), str(_type_of(tensor)))
        type = _type_of(tensor)
        text = (
            f"func.func @f(%x: {source.type}{declared}) -> {type} {{ {body} return %y : {type} }}"
        )
        return self._placed(
            [source, *sizes], lambda: splice_here(parsed_here(text), [source, *sizes])[0]
        )

    def _placed(self, operands: Sequence[Any], make: Any) -> Any:
        place = self._place_after(operands)
        with ir.InsertionPoint(self._ops[place]):
            value = make()
        self._places[value] = place
        return value

    def _place_after(self, operands: Sequence[Any]) -> int:
        return max((self._places.get(each, 0) for each in operands), default=0)


def remove_unused_ops(module: Any) -> None:
    for block in (block for op in functions_of(module) for block in op.regions[0]):
        for op in reversed([each.operation for each in block]):
            if _is_dead(op):
                op.erase()


def _is_dead(op: Any) -> bool:
    return bool(op.name.startswith(_PURE) and len(op.results) and not _is_used(op))


def _text_of(tensor: View | Pad | Slice | Reshape, old: str, new: str) -> str:
    """The ops that make %y from %x. The dynamic sizes are %size0 and so on."""
    names = iter(f"%size{n}" for n in range(tensor.rank))
    sizes = [str(size) if is_static(size) else next(names) for size in tensor.shape]
    empty = f"%empty = tensor.empty({', '.join(s for s in sizes if s.startswith('%'))}) : {new}"
    element = tensor.element
    if isinstance(tensor, Slice):
        place = f"{list(tensor.offsets)} [{', '.join(sizes)}] {[1] * tensor.rank}"
        return f"%y = tensor.extract_slice %x{place} : {old} to {new}"
    if isinstance(tensor, Pad):
        number = bits_of(tensor.fill, element) if element in ("f32", "f16") else tensor.fill
        fill = f"%fill = arith.constant {number} : {element}"
        if max(tensor.strides) > 1:
            place = f"{list(tensor.low)} {list(tensor.source.shape)} {list(tensor.strides)}"
            return f"""{fill}\n{empty}
                %filled = linalg.fill ins(%fill : {element}) outs(%empty : {new}) -> {new}
                %y = tensor.insert_slice %x into %filled{place} : {old} into {new}"""
        indices = ", ".join(f"%i{n}: index" for n in range(tensor.rank))
        return f"""{fill}
            %y = tensor.pad %x low{list(tensor.low)} high{list(tensor.high)} {{
            ^bb0({indices}): tensor.yield %fill : {element} }} : {old} to {new}"""
    assert isinstance(tensor, View)
    loops = ", ".join(f"d{n}" for n in range(tensor.rank))
    read = ", ".join("0" if axis is None else f"d{axis}" for axis in tensor.axes)
    maps = f"affine_map<({loops}) -> ({read})>, affine_map<({loops}) -> ({loops})>"
    kinds = ", ".join(['"parallel"'] * tensor.rank)
    return f"""{empty}
        %y = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
            ins(%x : {old}) outs(%empty : {new}) {{
        ^bb0(%in: {element}, %out: {element}): linalg.yield %in : {element} }} -> {new}"""


def _is_folded(tensor: Tensor) -> bool:
    return is_static(*tensor.shape) and is_constant(tensor)


def _is_used(op: Any) -> bool:
    return any(True for result in op.results for _ in result.uses)


def _dynamic(shape: Shape) -> list[Any]:
    return [size for size in shape if not is_static(size)]


def _static(shape: Shape) -> tuple[int, ...]:
    return tuple(size if is_static(size) else ir.ShapedType.get_dynamic_size() for size in shape)


def _type_of(tensor: Tensor) -> Any:
    return ir.RankedTensorType.get(_static(tensor.shape), ir.Type.parse(tensor.element))
