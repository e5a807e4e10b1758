"""The registry finds a pass's code by its name, which no type checker can follow."""

import subprocess
import sys

SIGNATURES = """
import sys
import typing
from pathlib import Path

from passbench.engine.optimizer import registry as optimizer
from passbench.engine.passes import registry

assert "iree" not in sys.modules

from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

specs = (*registry.MLIR_PASSES, *optimizer.OPTIMIZER_PASSES)
functions = [spec.run.load() for spec in specs if spec.run]
for function in functions:
    types = list(typing.get_type_hints(function).values())
    assert types == [Step, Program, Compiler, Program], function.__module__

registered = {function.__module__.rpartition(".")[2] for function in functions}
for module in (registry, optimizer):
    for file in Path(module.__file__).parent.glob("*.py"):
        assert file.stem in registered or "def run(" not in file.read_text("utf-8"), file.name
"""


def test_each_pass_has_its_file_and_its_line_and_the_registry_loads_no_compiler():
    done = subprocess.run([sys.executable, "-c", SIGNATURES], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
