"""Describes a pass of the user's from its source. A function's keyword arguments are options."""

import ast
from contextlib import suppress
from pathlib import Path

from passbench.engine.passes.info import OptionInfo, PassInfo
from passbench.engine.pipeline.options import option_text
from passbench.engine.pipeline.pass_files import is_python, parsed_python
from passbench.engine.pipeline.steps import Step


def describe_user_pass(step: Step) -> PassInfo:
    wanted = step.entry_point.partition(":")[2] or "run"
    statements = parsed_python(Path(step.file)).body if is_python(step) else []
    functions = (each for each in statements if isinstance(each, ast.FunctionDef))
    function = next((each for each in functions if each.name == wanted), None)
    if function is None:
        return PassInfo(step.name, step.file)
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + [*arguments.defaults]
    named = [
        *zip(positional, defaults, strict=True),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    summary = (ast.get_docstring(function) or step.file).partition("\n")[0]
    return PassInfo(step.name, summary, tuple(_option(*each) for each in named[1:]))


def _option(argument: ast.arg, default: ast.expr | None) -> OptionInfo:
    kind = ast.unparse(argument.annotation) if argument.annotation else ""
    if default is None:
        return OptionInfo(argument.arg, kind or "value", "It has no default.")
    text = ast.unparse(default)
    with suppress(ValueError, TypeError):
        value = ast.literal_eval(default)
        kind, text = kind or type(value).__name__, option_text(value)
    return OptionInfo(argument.arg, kind or "value", f"The default is {text}.", default=text)
