"""Runs a pass that the user has written in Python."""

import ast
import importlib
import inspect
import itertools
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Diagnostic, Findings, StepFailed
from passbench.engine.compiler.mlir.program import as_mlir, top_level_ops
from passbench.engine.compiler.pass_output import Printed, printing_relayed
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.options import OFF, ON
from passbench.engine.pipeline.pass_files import files_of
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.files import read_text

_FROM_CALLBACK = "Exception raised in callback: "
_FRAME = re.compile(r'\n  File "(?P<file>.*)", line (?P<line>\d+), in (?P<name>.*)')
# What the bindings say of a value of the wrong type, by the library of C++.
_BAD_CASTS = ("bad_cast", "bad cast")


def run_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    module = _as_module(mlir.for_change())
    mlir.module = module.operation
    source = "" if step.entry_point else read_text(Path(step.file))
    location = mlir.module.location
    with _printing_kept(step, compiler), _imports_undone(step), compiler.context, location:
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
    frames = list(traceback.extract_tb(error.__traceback__))
    said = "".join(traceback.format_exception_only(error))
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, RuntimeError) and str(error).startswith(_FROM_CALLBACK):
        frames, said = _raised_in_callback(str(error))
        cause = said
    elif str(error).endswith(_BAD_CASTS) and "walk(" in (frames[-1].line or ""):
        cause = said = "TypeError: The callback of walk must return an ir.WalkResult."
    own = files_of(step)
    places = [(frame.filename, frame.lineno) for frame in frames if frame.filename in own]
    if isinstance(error, SyntaxError) and error.filename:
        places = [(error.filename, error.lineno)]
        cause = f"{type(error).__name__}: {error.msg}"
    where = f"{Path(places[-1][0]).name}:{places[-1][1]}" if places else step.name
    message = f"{where}: {cause}".partition("\n")[0]
    theirs = itertools.dropwhile(lambda frame: frame.filename not in own, frames)
    shown = theirs if places else (frame for frame in frames if frame.filename != __file__)
    detail = "".join((*traceback.format_list(list(shown)), said))
    return Diagnostic("error", message.removesuffix(": "), detail)


def _raised_in_callback(text: str) -> tuple[list[traceback.FrameSummary], str]:
    """MLIR's `walk` swaps a callback's exception for one with its traceback as text.

    A walk in a callback does so again, and the last traceback has all the frames.
    """
    innermost = text.rpartition(_FROM_CALLBACK)[2].removeprefix(
        "Traceback (most recent call last):"
    )
    frames = []
    done = 0
    while frame := _FRAME.match(innermost, done):
        frames.append(traceback.FrameSummary(frame["file"], int(frame["line"]), frame["name"]))
        done = frame.end()
    return frames, innermost[done:].strip()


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
def _printing_kept(step: Step, compiler: Compiler) -> Iterator[None]:
    pieces: list[str] = []

    def keep(text: str) -> None:
        pieces.append(text)
        if compiler.emit:
            compiler.emit(Printed(step.id, text))

    try:
        with printing_relayed(keep):
            yield
    finally:
        compiler.findings = Findings(printed="".join(pieces))
