"""Shows the steps of an input conversion that can only run as a whole.

`iree-compile` runs the conversion and prints the IR after each pass. Each locked step then takes
its own dump, and the last one takes the real result.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.dumps import AUTO_INPUT, one_run_a_pass, runs_in
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.jobs.iree_tools import run_iree_tool
from passbench.engine.pipeline.steps import Step


class _Replay(MlirProgram):
    """A dump has no weights, so no build can resume from it."""

    complete = False

    def __init__(self, module: Any, source: MlirProgram, dumps: list[str | None], log: str) -> None:
        super().__init__(module)
        self.source, self.dumps, self.log = source, dumps, log


def replay_step(step: Step, program: Program, compiler: Compiler) -> Program:
    replay = program if isinstance(program, _Replay) else _record(as_mlir(program), compiler)
    dump, *rest = replay.dumps or [None]
    if dump is None:
        errors = re.findall(r"error: (.*)", replay.log) or ["The conversion failed."]
        raise StepFailed("\n".join(errors))
    if rest:
        return _Replay(compiler.parse(dump.encode(), "-"), replay.source, rest, replay.log)
    compiler.run_phases(replay.source.module, "start", "input")
    return replay.source


def _record(program: MlirProgram, compiler: Compiler) -> _Replay:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source.mlirbc")
        with source.open("wb") as file:
            program.save(file)
        done = run_iree_tool(
            "iree-compile",
            str(source),
            *compiler.flags,
            "--compile-to=input",
            "--mlir-disable-threading",
            "--mlir-print-ir-before-all",
            "--mlir-print-ir-after-all",
            "--mlir-print-ir-module-scope",
            "--mlir-elide-elementsattrs-if-larger=16",
            "--mlir-elide-resource-strings-if-larger=0",
            "--emit-mlir-bytecode",
            f"-o={folder}/result",
        )
    runs = runs_in(done.stderr)
    if runs and runs[0].name == AUTO_INPUT:
        runs[:1] = runs[0].inner
    dumps = [run.dump for run in one_run_a_pass(runs)]
    return _Replay(
        program.module, program, [*dumps, None] if done.returncode else dumps, done.stderr
    )
