"""Runs a pass that the user has written in Python."""

import ast
import importlib
import inspect
import os
import pkgutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Diagnostic, Findings, StepFailed
from passbench.engine.compiler.mlir.program import as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.options import OFF, ON
from passbench.engine.pipeline.pass_files import files_of
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.files import read_text

_MOST_PRINTED_BYTES = 100_000


def run_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    module = _as_module(mlir.for_change())
    mlir.module = module.operation
    source = "" if step.entry_point else read_text(Path(step.file))
    with _printing_kept(compiler), _imports_undone(step), compiler.context, mlir.module.location:
        try:
            function = _function_of(step, source)
            function(module, **_arguments_for(function, step))
        except StepFailed:
            raise
        except (Exception, SystemExit) as error:
            compiler.report(_diagnostic_of(error, step))
            raise StepFailed from error
    try:
        mlir.module.verify()
    except ir.MLIRError as error:
        causes = (each.message for each in compiler.take_diagnostics())
        cause = next(causes, str(error))
        raise StepFailed(f"{step.name} has left IR that is not valid: {cause}") from error
    return program


def _as_module(operation: Any) -> Any:
    """The bindings cannot view an operation as an `ir.Module`, so its contents move into one."""
    module = ir.Module.create(operation.location)
    for name in operation.attributes:
        module.operation.attributes[name] = operation.attributes[name]
    for op in list(top_level_ops(operation)):
        module.body.append(op)
    return module


def _function_of(step: Step, source: str) -> Callable[..., object]:
    if step.entry_point:
        function = pkgutil.resolve_name(step.entry_point)
    else:
        # A class that the file defines may look its module up.
        module = sys.modules["user_pass"] = ModuleType("user_pass")
        module.__file__ = step.file
        exec(compile(source, step.file, "exec"), vars(module))
        function = getattr(module, "run", None)
    if not callable(function):
        raise StepFailed(f"{step.name} must define a function run(module).")
    return function  # type: ignore[no-any-return]


def _arguments_for(function: Callable[..., object], step: Step) -> dict[str, object]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    known = {each.name: each for each in parameters}
    arguments = {}
    for name, text in step.options:
        if name not in known and not takes_any:
            has = f"It has: {', '.join(known)}." if known else "It has none."
            raise StepFailed(f"{step.name} has no option '{name}'. {has}")
        arguments[name] = _value_of(text, name, _type_of(known[name]) if name in known else "")
    return arguments


def _type_of(parameter: inspect.Parameter) -> str:
    annotation = parameter.annotation
    if annotation is parameter.empty:
        annotation = type(parameter.default)
    return str(getattr(annotation, "__name__", annotation))


def _value_of(text: str, name: str, kind: str) -> object:
    if kind == "bool":
        if text.lower() not in (*ON, *OFF):
            raise StepFailed(f"{name} must be true or false, not '{text}'.")
        return text.lower() in ON
    if kind in ("int", "float"):
        try:
            return int(text) if kind == "int" else float(text)
        except ValueError:
            what = "a whole number" if kind == "int" else "a number"
            raise StepFailed(f"{name} must be {what}, not '{text}'.") from None
    if kind != "str":
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(text)
    return text


def _diagnostic_of(error: BaseException, step: Step) -> Diagnostic:
    own, frames = files_of(step), traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames if frame.filename in own]
    cause = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        places, cause = [(error.filename, error.lineno)], error.msg
    where = f"{Path(places[-1][0]).name}:{places[-1][1]}" if places else step.name
    message = f"{where}: {type(error).__name__}: {cause}".partition("\n")[0]
    theirs = traceback.format_list([frame for frame in frames if frame.filename != __file__])
    detail = "".join((*theirs, *traceback.format_exception_only(error)))
    return Diagnostic("error", message.removesuffix(": "), detail)


@contextmanager
def _imports_undone(step: Step) -> Iterator[None]:
    """The worker stays, and its next run must see the files as they are then."""
    own, search_path, wrote = files_of(step), list(sys.path), sys.dont_write_bytecode
    if not step.entry_point:
        sys.path.insert(0, str(Path(step.file).absolute().parent))
    # Python takes bytecode for fresh if its source has the same size and second.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = search_path, wrote
        absolute = {str(Path(file).absolute()) for file in own}
        for name, module in list(sys.modules.items()):
            if vars(module).get("__file__") in absolute:
                del sys.modules[name]


@contextmanager
def _printing_kept(compiler: Compiler) -> Iterator[None]:
    """By the file descriptors, since an op's `dump` goes past Python."""
    with tempfile.TemporaryFile() as file:
        usual = os.dup(2)
        _print_to(file.fileno())
        try:
            yield
        finally:
            _print_to(usual)
            os.close(usual)
            file.seek(0)
            printed = file.read(_MOST_PRINTED_BYTES).decode(errors="replace")
            compiler.findings = Findings(printed=printed)


def _print_to(descriptor: int) -> None:
    for number, stream in ((1, sys.stdout), (2, sys.stderr)):
        stream.flush()
        os.dup2(descriptor, number)
