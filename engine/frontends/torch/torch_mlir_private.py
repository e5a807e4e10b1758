"""torch-mlir's importer with what it lacks. It holds every private name of torch-mlir's in use."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import torch
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras.fx_importer import (
    TORCH_DTYPE_TO_INT,
    TORCH_DTYPE_TO_MLIR_TYPE_ASM,
    FxImporter,
    FxImporterHooks,
    GraphNodeImporter,
)

from passbench.engine.frontends.torch.held_weights import HeldWeights
from passbench.engine.frontends.torch.own_operators import HELD_WEIGHTS
from passbench.engine.frontends.torch.scalars import prepare_for_import

# The importer has wrong numbers for these types, or none.
TORCH_DTYPE_TO_INT.update({torch.complex32: 8, torch.complex64: 9, torch.complex128: 10})
# torch-mlir folds constants up to this size, and then mixes up the type of a resource.
_MOST_FOLDED = 16
_MOST_ROUNDS = 2**63 - 1
_DTYPE_OF_NUMBER = {
    "!torch.int": torch.int64,
    "!torch.float": torch.float32,
    "!torch.bool": torch.bool,
}


def import_module(programs: Mapping[str, Any], held: HeldWeights | None) -> Any:
    """Exported programs whose weights are frozen, each as the function of its name.

    With `held`, the weights go there, and the module only names them.
    """
    importer = _importer(inline_constants=False, held=held)
    for name, program in programs.items():
        importer._cc.set_symbolic_guards(program)
        prepare_for_import(program.graph_module)
        importer._import_all_child_modules(program.graph_module, name, True)
        importer.import_stateless_graph(
            program.graph, func_name=name, import_symbolic_shape_expressions=True
        )
    return importer.module.operation


def import_function(graph_module: Any) -> str:
    """A traced graph as the text of a function, with its constants in it."""
    prepare_for_import(graph_module, keep_assertions=False)
    importer = _importer(inline_constants=True)
    function = importer.import_stateless_graph(graph_module.graph, func_name="replacement")
    return str(function.operation.get_asm(print_generic_op_form=True, use_local_scope=True))


def _importer(inline_constants: bool, held: HeldWeights | None = None) -> Any:
    context = ir.Context()
    torch_dialect.register_dialect(context)
    hooks = _Constants(inline_constants, held)
    return FxImporter(context=context, hooks=hooks, graph_node_importer_cls=_NodeImporter)


class _Constants(FxImporterHooks):  # type: ignore[misc]
    """The constants that the importer fails on, or with `inline` all, as they stand in the text."""

    def __init__(self, inline: bool, held: HeldWeights | None) -> None:
        self._inline, self._held = inline, held
        # The importer knows a tensor by its id, which a later one gets once it has been freed.
        self._seen: list[Any] = []

    def resolve_literal(self, importer: Any, literal: Any, info: Any = None) -> Any:
        if not isinstance(literal, torch.Tensor):
            return None
        self._seen.append(literal)
        result = importer._cc.tensor_to_vtensor_type(literal)
        if literal.is_complex():
            # Rewrites compute on the two parts, and cancel this view.
            pairs = importer._import_literal(torch.view_as_real(literal.resolve_conj()))
            return _made("torch.aten.view_as_complex", result, pairs)
        if literal.dtype == torch.uint8 and literal.numel() == 1:
            # torch-mlir folds a view of it into a signed byte. A rewrite keeps this unfolded.
            operands = map(importer._import_literal, (literal.int(), torch.uint8))
            return _made("torch.prims.convert_element_type", result, *operands)
        if self._held and (key := self._held.key_for(literal)):
            names = {"name": ir.StringAttr.get(HELD_WEIGHTS), "key": ir.StringAttr.get(key)}
            return ir.Operation.create("torch.operator", [result], [], names).result
        is_small_half = (
            literal.dtype in (torch.bfloat16, torch.float16) and literal.numel() <= _MOST_FOLDED
        )
        # IREE turns f64 into f32, but not in a resource.
        is_double = literal.dtype == torch.float64
        if not (self._inline or is_small_half or is_double or not literal.numel()):
            return None
        data = literal.detach().contiguous().flatten().view(torch.uint8).numpy().tobytes()
        element = TORCH_DTYPE_TO_MLIR_TYPE_ASM[literal.dtype]
        type = f"tensor<{''.join(f'{size}x' for size in literal.shape)}{element}>"
        value = ir.Attribute.parse(
            f'dense<"0x{data.hex()}"> : {type}' if data else f"dense<> : {type}"
        )
        return ir.Operation.create("torch.vtensor.literal", [result], [], {"value": value}).result


class _NodeImporter(GraphNodeImporter):  # type: ignore[misc]
    def _create_bind_symbolic_shape_ops(self, loc: Any, node: Any) -> None:
        """A shape expression is only a hint, and MLIR cannot hold each that PyTorch has."""
        shape = getattr(node.meta.get("val"), "shape", ())
        sizes = [size.node.expr for size in shape if isinstance(size, torch.SymInt)]
        from_data = any(s.name.startswith("u") for size in sizes for s in size.free_symbols)
        if not from_data:
            with suppress(NotImplementedError, KeyError, AssertionError):
                super()._create_bind_symbolic_shape_ops(loc, node)

    def _import_argument(self, loc: Any, arg: Any, expected_jit_type: Any = None) -> Any:
        """An operator takes a number for a tensor, but an op of the dialect does not."""
        if isinstance(arg, torch.fx.Node) and arg.op == "get_attr" and (arg, 0) in self._v:
            # The importer would bind the attribute to a second constant, and then refuse that.
            return self.resolve_node_value(arg)
        if not isinstance(expected_jit_type, torch.TensorType):
            return super()._import_argument(loc, arg, expected_jit_type)
        if isinstance(arg, complex):
            arg = torch.tensor(arg)
        value = super()._import_argument(loc, arg, expected_jit_type)
        if dtype := _DTYPE_OF_NUMBER.get(str(value.type)):
            type = self._cc.get_vtensor_type(torch.Size(), dtype)
            with loc:
                return _made("torch.prim.NumToTensor.Scalar", type, value)
        return value

    def _import_hop_cond(self, loc: Any, node: Any, hop: Any) -> None:
        predicate, if_true, if_false, operands = node.args
        types = self._result_types(node)
        with loc:
            inputs = [self._import_argument(loc, each) for each in operands]
            condition = self._as_bool(self._import_argument(loc, predicate))
            branch = ir.Operation.create("torch.prim.If", types, [condition], regions=2)
            for region, function in zip(branch.regions, (if_true, if_false), strict=True):
                with ir.InsertionPoint(ir.Block.create_at_start(region)):
                    results = _with_types(self._call(function, inputs), types)
                    ir.Operation.create("torch.prim.If.yield", [], results)
        self._bind_results(node, branch)

    def _import_hop_while_loop(self, loc: Any, node: Any, hop: Any) -> None:
        """The importer's own takes the loop's other inputs, such as weights, for carried values."""
        test, body, carried, others = node.args
        types, integer = self._result_types(node), self._cc.torch_int_type
        with loc:
            first = _with_types([self._import_argument(loc, each) for each in carried], types)
            fixed = [self._import_argument(loc, each) for each in others]
            starts = self._as_hidden_bool(*self._call(test, [*first, *fixed]))
            operands = [self._import_argument(loc, _MOST_ROUNDS), starts, *first]
            loop = ir.Operation.create("torch.prim.Loop", types, operands, regions=1)
            block = ir.Block.create_at_start(loop.regions[0], [integer, *types])
            with ir.InsertionPoint(block):
                results = _with_types(self._call(body, [*list(block.arguments)[1:], *fixed]), types)
                goes_on = self._as_bool(*self._call(test, [*results, *fixed]))
                ir.Operation.create("torch.prim.Loop.condition", [], [goes_on, *results])
        self._bind_results(node, loop)

    def _import_hop_scan(self, loc: Any, node: Any, hop: Any) -> None:
        self._import_over_rows(loc, node, *node.args)

    def _import_hop_map_impl(self, loc: Any, node: Any, hop: Any) -> None:
        self._import_over_rows(loc, node, node.args[0], (), *node.args[1:])

    def _import_over_rows(
        self, loc: Any, node: Any, body: Any, carried: Any, rows: Any, others: Any
    ) -> None:
        """A loop over the first axis of `rows`. What the body gives beyond `carried` is stacked."""
        types, stacks = self._result_types(node), node.meta["val"][len(carried) :]
        with loc:
            inputs, fixed, first = (
                [self._import_argument(loc, each) for each in group]
                for group in (rows, others, carried)
            )
            zero, one, always = map(self._import_literal, (0, 1, True))
            count = _made("torch.aten.size.int", zero.type, inputs[0], zero)
            first += [self._zeros(stack, count) for stack in stacks]
            operands = [count, always, *_with_types(first, types)]
            loop = ir.Operation.create("torch.prim.Loop", types, operands, regions=1)
            block = ir.Block.create_at_start(loop.regions[0], [zero.type, *types])
            with ir.InsertionPoint(block):
                index, *state = block.arguments
                selected = [
                    _made("torch.aten.select.int", self._type_like(row.meta["val"]), x, zero, index)
                    for row, x in zip(rows, inputs, strict=True)
                ]
                results = self._call(body, [*state[: len(carried)], *selected, *fixed])
                end = _made("torch.aten.add.int", zero.type, index, one)
                for place, stack in enumerate(stacks, len(carried)):
                    row = _made(
                        "torch.aten.unsqueeze", self._type_like(stack, 1), results[place], zero
                    )
                    operands = [state[place], row, zero, index, end, one]
                    results[place] = _made("torch.aten.slice_scatter", types[place], *operands)
                results = _with_types(results, types)
                ir.Operation.create("torch.prim.Loop.condition", [], [always, *results])
        self._bind_results(node, loop)

    def _type_like(self, stack: Any, *rows: int) -> Any:
        """The type of one row of a stack, or of so many rows."""
        return self._cc.get_vtensor_type(torch.Size([*rows, *stack.shape[1:]]), stack.dtype)

    def _zeros(self, stack: Any, count: Any) -> Any:
        if not all(isinstance(size, int) for size in stack.shape[1:]):
            raise NotImplementedError("the rows that scan or map gives must have a static shape")
        sizes = [count, *map(self._import_literal, stack.shape[1:])]
        shape = _made("torch.prim.ListConstruct", ir.Type.parse("!torch.list<int>"), *sizes)
        options = map(self._import_literal, (stack.dtype, None, None, None))
        return _made("torch.aten.zeros", self._cc.value_info_to_type(stack), shape, *options)

    def _result_types(self, node: Any) -> list[Any]:
        return [self._cc.value_info_to_type(value) for value in node.meta["val"]]

    def _bind_results(self, node: Any, op: Any) -> None:
        self._multi_result_nodes.add(node)
        for index, result in enumerate(op.results):
            self.bind_node_value(node, result, index)

    def _call(self, function: Any, inputs: list[Any]) -> list[Any]:
        module = getattr(function.graph.owning_module, function.target)
        name = self.fx_importer._graph_module_to_func_name[id(module)]
        type = self.fx_importer.symbol_table[name].type
        operands, callee = _with_types(inputs, type.inputs), ir.FlatSymbolRefAttr.get(name)
        call = ir.Operation.create("func.call", list(type.results), operands, {"callee": callee})
        return list(call.results)

    def _as_hidden_bool(self, value: Any) -> Any:
        """It is never a constant. IREE drops the condition of a loop that is sure to start."""
        if value.type == self._cc.torch_bool_type:
            number = _made("torch.aten.Int.bool", self._cc.torch_int_type, value)
            scalar = ir.Type.parse("!torch.vtensor<[],si64>")
            value = _made("torch.prim.NumToTensor.Scalar", scalar, number)
        flag = ir.Type.parse("!torch.vtensor<[],i1>")
        inverse = _made("torch.aten.logical_not", flag, value)
        return self._as_bool(_made("torch.aten.logical_not", flag, inverse))

    def _as_bool(self, value: Any) -> Any:
        boolean = self._cc.torch_bool_type
        if value.type == boolean:
            return value
        return _made("torch.aten.Bool.Tensor", boolean, value)


def _made(name: str, type: Any, *operands: Any) -> Any:
    return ir.Operation.create(name, [type], list(operands)).result


def _with_types(values: list[Any], types: Any) -> list[Any]:
    """A branch may know more or less of a shape than the code round it."""
    cast = "torch.tensor_static_info_cast"
    return [
        value if value.type == type else _made(cast, type, value)
        for value, type in zip(values, types, strict=True)
    ]
