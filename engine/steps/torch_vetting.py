"""Decides whether a `.pt2` archive can be loaded without running code of its author's choosing."""

import ast
import io
import json
import re
from collections.abc import Iterator
from typing import Any

import torch

_FUNCTION = re.compile(
    "Symbol|Integer|Rational|Float|Add|Mul|Pow|Mod|Max|Min|Abs|floor|ceiling|And|Or|Not"
    "|Eq|Ne|Lt|Le|Gt|Ge|Equality|Unequality|(Strict)?(Less|Greater)Than"
    "|(Floor|Clean|Ceil|FloatTrue|IntTrue)Div|(Ceil|Floor|Trunc|Round)ToInt|(Trunc)?ToFloat"
    "|PythonMod|ModularIndexing|Where|RoundDecimal|[LR]Shift|PowByNatural|FloatPow|Identity"
    "|OpaqueUnaryFn_sqrt|IsNonOverlappingAndDenseIndicator"
)
_SYMBOL = re.compile(r"[a-z]+\d+|true|false|oo|int_oo")
_NUMBER = re.compile(r"-?\d[\d.]*(e[-+]?\d+)?")
_OPERATOR = re.compile(
    r"torch\.ops\.(?!load_library|import_module|aten\.(from_file|save))[a-z]\w*\.\w+(\.\w+)?"
    r"|torch\.sym_\w+|torch\._sym_\w+|math\.[a-z]\w*|_operator\."
    r"(getitem|add|sub|mul|floordiv|truediv|mod|pow|neg|pos|abs|eq|ne|lt|le|gt|ge|and_|or_|[lr]shift)"
)
_NOT_A_CALL = re.compile(r"torch\.ops\..*\.__(globals|class|dict|init|call|self|func|getattr\w*)__")
# PyTorch pastes these into Python source, which it then runs.
_IDENTIFIERS = ("name", "as_name", "forward_arg_names", "user_input_name")
_PATHS = ("parameter_name", "buffer_name", "tensor_constant_name")


def hazard_in(archive: Any) -> str | None:
    """What could run code, in words. `archive` is PyTorch's own reader, so we see what it sees."""
    names = archive.get_file_names()
    if len({name.lower() for name in names}) < len(names):
        return "two members of the same name"
    for name in names:
        if name.startswith("data/aotinductor/"):
            return "compiled code"
        if name.startswith("models/"):
            hazard = next(_hazards_in_graph("", json.loads(archive.read_bytes(name))), None)
        elif name.endswith("_config.json") and name.startswith(("data/weights", "data/constants")):
            hazard = _hazard_in_payloads(archive, name)
        else:
            hazard = _hazard_in_pickle(archive, name) if name.endswith(".pt") else None
        if hazard:
            return hazard
    return None


def _hazard_in_payloads(archive: Any, config: str) -> str | None:
    for payload in json.loads(archive.read_bytes(config))["config"].values():
        path = f"{config.rpartition('/')[0]}/{payload['path_name']}"
        if "constants/" in config and not payload["path_name"].startswith("tensor_"):
            return f"a pickled object ({path})"
        if payload["use_pickle"] and (hazard := _hazard_in_pickle(archive, path)):
            return hazard
    return None


def _hazard_in_pickle(archive: Any, name: str) -> str | None:
    try:
        if data := archive.read_bytes(name):
            torch.load(io.BytesIO(data), weights_only=True, map_location="cpu")
    except Exception:  # A weights-only load rejects with many kinds of error.
        return f"a pickle that is more than tensors ({name})"
    return None


def _hazards_in_graph(key: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for inner, item in value.items():
            if inner != "metadata":
                yield from _hazards_in_graph(inner, item)
            if key == "range_constraints" and not _is_arithmetic(inner):
                yield f"a shape expression beyond arithmetic ({inner[:80]})"
    elif isinstance(value, list):
        for item in value:
            yield from _hazards_in_graph(key, item)
    elif not isinstance(value, str):
        return
    elif key == "expr_str" and not _is_arithmetic(value):
        yield f"a shape expression beyond arithmetic ({value[:80]})"
    elif key in ("target", "as_operator") and not _is_operator(value):
        yield f"a call of {value[:80]}, which is no tensor operator"
    elif (key in _IDENTIFIERS and not re.fullmatch(r"\w*", value)) or (
        key in _PATHS and re.search(r"[\"'\\\n\r]", value)
    ):
        yield f"a name that is Python code ({value[:80]})"
    elif key in ("in_spec", "out_spec") and re.search("default_factory_module|__enum__", value):
        yield "arguments whose types import a module"


def _is_operator(name: str) -> bool:
    return bool(_OPERATOR.fullmatch(name)) and not _NOT_A_CALL.match(name)


def _is_arithmetic(expression: str) -> bool:
    """SymPy evaluates the text as Python, and any string inside it as well."""

    def plain(node: ast.AST) -> bool:
        match node:
            case ast.Constant(value=str(text)):
                return bool(_SYMBOL.fullmatch(text) or _NUMBER.fullmatch(text))
            case ast.Name(id=name):
                return bool(_SYMBOL.fullmatch(name))
            case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                return bool(_FUNCTION.fullmatch(name)) and all(
                    map(plain, [*args, *(k.value for k in keywords)])
                )
            case ast.BinOp() | ast.UnaryOp() | ast.Compare():
                inner = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
                return all(map(plain, inner))
        return isinstance(node, ast.Constant) and isinstance(node.value, int | float)

    try:
        return plain(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError):
        return False
