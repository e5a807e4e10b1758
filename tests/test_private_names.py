"""A dependency's private names stay in one file, and a release that drops one fails here."""

import ast
import re
import subprocess
import sys
import tomllib

import pytest

from tests.test_docs import ROOT

# By file: the requirement whose private names it holds, and code that uses each of them.
FILES = {
    "engine/compiler/session.py": (
        "iree-base-compiler",
        """
from iree.compiler.api import ctypes_dl as api
from iree.compiler.api import Session

assert Session().invocation()._inv_p and api._initializeGlobalCL
for name in ("CompileFromPhase", "CompileToPhase"):
    assert getattr(api._dylib, f"ireeCompilerInvocationSet{name}")
assert api._dylib.ireeOptRunMain and api._dylib.mlirRegisterAMDGPUPasses
""",
    ),
    "engine/frontends/onnx/importer_private.py": (
        "iree-base-compiler",
        """
import onnx
from iree.compiler import ir
from iree.compiler.extras import onnx_importer as iree
from passbench.engine.frontends.onnx import importer_private as private

graph = "g (float x) => (float y) <float w = {2}> { y = Mul(x, w) }"
info = iree.ModelInfo(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> {graph}'))
module = info.create_module(context := ir.Context()).operation
importer = iree.NodeImporter.define_function(info.main_graph, module)
assert list(private.values_by_name(importer)) == ["x"]
assert list(private.initializers_to_import(importer)) == ["w"]
assert "/" not in private.resource_name(iree.ContextCache(context), "a/b")
with private.inserting_into_function(importer):
    assert ir.Operation.create("torch.constant.none").parent.name == "func.func"
""",
    ),
    "resources/export/run.py": (
        "iree-base-runtime",
        """
from iree import runtime

device = runtime.get_device("local-sync")
assert runtime.asdevicearray(device, [1, 2], dtype="int32")._buffer_view.byte_length == 8
""",
    ),
    "engine/compiler/jaxlib_private.py": (
        "jaxlib",
        """
from jaxlib.mlir import ir
from passbench.engine.compiler.jaxlib_private import register_core_dialects

register_core_dialects(registry := ir.DialectRegistry())
(context := ir.Context()).append_dialect_registry(registry)
assert ir.Module.parse("func.func private @f()", context)
""",
    ),
    "engine/compiler/torch_private.py": (
        "torch",
        """
import pydoc
import torch
from passbench.engine.compiler import torch_private as private

assert private.argument_names(torch.ops.aten.relu.default) == ["self"]
assert private.schema_of(torch.ops.aten.relu.default).name in private.operator_names()
assert private.positional_count(torch.ops.aten.add.Tensor) == 2
assert private.writes_in_place(torch.ops.aten.relu_.default)
assert private.parameters_of(torch.ops.aten.add.Tensor)[2][::2] == ("alpha", True)
assert private.decomposition_of(torch.ops.aten.linear.default)
private.set_at_least(1, 0)
assert "tuple" in private.tree_spec((0,))
assert not [name for name in private.COMPUTING_FUNCTIONS if not pydoc.locate(name)]
""",
    ),
    "engine/frontends/torch/torch_mlir_private.py": (
        "torch-mlir",
        """
from torch_mlir import ir
from torch_mlir.dialects import torch
from torch_mlir.extras.fx_importer import FxImporter, GraphNodeImporter

torch.register_dialect(context := ir.Context())
importer = FxImporter(context=context)
assert importer._cc.set_symbolic_guards and importer._import_all_child_modules
assert importer._graph_module_to_func_name == {}
for name in ("argument", "literal", "hop_while_loop"):
    assert getattr(GraphNodeImporter, f"_import_{name}")
assert GraphNodeImporter._create_bind_symbolic_shape_ops
""",
    ),
    "engine/frontends/onnx/parser.py": (
        "onnx",
        """
from onnx.onnx_cpp2py_export import parser

parsed, complaint, _ = parser.parse_model("nonsense")
assert not parsed and b"line: 1" in complaint
""",
    ),
}
# Public names of the standard library that look private.
PUBLIC = {"_exit"}


def is_private(name):
    return (name.startswith("_") and not name.startswith("__")) or name == "onnx_cpp2py_export"


def foreign_private_names(tree):
    """Those that the file imports, or reads from an object, and does not define itself."""
    used, defined = set(), set(PUBLIC)
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                used.update(part for alias in names for part in alias.name.split("."))
            case ast.ImportFrom(module=module, names=names):
                used.update(module.split("."), (alias.name for alias in names))
            case ast.Attribute(
                value=ast.Name(id="self" | "cls") | ast.Call(func=ast.Name("super"))
            ):
                defined.add(node.attr)
            case ast.Attribute(attr=name):
                used.add(name)
            case ast.FunctionDef(name=name):
                defined.add(name)
    return sorted(filter(is_private, used - defined))


def test_no_other_file_uses_a_private_name():
    found = {
        file.relative_to(ROOT).as_posix(): names
        for folder in ("app", "engine", "resources", "ui")
        for file in (ROOT / folder).rglob("*.py")
        if (names := foreign_private_names(ast.parse(file.read_bytes())))
    }
    assert found.keys() == FILES.keys(), found


@pytest.mark.parametrize("file", FILES)
def test_the_names_exist_and_the_dependency_has_an_upper_pin(file):
    package, code = FILES[file]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["jax"]]
    requirements += project["optional-dependencies"]["torch"]
    assert any(re.fullmatch(rf"{package}(==.*|>=.*,<.*)", each) for each in requirements)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_onnx_ir_still_loads_without_sympy():
    code = """
import sys
from passbench.engine.frontends.onnx.rewrites.loading import load_onnx_ir

load_onnx_ir()
assert "onnx_ir" in sys.modules and "sympy" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
