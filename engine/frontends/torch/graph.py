"""Rebuilds the graph of a `.pt2` archive, so that none of its text is run.

PyTorch pastes names into Python source, evaluates shape expressions and guards, and imports the
modules that tree specs name. So the JSON is read along PyTorch's own schema, and each value is
checked against its type. Text has a rule for its field, or else becomes an identifier.
"""

import json
import re
import types
import typing
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from typing import Any

import torch

from passbench.engine.compiler.torch_private import SchemaUnion, schema, tree_spec
from passbench.engine.frontends.torch.operators import only_computes
from passbench.engine.frontends.torch.shapes import NotArithmetic, parse_shape_expression

# The key, in a node's custom metadata, of the text that lists the modules that it is in.
MODULE_STACK = "passbench_module_stack"
_WEIGHT_NAMES = ("parameter_name", "buffer_name", "tensor_constant_name", "custom_obj_name")
_PLAIN = re.compile(r"(?!__)[\w /:+-]+")
_EMPTY_MODULE = torch.fx.GraphModule(torch.nn.Module(), torch.fx.Graph())


class GraphReader:
    """`needs_trust` is told of what cannot be made harmless. If it returns, that stays as it is."""

    def __init__(self, needs_trust: Callable[[str], None]) -> None:
        self._needs_trust = needs_trust
        self._identifiers: dict[str, str] = {}
        self.renamed_weights: dict[str, str] = {}
        self._rules: dict[str, Callable[[Any], Any]] = {
            "expr_str": self._shape_expression,
            "target": self._operator,
            "as_operator": self._operator,
            "as_string": _words,
            "as_strings": lambda texts: [_words(text) for text in texts],
            "metadata": _metadata,
            "range_constraints": self._ranges,
            **dict.fromkeys(_WEIGHT_NAMES, self.weight_name),
            # These are only looked up or compared.
            "class_fqn": str,
            "path_name": str,
            # Only the tensors matter to a compiler, and not the containers that they came in.
            "module_call_graph": lambda _: [],
            "treespec_namedtuple_fields": lambda _: {},
            "guards_code": lambda _: [],
        }

    def program(self, document: object) -> Any:
        program = self.read(schema.ExportedProgram, document)
        module = program.graph_module
        module.module_call_graph = [schema.ModuleCallEntry("", _flat_call(module.signature))]
        return program

    def read(self, kind: Any, data: Any) -> Any:
        """`data`, from JSON, as a value of the type `kind` of PyTorch's schema."""
        origin, inner = typing.get_origin(kind), typing.get_args(kind)
        if origin in (typing.Union, types.UnionType):
            return None if data is None else self.read(inner[0], data)
        if origin is list:
            return [self.read(inner[0], item) for item in data]
        if origin is dict:
            return {self._identifier(key): self.read(inner[1], item) for key, item in data.items()}
        if kind is schema.Device:
            # A model that was exported on a GPU loads anywhere. A meta tensor has no data to move.
            return schema.Device("meta" if data["type"] == "meta" else "cpu")
        if is_dataclass(kind):
            return self._record(kind, data)
        if kind is str:
            return self._identifier(data)
        return kind(data)

    def weight_name(self, name: str) -> str:
        """PyTorch spells it as a chain of attributes, which must lead to nothing but the weight."""
        parts = name.split(".")
        if all(_PLAIN.fullmatch(part) and not hasattr(_EMPTY_MODULE, part) for part in parts):
            return name
        return self.renamed_weights.setdefault(name, f"renamed_weight_{len(self.renamed_weights)}")

    def _record(self, kind: Any, data: dict[str, Any]) -> Any:
        fields = {
            name: rule(data[name]) if (rule := self._rules.get(name)) else self.read(of, data[name])
            for name, of in _field_types(kind).items()
            if name in data
        }
        if kind is schema.Node and fields["target"].endswith(".wrap_with_autocast"):
            fields["inputs"][0].arg = schema.Argument.create(as_string="cpu")
        if kind is schema.Node:
            # PyTorch 2.6 does not write it, and the loader mistakes the schema's default for False.
            fields.setdefault("is_hop_single_tensor_return", True)
        return kind.create(**fields) if issubclass(kind, SchemaUnion) else kind(**fields)

    def _identifier(self, name: str) -> str:
        if not name or name.isidentifier():
            return str(name or "")
        return self._identifiers.setdefault(name, f"renamed_{len(self._identifiers)}")

    def _shape_expression(self, text: str) -> Any:
        """`sympify` hands back an expression that is built already."""
        try:
            return parse_shape_expression(text)
        except NotArithmetic:
            self._needs_trust(f"a shape expression beyond arithmetic ({text[:80]})")
            return text

    def _operator(self, target: str) -> str:
        if not only_computes(target):
            self._needs_trust(f"a call of {target[:80]}, which is no tensor operator")
        return target

    def _ranges(self, table: dict[str, Any]) -> dict[str, Any]:
        """The keys are expressions, which PyTorch only compares as text."""
        return {key: self.read(schema.RangeConstraint, bounds) for key, bounds in table.items()}


@cache
def _field_types(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind, vars(schema))
    return {name: hint for name, hint in hints.items() if not name.startswith("_")}


def _metadata(table: dict[str, Any]) -> dict[str, str]:
    """PyTorch makes attribute names of a module stack, but only carries custom metadata along."""
    custom = {MODULE_STACK: str(table.get("nn_module_stack", ""))}
    return {"stack_trace": str(table.get("stack_trace", "")), "custom": json.dumps(custom)}


def _words(text: str) -> str:
    """An operator's text is a mode, an equation for einsum, or a message."""
    return re.sub(r"[^\w ,.:<>=+*/-]", " ", text)


def _flat_call(signature: Any) -> Any:
    """A call with one argument for each input of the graph, that returns a tuple."""
    names = []
    for place, spec in enumerate(signature.input_specs):
        if spec.type == "constant_input":
            names.append(spec.value.name or f"arg{place}")
        elif spec.type == "user_input":
            names.append(_name_of(spec.value.arg) or f"arg{place}")
    results = [spec for spec in signature.output_specs if spec.type == "user_output"]
    return schema.ModuleCallSignature(
        inputs=[],
        outputs=[],
        in_spec=tree_spec(((0,) * len(names), {})),
        out_spec=tree_spec((0,) * len(results)),
        forward_arg_names=names,
    )


def _name_of(argument: Any) -> str | None:
    if argument.type in ("as_tensor", "as_custom_obj"):
        return str(argument.value.name)
    return str(argument.value.as_name) if argument.type.startswith("as_sym_") else None
